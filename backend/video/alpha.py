"""Transparency, which every format composites on black."""

from functools import cache

import numpy as np
from av.video.format import VideoFormat
from av.video.frame import VideoFrame

from .display import build_scale_filter
from .filters import FilterChain

OPAQUE = 255


def composite_on_black(frame: VideoFrame) -> VideoFrame:
    """Return an opaque frame with the tags and display matrix of `frame`."""
    if not _has_alpha(frame.format.name):
        return frame
    (rgba_frame,) = FilterChain(frame, [build_scale_filter(frame, frame.width, frame.height), "format=rgba"]).push(
        frame
    )
    rgba_frame.make_writable()  # the decoder may still predict from this buffer
    pixels = rgba_frame.to_ndarray(copy=False)
    if pixels[..., 3].min() == OPAQUE:
        return frame
    pixels[..., :3] = (pixels[..., :3] * pixels[..., 3:].astype(np.uint16) + OPAQUE // 2) // OPAQUE
    pixels[..., 3] = OPAQUE
    return rgba_frame


@cache
def _has_alpha(pixel_format: str) -> bool:
    return any(component.is_alpha for component in VideoFormat(pixel_format).components)
