"""Converting a video's frames and its reference's to one size, pixel format, range and color matrix."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain

from av.video.frame import VideoFrame

from ..video.display import UNSPECIFIED_COLORSPACE, DisplayConverter
from ..video.filters import ACCURATE_SCALE_FLAGS, apply_filters
from ..video.media import Media

BT601_COLORSPACE = 5  # ITU-T H.273; FFmpeg's matrix for untagged video
LIMITED_RANGE, FULL_RANGE = 1, 2  # FFmpeg's AVColorRange
VMAF_BIT_DEPTHS = (8, 10, 12, 16)


@dataclass(frozen=True)
class FrameFormat:
    width: int
    height: int
    pixel_format: str
    color_range: int
    colorspace: int


def decode_upright_frames(media: Media) -> Iterator[VideoFrame]:
    """Apply the display matrix, since an encoder either applies it or copies it."""
    frames = media.decode_frames()
    first_frame = next(frames)
    frames = chain([first_frame], frames)
    orientation_filters = DisplayConverter(first_frame, Fraction(1)).orientation_filters
    return apply_filters(frames, orientation_filters) if orientation_filters else frames


def _is_yuv(frame: VideoFrame) -> bool:
    return not frame.format.is_rgb and len(frame.format.components) >= 3


def _get_range(frame: VideoFrame) -> int:
    return FULL_RANGE if frame.color_range == FULL_RANGE or frame.format.name.startswith("yuvj") else LIMITED_RANGE


def choose_common_format(distorted: VideoFrame, reference: VideoFrame) -> FrameFormat:
    """Take the reference's size and YUV layout, at the greater of the two bit depths."""
    required_depth = min(max(frame.format.components[0].bits for frame in (distorted, reference)), 16)
    depth = next(depth for depth in VMAF_BIT_DEPTHS if depth >= required_depth)
    yuv_frames = [frame for frame in (reference, distorted) if _is_yuv(frame)]
    subsampling = next((name for f in yuv_frames[:1] for name in ("420", "422") if name in f.format.name), "444")
    return FrameFormat(
        reference.width,
        reference.height,
        pixel_format=f"yuv{subsampling}p{f'{depth}le' if depth > 8 else ''}",
        color_range=_get_range(yuv_frames[0]) if yuv_frames else LIMITED_RANGE,
        colorspace=next((f.colorspace for f in yuv_frames if f.colorspace != UNSPECIFIED_COLORSPACE), BT601_COLORSPACE),
    )


def convert_frames(frames: Iterable[VideoFrame], target: FrameFormat) -> Iterator[VideoFrame]:
    """Convert to `target`. Frames that already have that format keep their exact pixels."""
    scale = (
        f"scale={target.width}:{target.height}:flags=bicubic+{ACCURATE_SCALE_FLAGS}"
        f":out_range={target.color_range}:out_color_matrix={target.colorspace}"
    )
    return apply_filters(
        (_fill_color_tags(frame, target) for frame in frames), [scale, f"format={target.pixel_format}"]
    )


def _fill_color_tags(frame: VideoFrame, target: FrameFormat) -> VideoFrame:
    """An encoder that drops the matrix tag does not convert the pixels, so an untagged frame needs no conversion."""
    if _is_yuv(frame):
        frame.color_range = _get_range(frame)
        if frame.colorspace == UNSPECIFIED_COLORSPACE:
            frame.colorspace = target.colorspace
    return frame
