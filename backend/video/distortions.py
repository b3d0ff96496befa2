"""Synthetic distortions, each at several levels from mild to severe.

The levels of resize, blur, noise, H.264 and H.265 are LMM-PVQA's; the others are ours. Most distortions draw their
filter from the seed, so that the heads learn the kind of damage and not one implementation of it.
"""

import io
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.random import Generator
from PIL import Image

from .encode import LOSSLESS, LOSSLESS_RGB, Encoding, make_frame, make_h264_encoding
from .filters import ACCURATE_SCALE_FLAGS, apply_filters
from .masters import Clip, cut_clip
from .sample import Pixels

DistortionStep = tuple[str, int]  # a distortion's name and its level, from 1


@dataclass(frozen=True)
class Distortion:
    kind: Literal["spatial", "temporal", "codec", "neutral"]  # a neutral one must not change a score
    cause: str | None  # its name in causes.CAUSES
    strengths: tuple[float, ...]
    apply: Callable[[Clip, float, Generator], Clip]


def apply_distortions(clip: Clip, steps: Sequence[DistortionStep], seed: int) -> Clip:
    for name, level in steps:
        distortion = DISTORTIONS[name]
        clip = distortion.apply(_apply_encoding(clip), distortion.strengths[level - 1], np.random.default_rng(seed))
    return clip


def _apply_encoding(clip: Clip) -> Clip:
    """Return `clip` as it decodes after its pending lossy encoding, for a step that follows a codec."""
    if clip.encoding == LOSSLESS:
        return clip
    with tempfile.TemporaryDirectory() as directory:
        clip.write(path := Path(directory, "encoded.mp4"))
        return cut_clip(path, seconds=float(len(clip.frames) / clip.fps))


def _filter_clip(clip: Clip, *filters: str) -> Clip:
    timed_frames = (make_frame(index, pixels) for index, pixels in enumerate(clip.frames))
    frames = apply_filters(timed_frames, ["format=gbrp", *filters, "format=rgb24"])
    return replace(clip, frames=[np.asarray(frame.to_ndarray(), np.uint8) for frame in frames])


def _filter_in_yuv(clip: Clip, yuv_filter: str) -> Clip:
    conversion = f"scale=flags={ACCURATE_SCALE_FLAGS}"
    return _filter_clip(clip, conversion, "format=yuv444p", yuv_filter, conversion)


def _build_scale_filter(factor: float, rng: Generator) -> str:
    width, height = (f"max(16,2*round({side}*{factor / 2}))" for side in ("iw", "ih"))
    return f"scale={width}:{height}:flags={rng.choice(['bicubic', 'lanczos'])}+{ACCURATE_SCALE_FLAGS}"


def _build_lut_filter(expression: str) -> str:
    return "lutrgb=" + ":".join(f"{channel}='clip({expression}+0.5,0,255)'" for channel in "rgb")


def apply_resize(clip: Clip, divisor: float, rng: Generator) -> Clip:
    """Scale down by `divisor`, and back up."""
    height, width = clip.frames[0].shape[:2]
    kernel = rng.choice(["bilinear", "bicubic", "lanczos", "neighbor"])
    upscale = f"scale={width}:{height}:flags={kernel}+{ACCURATE_SCALE_FLAGS}"
    return _filter_clip(clip, _build_scale_filter(1 / divisor, rng), upscale)


def reduce_resolution(clip: Clip, divisor: float, rng: Generator) -> Clip:
    return _filter_clip(clip, _build_scale_filter(1 / divisor, rng))


def apply_blur(clip: Clip, sigma: float, rng: Generator) -> Clip:
    filters = [f"gblur=sigma={sigma}:steps={steps}" for steps in (1, 3)]
    if sigma >= 1:  # a box, and a motion blur, of about the same variance
        filters += [f"avgblur=sizeX={round(1.4 * sigma)}", f"dblur=angle={rng.integers(180)}:radius={2 * sigma}"]
    return _filter_clip(clip, rng.choice(filters))


