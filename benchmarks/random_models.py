"""The frozen models' architectures with random weights, for a machine that can't download the real ones."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

from ..backend.perception.checkpoints import find_checkpoint
from ..backend.perception.prior import QUALITY_WORDS
from ..backend.perception.profile import Profile, find_profile
from ..backend.perception.slowfast import WEIGHTS_URL, build_fast_pathway

Sizes = dict[str, Any]
QWEN_TEXT: Sizes = {
    "hidden_size": 4096,
    "intermediate_size": 12288,
    "num_hidden_layers": 36,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "head_dim": 128,
}
QWEN_VISION: Sizes = {
    "depth": 27,
    "hidden_size": 1152,
    "intermediate_size": 4304,
    "num_heads": 16,
    "deepstack_visual_indexes": [8, 16, 24],
}
SMOL_TEXT: Sizes = {
    "hidden_size": 576,
    "intermediate_size": 1536,
    "num_hidden_layers": 30,
    "num_attention_heads": 9,
    "num_key_value_heads": 3,
    "model_type": "llama",
}
SMOL_VISION: Sizes = {"hidden_size": 768, "image_size": 512, "num_attention_heads": 12, "patch_size": 16}
VOCABULARY = 64  # the output layer is never run, so its size costs no time


def _save_tokenizer(directory: Path, image_tokens: list[str], **named_tokens: str) -> dict[str, int]:
    """Of whole words. `image_tokens` are the tokens that stand for one in a prompt."""
    special = list(dict.fromkeys([*image_tokens, *named_tokens.values()]))
    ids = {word: index for index, word in enumerate(["<unknown>", *QUALITY_WORDS, *special])}
    words = Tokenizer(models.WordLevel(ids, "<unknown>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, extra_special_tokens=named_tokens)
    tokenizer.add_tokens(special, special_tokens=True)
    tokenizer.save_pretrained(directory)
    parts = "{% for part in messages[0].content %}{{ PICTURE if part.type == 'image' else part.text }}{% endfor %}"
    (directory / "chat_template.jinja").write_text(
        parts.replace("PICTURE", repr("".join(image_tokens))), encoding="utf-8"
    )
    return ids


def _save_model(directory: Path, config: transformers.PreTrainedConfig) -> None:
    torch.manual_seed(0)
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        transformers.AutoModelForImageTextToText.from_config(config, dtype=torch.bfloat16).save_pretrained(directory)


def save_qwen(directory: Path, text: Sizes = QWEN_TEXT, vision: Sizes = QWEN_VISION) -> None:
    names = {"vision_start": "<|vision_start|>", "image": "<|image_pad|>", "vision_end": "<|vision_end|>"}
    ids = _save_tokenizer(directory, list(names.values()), image_token=names["image"], video_token="<|video_pad|>")
    transformers.Qwen2VLImageProcessorPil(patch_size=16).save_pretrained(directory)
    sections = [fraction * text["head_dim"] // 16 for fraction in (4, 2, 2)]
    rope = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": sections, "mrope_interleaved": True}
    tokens: dict[str, Any] = {
        f"{name}_token_id": ids[token] for name, token in (names | {"video": "<|video_pad|>"}).items()
    }
    text, vision = (
        text | {"vocab_size": VOCABULARY, "rope_parameters": rope},
        vision | {"out_hidden_size": text["hidden_size"]},
    )
    _save_model(directory, transformers.Qwen3VLConfig(text_config=text, vision_config=vision, **tokens))


def save_smolvlm(directory: Path) -> None:
    other_tokens = {"fake_image_token": "<fake_token_around_image>", "global_image_token": "<global-img>"}
    ids = _save_tokenizer(directory, ["<image>"], image_token="<image>", **other_tokens)
    transformers.Idefics3ImageProcessorPil(max_image_size={"longest_edge": 512}).save_pretrained(directory)
    (directory / "processor_config.json").write_text('{"image_seq_len": 64}', encoding="utf-8")
    settings: dict[str, Any] = {"image_token_id": ids["<image>"], "pad_token_id": 0, "scale_factor": 4}
    _save_model(
        directory,
        transformers.Idefics3Config(
            text_config=SMOL_TEXT | {"vocab_size": VOCABULARY}, vision_config=SMOL_VISION, **settings
        ),
    )


def save_slowfast() -> None:
    """Where torch looks before it downloads. Point TORCH_HOME at a scratch directory first."""
    weights = build_fast_pathway().state_dict()
    model_state = {f"blocks.{key[0]}.multipathway_blocks.1{key[1:]}": tensor for key, tensor in weights.items()}
    (directory := Path(torch.hub.get_dir(), "checkpoints")).mkdir(parents=True, exist_ok=True)
    torch.save({"model_state": model_state}, directory / WEIGHTS_URL.rpartition("/")[2])


def create_random_profile(name: str, directory: Path) -> Profile:
    """At true size."""
    transformers.SiglipVisionModel(transformers.SiglipVisionConfig()).save_pretrained(directory / "siglip")
    if name == "paper":
        save_slowfast()
    (save_qwen if name == "paper" else save_smolvlm)(directory / name)
    return replace(find_profile(name, str(directory / name)), siglip=find_checkpoint(str(directory / "siglip")))
