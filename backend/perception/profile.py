"""Profiles: which frozen models run on a video, and on which views of it."""

import hashlib
import json
from dataclasses import dataclass, replace
from functools import cached_property

from ..errors import UserError
from ..video.sample import DEFAULT_KEY_FRAME_COUNT, Sampling
from .checkpoints import Checkpoint, find_checkpoint

# Raise this with any change to sampling, views, metrics, pooling or features. It invalidates caches and heads.
FEATURE_VERSION = 2
PAPER_PRIOR = "Qwen/Qwen3-VL-8B-Instruct"


@dataclass(frozen=True)
class MosaicConfig:
    screen_lines: int  # the mosaic, one of SCREEN_LINES
    layers: tuple[int, ...]  # SigLIP layers to keep, from 1; it runs no deeper than the last


@dataclass(frozen=True)
class PriorConfig:
    """The verbalizer's language model, and its prompt."""

    checkpoint: Checkpoint
    frame_count: int
    frame_side: int  # in pixels, for a model whose processor has a fixed size
    question: str = "Rate the visual quality of this video."
    answer_start: str = "The quality of the video is"


@dataclass(frozen=True)
class Profile:
    name: str
    prior: PriorConfig | None  # None in a profile without a language model
    siglip: Checkpoint
    mosaic_views: tuple[MosaicConfig, ...]
    whole_frame_layers: tuple[int, ...]  # as MosaicConfig.layers
    slowfast: bool
    sampling: Sampling

    @property
    def siglip_vision(self) -> Checkpoint:
        """Only self-training needs SigLIP's text tower, which is more than half of its size."""
        return replace(self.siglip, submodule="vision_model")

    @property
    def checkpoints(self) -> list[Checkpoint]:
        """The models that extraction runs."""
        return [self.siglip_vision, *([self.prior.checkpoint] if self.prior else [])]

    @cached_property
    def fingerprint(self) -> str:
        """Return the key of this profile's caches and heads. It hashes values only, so fields can be renamed."""
        prior = self.prior
        values = [
            FEATURE_VERSION,
            [(checkpoint.name, checkpoint.revision) for checkpoint in self.checkpoints],
            prior and (prior.frame_count, prior.frame_side, prior.question, prior.answer_start),
            [(view.screen_lines, view.layers) for view in self.mosaic_views],
            self.whole_frame_layers,
            (self.slowfast, self.sampling.run_frames, self.sampling.whole_side),
        ]
        if self.sampling.key_frame_count != DEFAULT_KEY_FRAME_COUNT:
            values.append(self.sampling.key_frame_count)
        return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:16]


COMPACT = Profile(
    name="compact",
    prior=PriorConfig(
        Checkpoint("HuggingFaceTB/SmolVLM-256M-Instruct", "d039ab0d4b9311b617e8ffec1d06c8464364aeb3"),
        frame_count=1,
        frame_side=192,
    ),
    siglip=Checkpoint("google/siglip-base-patch16-224", "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"),
    mosaic_views=(MosaicConfig(540, (2, 4, 6, 7)), MosaicConfig(1080, (2, 4))),
    whole_frame_layers=(4, 7, 10),
    slowfast=False,
    sampling=Sampling(run_frames=0, whole_side=256),
)
# Its features of a key frame are a subset of COMPACT's, so the distortion series need no second extraction.
FAST = replace(
    COMPACT,
    name="fast",
    prior=None,
    mosaic_views=(MosaicConfig(540, (2, 4)),),
    sampling=replace(COMPACT.sampling, key_frame_count=2),
)
PROFILES_WITH_HEADS = (COMPACT, FAST)


def find_profile(name: str = "compact", prior: str | None = None) -> Profile:
    """`prior` is a hub id or directory that replaces the profile's language model."""
    if name == "paper":
        prior = prior or PAPER_PRIOR
        config = PriorConfig(find_checkpoint(prior), frame_count=8, frame_side=512)
        sampling = Sampling(run_frames=32, whole_side=512)
        return replace(COMPACT, name=f"{name} with {prior}", prior=config, slowfast=True, sampling=sampling)
    profile = next((profile for profile in PROFILES_WITH_HEADS if profile.name == name), None)
    if profile is None:
        raise UserError(f"There is no profile {name}. Choose compact, fast or paper.")
    if not prior or (profile.prior and prior == profile.prior.checkpoint.name):
        return profile
    if not profile.prior:
        raise UserError(f"The profile {name} has no language model, so it takes no prior.")
    config = PriorConfig(find_checkpoint(prior), frame_count=1, frame_side=profile.sampling.whole_side)
    return replace(profile, name=f"{name} with {prior}", prior=config)