def add_noise(clip: Clip, variance: float, rng: Generator) -> Clip:
    strength = round(255 * np.sqrt(3 * variance))  # the filter's σ is its strength over √3
    options = f"all_flags=t:all_seed={rng.integers(2**30)}"
    if rng.random() < 0.4:
        return _filter_clip(clip, f"noise=all_strength={strength}:{options}")
    chroma_strength = round(strength * rng.choice([0, 0.7]))
    return _filter_in_yuv(
        clip, f"noise=c0_strength={strength}:c1_strength={chroma_strength}:c2_strength={chroma_strength}:{options}"
    )


def scale_exposure(clip: Clip, gain: float, rng: Generator) -> Clip:
    """Apply `gain` as a factor, or as an offset or a gamma of about the same visibility."""
    curves = [f"val*{gain}", f"val+{np.tanh(0.8 * np.log(gain)) * 150}", f"255*pow(val/255,{gain**-0.9})"]
    return _filter_clip(clip, _build_lut_filter(rng.choice(curves)))


def scale_contrast(clip: Clip, gain: float, _: Generator) -> Clip:
    mean_level = np.mean([frame[::8, ::8].mean() for frame in clip.frames])
    return _filter_clip(clip, _build_lut_filter(f"(val-{mean_level})*{gain}+{mean_level}"))


def apply_sharpening(clip: Clip, amount: float, rng: Generator) -> Clip:
    size = rng.choice([3, 5, 5, 7, 9])
    return _filter_in_yuv(clip, f"unsharp={size}:{size}:{min(amount * rng.uniform(0.7, 1.5), 5)}")


def enlarge_clip(clip: Clip, factor: float, rng: Generator) -> Clip:
    return _filter_clip(clip, _build_scale_filter(factor, rng))


def mirror_clip(clip: Clip, *_: object) -> Clip:
    return _filter_clip(clip, "hflip")


def swap_color_matrix(clip: Clip, _: float, rng: Generator) -> Clip:
    """Make an RGB copy as FFmpeg does of an untagged file: with the other matrix, and replicated chroma."""
    first, second = rng.permutation(["bt601", "bt709"])
    to_rgb = f"scale=in_color_matrix={second}", "format=rgb24"
    return replace(
        _filter_clip(clip, f"scale=out_color_matrix={first}", "format=yuv420p", *to_rgb), encoding=LOSSLESS_RGB
    )


def add_jitter(clip: Clip, fraction: float, rng: Generator) -> Clip:
    """Shift each frame by up to `fraction` of the short side."""
    height, width = clip.frames[0].shape[:2]
    max_shift = max(round(fraction * min(height, width)), 1)
    frames = []
    for frame in clip.frames:
        top, left = rng.integers(2 * max_shift + 1, size=2)
        padded = np.pad(frame, ((max_shift, max_shift), (max_shift, max_shift), (0, 0)), "reflect")
        frames.append(padded[top : top + height, left : left + width])
    return replace(clip, frames=frames)


def add_stutter(clip: Clip, drop_rate: float, rng: Generator) -> Clip:
    """Replace each dropped frame with the previous one."""
    indices = np.arange(len(clip.frames))
    displayed_indices = np.maximum.accumulate(np.where(rng.random(len(indices)) < drop_rate, 0, indices))
    return replace(clip, frames=[clip.frames[index] for index in displayed_indices])


def reduce_frame_rate(clip: Clip, divisor: float, _: Generator) -> Clip:
    return replace(clip, frames=clip.frames[:: int(divisor)], fps=clip.fps / int(divisor))


def add_flicker(clip: Clip, depth: float, rng: Generator) -> Clip:
    gains = 1 + depth * rng.uniform(-1, 1, len(clip.frames))
    tables = np.clip(np.outer(gains, range(256)).round(), 0, 255).astype(np.uint8)
    return replace(clip, frames=[table.take(frame) for table, frame in zip(tables, clip.frames, strict=True)])


def freeze_clip(clip: Clip, *_: object) -> Clip:
    return replace(clip, frames=clip.frames[:1] * len(clip.frames))


def blacken_clip(clip: Clip, *_: object) -> Clip:
    return replace(clip, frames=[np.zeros_like(clip.frames[0])] * len(clip.frames))


def _make_codec_distortion(strengths: tuple[float, ...], make_encoding: Callable[[float], Encoding]) -> Distortion:
    return Distortion(
        "codec", "compression", strengths, lambda clip, strength, _: replace(clip, encoding=make_encoding(strength))
    )


