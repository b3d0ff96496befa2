"""Distortion series: one source at several known degrees of distortion."""

import secrets
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.random import Generator

from ..files import write_atomically
from .distortions import DISTORTIONS, DistortionStep, apply_distortions
from .masters import Clip, cut_clip, read_master, write_master
from .reader import read_sample
from .sample import Sample, Sampling

DistortionSpec = tuple[DistortionStep, ...]

CUT_SECONDS = 1
UNDISTORTED: DistortionSpec = ()
NEUTRAL_STEPS = [(name, 1) for name, distortion in DISTORTIONS.items() if distortion.kind == "neutral"]
# These give the "similar" pairs. Mild sharpening and contrast add no information, so they must not raise a score.
ZERO_SEVERITY_STEPS = {("blur", 1), ("h264_fine", 1), ("sharpen", 1), ("contrast", 1), *NEUTRAL_STEPS}
SEVERE_DISTORTIONS = ("black", "freeze")  # each has one level, far from the source
MOTION_DEPENDENT_DISTORTIONS = ("stutter", "frame_rate", "freeze")
HELD_OUT_CODECS = ("vp9", "av1", "mpeg4")  # never trained on, to measure generalization
SPATIAL_DISTORTIONS = ("resize", "resolution", "blur", "noise", "darken", "brighten", "contrast", "low_contrast")
STILL_CODECS = ("jpeg", "jpeg", "webp", "jpeg2000", "h264", "h265")  # sampled uniformly
TEMPORAL_DISTORTIONS = ("jitter", "stutter", "frame_rate", "flicker")


def list_steps(name: str) -> list[DistortionStep]:
    return [(name, level) for level in range(1, len(DISTORTIONS[name].strengths) + 1)]


def compute_severity(spec: DistortionSpec) -> dict[str, int]:
    """Return the number of visible levels of each distortion in `spec`."""
    return {
        name: 3 if name in SEVERE_DISTORTIONS else level - ((name, 1) in ZERO_SEVERITY_STEPS) for name, level in spec
    }


def _sample_steps(rng: Generator, name: str, count: int, min_level: int = 1) -> list[DistortionStep]:
    steps = list_steps(name)[min_level - 1 :]
    return [steps[index] for index in sorted(rng.permutation(len(steps))[:count])]


def plan_distortion_series(is_still: bool, seed: int) -> list[DistortionSpec]:
    """Return the specs to train on for one source. A still gets few, since stills are many."""
    rng = np.random.default_rng(seed)
    first, second, third, fourth = rng.permutation(SPATIAL_DISTORTIONS)[:4].tolist()
    steps = [*_sample_steps(rng, first, 2), *_sample_steps(rng, second, 1, min_level=2)]
    steps.append(NEUTRAL_STEPS[rng.integers(len(NEUTRAL_STEPS))])
    mixtures: list[DistortionSpec] = []
    if is_still:
        codec_steps = _sample_steps(rng, str(rng.choice(STILL_CODECS)), 2)
        compressed = [codec_steps[rng.integers(2)]]
        steps += codec_steps
    else:
        compressed = [("h264_fine", 3 + int(rng.integers(2))), ("h264_fine", 5)]
        steps += [*list_steps("h264_fine")[1:], ("h264", 3), *_sample_steps(rng, "h265", 2), ("sharpen", 2)]
        steps += [step for name in (third, fourth) for step in _sample_steps(rng, name, 1, min_level=2)]
        steps += [step for name in TEMPORAL_DISTORTIONS for step in _sample_steps(rng, name, 1)]
        steps.append((str(rng.choice(SEVERE_DISTORTIONS)), 1))
        mixtures.append((steps[0], ("h264", 2)))
    # Every other distortion removes detail, so the heads need many examples in which added detail is no gain.
    for step in compressed:
        enlargement = [("enlarge", 1)] if rng.random() < 0.4 else []
        mixtures.append((step, *enlargement, ("sharpen", 1 if rng.random() < 0.75 else 2)))
    # Blur is easily taken for low resolution, so the causes need many examples of it.
    steps += _sample_steps(rng, "blur", 1 if is_still else 2, min_level=3)
    return list(dict.fromkeys([UNDISTORTED, *((step,) for step in steps), *mixtures]))


def sample_distorted_clip(
    source_path: Path, master_path: Path, spec: DistortionSpec, seed: int, sampling: Sampling
) -> Sample:
    """Write the distorted clip as a file beside `master_path`, and read it as a user's file is read."""
    path = master_path.with_name(f"variant-{secrets.token_hex(8)}.mp4")
    try:
        apply_distortions(_load_master(source_path, master_path), spec, seed).write(path)
        return replace(read_sample(path, sampling), needs_prior=False)
    finally:
        path.unlink(missing_ok=True)


@lru_cache(maxsize=1)
def _load_master(source_path: Path, master_path: Path) -> Clip:
    if not master_path.exists():
        with write_atomically(master_path) as temporary_path:
            write_master(cut_clip(source_path, CUT_SECONDS), temporary_path)
    return read_master(master_path)
