"""Decoding the aligned frames of a video and its reference into the metrics. This runs in a decoder process."""

from collections.abc import Iterable, Iterator
from itertools import chain, compress
from pathlib import Path

import av
import numpy as np
from av.video.frame import VideoFrame

from ..video.hdr import is_hdr
from ..video.media import open_media
from .alignment import Alignment
from .frames import choose_common_format, convert_frames, decode_upright_frames
from .metrics import PooledMetrics, iterate_metrics
from .results import ReferenceMismatchError, VmafModel
from .thumbnails import IndexArray

UNSPECIFIED_TRANSFER = 2  # ITU-T H.273


def measure_aligned_frames(
    video_path: Path, reference_path: Path, alignment: Alignment, model: VmafModel, thread_count: int
) -> Iterator[int | PooledMetrics]:
    """Yield the items of `iterate_metrics` for the frame pairs of `alignment`."""
    with open_media(video_path) as video, open_media(reference_path) as reference:
        frames = _select_frames(decode_upright_frames(video), alignment.distorted_indices)
        reference_frames = _select_frames(decode_upright_frames(reference), alignment.reference_indices)
        first_frame, first_reference_frame = next(frames), next(reference_frames)
        _require_same_dynamic_range(first_frame, first_reference_frame)
        target = choose_common_format(first_frame, first_reference_frame)
        frame_pairs = zip(
            convert_frames(chain([first_frame], frames), target),
            convert_frames(chain([first_reference_frame], reference_frames), target),
            strict=True,
        )
        try:
            yield from iterate_metrics(frame_pairs, target, model.version, thread_count)
        except av.error.ArgumentError as error:  # the v1 models have a minimum size
            raise ReferenceMismatchError(
                f"can't be measured with {model.version} at {target.width}×{target.height}. Choose another VMAF model."
            ) from error


def _select_frames(frames: Iterable[VideoFrame], indices: IndexArray) -> Iterator[VideoFrame]:
    """Yield the frames at the increasing `indices`, and decode no further than the last."""
    return compress(frames, np.isin(np.arange(indices[-1] + 1), indices))


def _require_same_dynamic_range(frame: VideoFrame, reference_frame: VideoFrame) -> None:
    are_tagged = UNSPECIFIED_TRANSFER not in (frame.color_trc, reference_frame.color_trc)
    if are_tagged and is_hdr(frame) != is_hdr(reference_frame):
        ranges = ("HDR", "SDR") if is_hdr(frame) else ("SDR", "HDR")
        raise ReferenceMismatchError(
            "is {} and its reference is {}, so their pixels are not comparable.".format(*ranges)
        )