def _make_image_codec_distortion(
    image_format: str, strengths: tuple[float, ...], make_options: Callable[[float], dict[str, Any]]
) -> Distortion:
    def compress_frame(frame: Pixels, strength: float) -> Pixels:
        Image.fromarray(frame).save(buffer := io.BytesIO(), image_format, **make_options(strength))
        return np.asarray(Image.open(buffer).convert("RGB"))

    def compress_clip(clip: Clip, strength: float, _: Generator) -> Clip:
        return replace(clip, frames=[compress_frame(frame, strength) for frame in clip.frames])

    return Distortion("codec", "compression", strengths, compress_clip)


def make_h265_encoding(crf: float) -> Encoding:
    return Encoding("libx265", {"crf": str(crf), "preset": "superfast", "x265-params": "log-level=none"})


def make_vp9_encoding(crf: float) -> Encoding:
    return Encoding("libvpx-vp9", {"crf": str(crf), "b": "0", "deadline": "realtime", "cpu-used": "7"})


def make_av1_encoding(crf: float) -> Encoding:
    return Encoding("libsvtav1", {"crf": str(crf), "preset": "10"})


def make_mpeg4_encoding(quantizer: float) -> Encoding:
    return Encoding("mpeg4", {"qmin": str(quantizer), "qmax": str(quantizer)})


DISTORTIONS = {
    "resize": Distortion("spatial", "resolution", (2, 3, 4, 8, 16), apply_resize),
    "resolution": Distortion("spatial", "resolution", (1.5, 2, 3, 4.5), reduce_resolution),
    "blur": Distortion("spatial", "blur", (0.1, 0.5, 1, 2, 5), apply_blur),
    "noise": Distortion("spatial", "noise", (0.001, 0.002, 0.003, 0.005, 0.01), add_noise),
    "darken": Distortion("spatial", "exposure", (0.8, 0.6, 0.45, 0.3, 0.15), scale_exposure),
    "brighten": Distortion("spatial", "exposure", (1.25, 1.7, 2.3, 3.2, 4.5), scale_exposure),
    "contrast": Distortion("spatial", "exposure", (1.3, 2, 3), scale_contrast),
    "low_contrast": Distortion("spatial", "exposure", (0.7, 0.45, 0.25), scale_contrast),
    "sharpen": Distortion("spatial", None, (1, 2.5, 5), apply_sharpening),
    "black": Distortion("spatial", "exposure", (0,), blacken_clip),
    "enlarge": Distortion("neutral", None, (1.5,), enlarge_clip),
    "mirror": Distortion("neutral", None, (1,), mirror_clip),
    "color_matrix": Distortion("neutral", None, (1,), swap_color_matrix),
    "jitter": Distortion("temporal", "shake", (0.003, 0.008, 0.02), add_jitter),
    "stutter": Distortion("temporal", "stutter", (0.1, 0.25, 0.5), add_stutter),
    "frame_rate": Distortion("temporal", "stutter", (2, 4, 8), reduce_frame_rate),
    "flicker": Distortion("temporal", "exposure", (0.02, 0.05, 0.12), add_flicker),
    "freeze": Distortion("temporal", "stutter", (1,), freeze_clip),
    # The paper's last level is 63, but x264's maximum is 51.
    "h264": _make_codec_distortion((24, 36, 48, 51), make_h264_encoding),
    "h264_fine": _make_codec_distortion((12, 21, 28, 32, 40), make_h264_encoding),  # the range of production encodes
    "h265": _make_codec_distortion((36, 40, 44, 48), make_h265_encoding),
    "jpeg": _make_image_codec_distortion("JPEG", (45, 22, 11, 5), lambda quality: {"quality": quality}),
    "webp": _make_image_codec_distortion("WEBP", (45, 15, 1), lambda quality: {"quality": quality}),
    "jpeg2000": _make_image_codec_distortion(
        "JPEG2000", (40, 90, 200), lambda ratio: {"quality_layers": [ratio], "irreversible": True, "mct": 1}
    ),
    "vp9": _make_codec_distortion((30, 43, 53, 63), make_vp9_encoding),
    "av1": _make_codec_distortion((30, 45, 55, 63), make_av1_encoding),
    "mpeg4": _make_codec_distortion((4, 10, 18, 31), make_mpeg4_encoding),
}
