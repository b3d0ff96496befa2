"""Motion features of the paper profile: the fast pathway of SlowFast 8x8 R50, trained on Kinetics-400.

Feichtenhofer et al., "SlowFast Networks for Video Recognition" (2019), table 1. Lateral connections run only from
the fast pathway to the slow one, so the fast one is computed alone. Attribute names follow the published checkpoint.
"""

import re
from collections import OrderedDict
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from ..errors import UserError, get_first_line
from ..video.sample import Pixels

WEIGHTS_URL = "https://dl.fbaipublicfiles.com/pytorchvideo/model_zoo/kinetics/SLOWFAST_8x8_R50.pyth"
CHECKPOINT_KEY_PATTERN = re.compile(r"blocks\.(\d)\.multipathway_blocks\.1\.(.+)")  # pathway 1 is the fast one
FRAME_STRIDE = 2  # the checkpoint was trained on every second frame
MAX_ASPECT_RATIO = 2.5  # bounds the memory that a panorama takes
PIXEL_MEAN, PIXEL_STD = 0.45, 0.225
STEM_CHANNELS = 8
BOTTLENECK_EXPANSION = 4
STAGES = ((3, 8, 1), (4, 16, 2), (6, 32, 2), (3, 64, 2))  # block count, bottleneck channels, spatial stride


class ResidualBlock(nn.Module):
    """A bottleneck block: a temporal, a spatial and a pointwise convolution."""

    def __init__(self, in_channels: int, inner_channels: int, spatial_stride: int) -> None:
        super().__init__()
        out_channels, stride = inner_channels * BOTTLENECK_EXPANSION, (1, spatial_stride, spatial_stride)
        has_projection = in_channels != out_channels
        self.branch1_conv = (
            nn.Conv3d(in_channels, out_channels, 1, stride, bias=False) if has_projection else nn.Identity()
        )
        self.branch1_norm = nn.BatchNorm3d(out_channels) if has_projection else nn.Identity()
        self.branch2 = _create_sequential(
            conv_a=nn.Conv3d(in_channels, inner_channels, (3, 1, 1), padding=(1, 0, 0), bias=False),
            norm_a=nn.BatchNorm3d(inner_channels),
            act_a=nn.ReLU(),
            conv_b=nn.Conv3d(inner_channels, inner_channels, (1, 3, 3), stride, (0, 1, 1), bias=False),
            norm_b=nn.BatchNorm3d(inner_channels),
            act_b=nn.ReLU(),
            conv_c=nn.Conv3d(inner_channels, out_channels, 1, bias=False),
            norm_c=nn.BatchNorm3d(out_channels),
        )

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.relu(self.branch1_norm(self.branch1_conv(inputs)) + self.branch2(inputs))


def _create_sequential(**layers: nn.Module) -> nn.Sequential:
    return nn.Sequential(OrderedDict(layers))


def build_fast_pathway() -> nn.Sequential:
    """Return the untrained network: (batch_size, 3, frames, height, width) → (batch_size, 256, frames, …)."""
    stem = _create_sequential(
        conv=nn.Conv3d(3, STEM_CHANNELS, (5, 7, 7), (1, 2, 2), (2, 3, 3), bias=False),
        norm=nn.BatchNorm3d(STEM_CHANNELS),
        activation=nn.ReLU(),
        pool=nn.MaxPool3d((1, 3, 3), (1, 2, 2), (0, 1, 1)),
    )
    pathway, channel_count = nn.Sequential(stem), STEM_CHANNELS
    for block_count, inner_channels, spatial_stride in STAGES:
        blocks = [ResidualBlock(channel_count, inner_channels, spatial_stride)]
        channel_count = inner_channels * BOTTLENECK_EXPANSION
        blocks += [ResidualBlock(channel_count, inner_channels, 1) for _ in range(block_count - 1)]
        pathway.append(_create_sequential(res_blocks=nn.Sequential(*blocks)))
    return pathway


def select_fast_weights(model_state: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Return the entries of the published `model_state` that belong to `build_fast_pathway`, under its keys."""
    matches = filter(None, map(CHECKPOINT_KEY_PATTERN.fullmatch, model_state))
    return {f"{match[1]}.{match[2]}": model_state[match[0]] for match in matches}


class SlowFast:
    def __init__(self, device: torch.device) -> None:
        try:
            checkpoint = torch.hub.load_state_dict_from_url(WEIGHTS_URL, map_location="cpu", weights_only=True)
        except OSError as error:
            raise UserError(
                f"SlowFast's weights could not be downloaded ({get_first_line(error)}). "
                f"Save {WEIGHTS_URL} in {torch.hub.get_dir()}/checkpoints."
            ) from error
        self._pathway = build_fast_pathway()
        self._pathway.load_state_dict(select_fast_weights(checkpoint["model_state"]))
        self._pathway.to(device).eval()
        self._device = device

    def __call__(self, runs: list[Pixels], aspect_ratio: float) -> Tensor:
        """Return features of shape (len(runs), 256).

        Each run holds consecutive frames that were resized to a square. They are stretched back to the video's
        `aspect_ratio` (width / height), because the checkpoint was trained on undistorted frames.
        """
        ratio = min(max(aspect_ratio, 1 / MAX_ASPECT_RATIO), MAX_ASPECT_RATIO)
        scale_factors = (max(1 / ratio, 1.0), max(ratio, 1.0))
        features = []
        for run in runs:
            frames = torch.from_numpy(run[::FRAME_STRIDE]).to(self._device).permute(0, 3, 1, 2) / 255
            frames = nn.functional.interpolate(frames, scale_factor=scale_factors, mode="bilinear")
            clip = ((frames - PIXEL_MEAN) / PIXEL_STD).transpose(0, 1)[None]
            features.append(self._pathway(clip).mean(dim=(2, 3, 4)))
        return torch.cat(features)
