"""In-memory frames as input. They are encoded losslessly, so that they take the same path as a file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import UserError
from ..raw_formats import RawOptions, attach_raw_options, parse_fps

type StrPath = str | os.PathLike[str]
type VideoInput = StrPath | ArrayLike

FRAMES_NAME = "<frames>"  # the `file` of a result that has no file
DEFAULT_FPS = 30
FLOAT_RANGE_TOLERANCE = 0.1  # decoders of generative models overshoot [0, 1] slightly


def get_input_name(video: VideoInput) -> str:
    return os.fspath(video) if isinstance(video, str | os.PathLike) else FRAMES_NAME


@contextmanager
def open_as_file(video: VideoInput, raw_options: RawOptions) -> Iterator[Path]:
    """Yield the path of `video`, which for frames is a temporary file that plays at the `fps` of `raw_options`."""
    if isinstance(video, str | os.PathLike):
        yield attach_raw_options(video, raw_options).expanduser()
        return
    from ..video.encode import LOSSLESS_RGB, make_frame, write_video

    frames, fps = _convert_to_array(video), raw_options.get("fps")
    _validate_frames(frames)
    frame_rate = parse_fps(DEFAULT_FPS if fps is None else fps)
    with TemporaryDirectory(prefix="clipjury-") as directory:
        path = Path(directory, "frames.mp4")
        timed_frames = (
            make_frame(float(index / frame_rate), _quantize_frame(frame)) for index, frame in enumerate(frames)
        )
        write_video(path, timed_frames, frame_rate, LOSSLESS_RGB)
        yield path


def _convert_to_array(video: Any) -> NDArray[Any]:
    """Return an array, a tensor or a sequence of images as an array. A single image becomes one frame."""
    if isinstance(video, list | tuple) and video:
        if any(isinstance(item, str | os.PathLike) for item in video):
            raise UserError("Expected one video, got a list of paths. Use score_table to score many files.")
        images = [_convert_to_array(image) for image in video]
        if len(shapes := {image.shape for image in images}) > 1:
            raise UserError(f"Expected frames of one size, got {len(shapes)} different sizes.")
        return np.concatenate(images) if images[0].ndim == 4 and len(images[0]) == 1 else np.stack(images)
    if hasattr(video, "detach"):  # a torch tensor may be on a GPU, track gradients, or be bfloat16
        video = video.detach().cpu()
        video = video.float() if video.is_floating_point() else video
    array = np.asarray(video)
    return array[np.newaxis] if array.ndim == 3 else array


def _validate_frames(frames: NDArray[Any]) -> None:
    if frames.ndim != 4 or frames.shape[-1] != 3 or frames.size == 0:
        is_channels_first = frames.ndim == 4 and frames.shape[1] == 3
        raise UserError(
            f"Expected a path, or RGB frames of shape (frames, height, width, 3), got shape {frames.shape}."
            + (" Move the channels last with permute(0, 2, 3, 1)." if is_channels_first else "")
        )
    if frames.dtype == np.uint8:
        return
    if not np.issubdtype(frames.dtype, np.floating):
        raise UserError(f"Expected frames of uint8, or of floats from 0 to 1, got {frames.dtype}.")
    minimum, maximum = float(frames.min()), float(frames.max())
    if not -FLOAT_RANGE_TOLERANCE <= minimum <= maximum <= 1 + FLOAT_RANGE_TOLERANCE:
        raise UserError(f"Expected float frames from 0 to 1, got {minimum:g} to {maximum:g}. Rescale them.")


def _quantize_frame(frame: NDArray[Any]) -> NDArray[np.uint8]:
    pixels = frame if frame.dtype == np.uint8 else np.rint(frame.astype(np.float32).clip(0, 1) * 255)
    return np.ascontiguousarray(pixels, np.uint8)
