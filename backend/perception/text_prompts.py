"""Pairs of text prompts, by which SigLIP judges quality without training."""

from functools import cache

import torch
from torch import Tensor
from transformers import PreTrainedTokenizerFast, SiglipTextModel

from .loading import load_pretrained
from .profile import Profile

# Each group is one judge. Its pairs, the good description first, are averaged. They were chosen on CLIVE's photos.
DESCRIPTIONS = (
    [
        ("a sharp, clear, professional photo", "a blurry, noisy, dark photo"),
        ("a photo", "a very blurry, grainy, dark, low quality photo"),
    ],
    [
        ("a sharp photo", "a blurry photo"),
        ("a crisp, detailed, well exposed photo", "a blurry, grainy, underexposed photo"),
        ("a collage of sharp, high quality photos", "a collage of blurry, low quality photos"),
        ("a mosaic of sharp images", "a mosaic of blurry images"),
        ("high quality, sharp, detailed", "low quality, blurry, pixelated, noisy"),
    ],
)


@cache
@torch.no_grad()
def compute_quality_directions(profile: Profile) -> Tensor:
    """Return (judges, width): from the bad descriptions toward the good ones, in SigLIP's embedding space."""
    model = load_pretrained(SiglipTextModel, profile.siglip)
    # From its file, since SigLIP's own tokenizer class needs sentencepiece. It was trained on padded text.
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_file=str(profile.siglip.resolve_directory() / "tokenizer.json"), pad_token="</s>"
    )
    directions = []
    for pairs in DESCRIPTIONS:
        texts = [text for pair in pairs for text in pair]
        ids = tokenizer(texts, padding="max_length", max_length=model.config.max_position_embeddings)["input_ids"]
        embeddings = torch.nn.functional.normalize(model(input_ids=torch.tensor(ids)).pooler_output, dim=-1)
        directions.append((embeddings[0::2] - embeddings[1::2]).mean(dim=0))
    return torch.stack(directions)
