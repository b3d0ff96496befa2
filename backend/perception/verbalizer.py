"""The verbalizer: a frozen multimodal language model, prompted for a quality word."""

from dataclasses import dataclass
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from transformers import PROCESSOR_MAPPING, AutoModelForImageTextToText

from ..errors import UserError, get_first_line
from ..video.sample import Pixels
from .activation import replace_tanh_gelu
from .loading import load_pretrained
from .prior import QUALITY_WORDS, Prior, compute_prior
from .profile import PriorConfig
from .upcast import upcast_model

VISUAL_TOKENS = 4  # pooled from the model's own, to keep cached features small


@dataclass(frozen=True)
class VerbalizerOutput:
    prior: Prior
    states: Tensor  # (1 + VISUAL_TOKENS, width)


class Verbalizer:
    """Any image-text-to-text model, asked through its own processor and chat template."""

    def __init__(self, config: PriorConfig, device: torch.device, dtype: torch.dtype) -> None:
        is_upcast = device.type == "cpu" and dtype == torch.float32
        model = load_pretrained(AutoModelForImageTextToText, config.checkpoint, dtype="auto" if is_upcast else dtype)
        self.config = config
        self._processor = _load_processor(config, model.config)
        word_ids = [self._processor.tokenizer.encode(f" {word}", add_special_tokens=False)[0] for word in QUALITY_WORDS]
        # Five rows of the output layer are all that is needed, and in float32 they don't round the logits.
        self._word_vectors = model.get_output_embeddings().weight[word_ids].float().to(device)
        self.parameter_count: int = model.num_parameters()
        if is_upcast:
            upcast_model(model.base_model)
            replace_tanh_gelu(model)
        self._model = model.base_model.to(device)
        self._image_token_id = model.config.image_token_id

    def __call__(self, frames: list[Pixels]) -> VerbalizerOutput:
        images = [Image.fromarray(frame) for frame in frames]
        inputs = self._processor(text=[self._build_prompt(len(images))], images=[images], return_tensors="pt")
        inputs = inputs.to(self._model.device, self._model.dtype)
        states = self._model(**inputs, use_cache=False).last_hidden_state[0].float()
        visual = states[inputs["input_ids"][0] == self._image_token_id]
        pooled = [band.mean(dim=0) for band in visual.tensor_split(VISUAL_TOKENS)]
        prior = compute_prior(self._word_vectors @ states[-1])
        return VerbalizerOutput(prior, torch.stack([states[-1], *pooled]))

    def _build_prompt(self, image_count: int) -> str:
        """The question, and the answer up to the word that rates the video."""
        content = [*[{"type": "image"}] * image_count, {"type": "text", "text": self.config.question}]
        prompt: str = self._processor.tokenizer.apply_chat_template(
            [{"role": "user", "content": content}],
            chat_template=self._processor.chat_template,
            add_generation_prompt=True,
            tokenize=False,
        )
        return prompt + ("" if prompt[-1].isspace() else " ") + self.config.answer_start


def _load_processor(config: PriorConfig, model_config: Any) -> Any:
    try:
        processor = _remove_video_processor(PROCESSOR_MAPPING[type(model_config)]).from_pretrained(
            config.checkpoint.resolve_directory()
        )
    except (OSError, ValueError, KeyError, ImportError) as error:
        name = config.checkpoint.name
        raise UserError(f"The processor of {name} can't be loaded ({get_first_line(error)}).") from error
    if hasattr(processor.image_processor, "do_image_splitting"):  # SmolVLM would enlarge a frame into 17 tiles
        processor.image_processor.do_image_splitting = False
        side, tile_side = config.frame_side, processor.image_processor.max_image_size["longest_edge"]
        processor.image_processor.size = processor.image_processor.max_image_size = {"longest_edge": side}
        processor.image_seq_len = processor.image_seq_len * side**2 // tile_side**2
    return processor


def _remove_video_processor(processor_class: Any) -> Any:
    """The processor without its video half, which needs torchvision. Frames go in as images."""
    parts = processor_class.get_attributes()
    absent = dict.fromkeys(set(parts) & {"video_processor"})

    class ImagesOnly(processor_class):  # type: ignore[misc]
        @classmethod
        def get_attributes(cls) -> list[str]:
            return [part for part in parts if part not in absent]

        @classmethod
        def from_dict(cls, processor_dict: dict[str, Any], **options: Any) -> Any:
            return super().from_dict({**processor_dict, **absent}, **options)

    return ImagesOnly
