"""Inputs that do not state their own format: a raw .yuv file, and a directory of numbered frames."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, Self, TypedDict

from .errors import UnreadableVideoError, UserError

RAW_VIDEO_SUFFIX = ".yuv"
RAW_VIDEO_CONTAINER, FRAME_DIRECTORY_CONTAINER = "rawvideo", "frames"  # values of `VideoInfo.container`
FRAME_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff", ".avif")
MIN_FPS, MAX_FPS = 0.1, 1000
MAX_BARE_FPS = 240  # a larger number in a name is a frame count or a chroma format such as 420
NAMED_SIZES = {
    "qcif": (176, 144),
    "cif": (352, 288),
    "4cif": (704, 576),
    "720p": (1280, 720),
    "1080p": (1920, 1080),
    "2160p": (3840, 2160),
}

_SIZE = re.compile(r"(\d{2,5})[x×](\d{2,5})")
_NAMED_SIZE = re.compile(rf"(?<![a-z\d])({'|'.join(NAMED_SIZES)})")
_FPS_WITH_UNIT = re.compile(r"(\d+(?:\.\d+)?)[_-]?(?:fps|hz)|fps[_-]?(\d+(?:\.\d+)?)")
_BARE_FPS = re.compile(r"(?:^p?|[_@-])(\d+(?:\.\d+)?)p?(?=[_-]|$)(?![_-]bit)")
_PIXEL_FORMAT = re.compile(r"yuvj?4[024][024]p(?:1[026][lb]e)|nv12|nv21|p010le|uyvy422|yuyv422")
_CHROMA_FORMAT = re.compile(r"(?<!\d)(420|422|444)(?!\d)")
_BIT_DEPTH = re.compile(r"(?<!\d)(10|12|16)[_-]?b(?:its?)?(?![a-z])|4[24][024]p(10|12|16)(?!\d)")
_FRAME_NAME = re.compile(r"(.*?)(\d+)(\D*)", re.DOTALL)

type FrameRate = float | str | None  # a number, or a fraction such as "30000/1001"


class RawOptions(TypedDict, total=False):
    fps: FrameRate
    size: str | tuple[int, int] | None  # "1920x1080", or (width, height)
    pixel_format: str | None  # FFmpeg's name


@dataclass(frozen=True)
class RawFormat:
    """None stands for a value that is not given."""

    fps: Fraction | None = None
    size: tuple[int, int] | None = None
    pixel_format: str | None = None
    ignores_suffix: bool = False  # the file is raw video whatever its name, as an upload's copy is


class RawPath(Path):
    """A path that carries a `RawFormat` to whatever reads it. The paths derived from it carry the same one."""

    def __init__(self, *segments: str | os.PathLike[str], raw_format: RawFormat) -> None:
        super().__init__(*segments)
        self.raw_format = raw_format

    def with_segments(self, *segments: str | os.PathLike[str]) -> Self:
        return type(self)(*segments, raw_format=self.raw_format)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle_path, (str(self), self.raw_format)


def attach_raw_options(path: str | os.PathLike[str], options: RawOptions) -> Path:
    """Return `path` with `options`, which apply to the raw videos and frame directories at or below it."""
    if unknown_names := options.keys() - RawOptions.__annotations__:
        raise TypeError(f"Unexpected keyword argument {min(unknown_names)!r}.")
    fps, size = options.get("fps"), options.get("size")
    raw_format = RawFormat(
        None if fps is None else parse_fps(fps),
        None if size is None else _parse_size(size),
        options.get("pixel_format"),
    )
    if raw_format == RawFormat():
        return path if isinstance(path, Path) else Path(path)
    return RawPath(path, raw_format=raw_format)


def restore_raw_format(path: Path, info: Mapping[str, Any]) -> Path:
    """Return `path` as it must be read to give the video whose stored `VideoInfo` is `info`."""
    if info["container"] not in (FRAME_DIRECTORY_CONTAINER, RAW_VIDEO_CONTAINER):
        return path
    fps = Fraction(info["frames"] / info["seconds"]).limit_denominator(1001)
    if info["container"] == FRAME_DIRECTORY_CONTAINER:
        return RawPath(path, raw_format=RawFormat(fps))
    size = info["width"], info["height"]
    return RawPath(path, raw_format=RawFormat(fps, size, info["pixel_format"], ignores_suffix=True))


def parse_fps(value: float | str) -> Fraction:
    try:
        fps = Fraction(str(value)).limit_denominator(1001)
    except (ValueError, ZeroDivisionError):
        fps = Fraction(0)
    if not MIN_FPS <= float(fps) <= MAX_FPS:
        raise UserError(f"fps must be from {MIN_FPS} to {MAX_FPS}, got {value}.")
    return fps


def resolve_raw_format(path: Path) -> RawFormat | None:
    """Return the complete format of a raw video or a frame directory, and None for any other path."""
    given = path.raw_format if isinstance(path, RawPath) else RawFormat()
    if path.is_dir():
        return RawFormat(given.fps) if given.fps and list_frame_files(path) else None
    if path.suffix.lower() != RAW_VIDEO_SUFFIX and not given.ignores_suffix:
        return None
    named = _parse_file_name(path.stem.lower())
    fps, size = given.fps or named.fps, given.size or named.size
    if not (fps and size):
        missing = " and ".join(name for name, value in [("size", size), ("frame rate", fps)] if not value)
        raise UnreadableVideoError(
            f"is raw video, and its {missing} must be given. Name it like park_1920x1080_50.yuv, or set "
            "--size 1920x1080 and --fps 50, with --pixel-format unless it is yuv420p."
        )
    return RawFormat(fps, size, given.pixel_format or named.pixel_format)


def is_frame_directory(path: Path) -> bool:
    """Return whether `path` is read as one clip: it carries a frame rate, and it holds numbered frames."""
    return isinstance(path, RawPath) and path.is_dir() and resolve_raw_format(path) is not None


def is_single_input(path: Path) -> bool:
    return path.is_file() or is_frame_directory(path)


def is_collection(path: Path) -> bool:
    """Return whether `path` is a directory of inputs, rather than one input."""
    return path.is_dir() and not is_frame_directory(path)


def list_frame_files(directory: Path) -> list[Path]:
    """Return the images whose names differ only in a number, in its order, if there is exactly one such series."""
    series: defaultdict[tuple[str, str], list[tuple[int, str]]] = defaultdict(list)
    for name in os.listdir(directory):  # noqa: PTH208
        match = _FRAME_NAME.fullmatch(name.lower())
        if match and match[3].endswith(FRAME_SUFFIXES) and not name.startswith("."):
            series[match[1], match[3]].append((int(match[2]), name))
    candidates = [frames for frames in series.values() if len(frames) > 1]
    return [Path(directory, name) for _, name in sorted(candidates[0])] if len(candidates) == 1 else []


def _unpickle_path(path: str, raw_format: RawFormat) -> RawPath:
    return RawPath(path, raw_format=raw_format)


def _parse_size(value: str | tuple[int, int]) -> tuple[int, int]:
    match = _SIZE.fullmatch(value.lower() if isinstance(value, str) else "x".join(map(str, value)))
    if not match:
        raise UserError(f"size must be a width and a height such as 1920x1080, got {value}.")
    return int(match[1]), int(match[2])


def _parse_file_name(stem: str) -> RawFormat:
    """Read names such as park_1920x1080_50, market_3840x2160_59.94fps_10bit_420 and ducks_1080p50."""
    size, tail = None, ""
    if match := _SIZE.search(stem) or _NAMED_SIZE.search(stem):
        size = NAMED_SIZES.get(match[0]) or _parse_size(match[0])
        stem, tail = stem.replace(match[0], "_"), stem[match.end() :]
    rates = ["".join(groups) for groups in _FPS_WITH_UNIT.findall(stem)]
    rates += [number for number in _BARE_FPS.findall(tail) if float(number) <= MAX_BARE_FPS]
    fps = next((parse_fps(rate) for rate in rates if MIN_FPS <= float(rate) <= MAX_FPS), None)
    if match := _PIXEL_FORMAT.search(stem):
        return RawFormat(fps, size, match[0])
    chroma, depth = _CHROMA_FORMAT.search(stem), _BIT_DEPTH.search(stem)
    return RawFormat(fps, size, f"yuv{chroma[1] if chroma else 420}p{f'{depth[1] or depth[2]}le' if depth else ''}")
