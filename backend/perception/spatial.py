"""Spatial tokens: SigLIP on the mosaics and whole frames of a video."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from transformers import SiglipVisionModel

from ..video.sample import SCREEN_LINES, Pixels
from ..video.views import VIEW_SIDE, resize_whole_frame
from .activation import replace_tanh_gelu
from .loading import load_pretrained
from .profile import MosaicConfig, Profile


class SpatialEncoder:
    """A token is the mean or the standard deviation over patches of one layer's states."""

    def __init__(self, profile: Profile, device: torch.device, dtype: torch.dtype) -> None:
        self._profile = profile
        self._model = load_pretrained(SiglipVisionModel, profile.siglip_vision, dtype=dtype).to(device)
        if device.type == "cpu" and dtype == torch.float32:
            replace_tanh_gelu(self._model)

    def encode_mosaics(
        self, mosaics: Pixels, view: MosaicConfig, embedded_indices: Sequence[int]
    ) -> tuple[Tensor, Tensor]:
        """Return tokens (segments, tokens, width) for one `view` of `mosaics`, shape (segments, screens, 224, 224, 3).

        Also return the embeddings of the segments at `embedded_indices`. Only those run to the last layer.
        """
        tokens, states = self._encode(mosaics[:, SCREEN_LINES.index(view.screen_lines)], view.layers)
        return tokens, self._embed(states[list(embedded_indices)], view.layers[-1])

    def encode_whole_frames(self, frames: Pixels) -> tuple[Tensor, Tensor]:
        """Return tokens (frames, tokens, width) and embeddings (frames, width)."""
        layers = self._profile.whole_frame_layers
        pictures = np.stack([resize_whole_frame(Image.fromarray(frame), VIEW_SIDE) for frame in frames])
        tokens, states = self._encode(pictures, layers)
        return tokens, self._embed(states, layers[-1])

    def _encode(self, pictures: Pixels, layers: tuple[int, ...]) -> tuple[Tensor, Tensor]:
        """Return the tokens of `layers`, and the states after the last of them."""
        pixel_values = torch.from_numpy(pictures).to(self._model.device).permute(0, 3, 1, 2) / 127.5 - 1
        states, tokens = self._model.embeddings(pixel_values).contiguous(), []
        for depth, layer in enumerate(self._model.encoder.layers[: layers[-1]], start=1):
            states = layer(states, attention_mask=None)
            if depth in layers:
                patches = states.float()
                tokens += [patches.mean(dim=1), patches.std(dim=1)]
        return torch.stack(tokens, dim=1), states

    def _embed(self, states: Tensor, depth: int) -> Tensor:
        """Return SigLIP's pooled output, from the `states` after layer `depth`."""
        if not len(states):
            return states[:, 0].float()
        for layer in self._model.encoder.layers[depth:]:
            states = layer(states, attention_mask=None)
        # One at a time: given a batch, torch's attention pooling copies its weights for every patch.
        return torch.cat([self._model.head(item) for item in self._model.post_layernorm(states).split(1)]).float()
