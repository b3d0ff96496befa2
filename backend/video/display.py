"""Conversion of a decoded frame to the displayed picture: upright, square pixels, SDR, RGB."""

from fractions import Fraction

import numpy as np
from av.video.frame import VideoFrame

from .filters import ACCURATE_SCALE_FLAGS, FilterChain, get_frame_layout
from .hdr import build_sdr_filters
from .sample import Pixels

# The heads were trained on centered chroma. Following a frame's chroma_location moves pixels by up to 33 levels.
CENTERED_CHROMA = "in_chroma_loc=center"
UNSPECIFIED_COLORSPACE = 2
HD_LINES = 720
TRANSPOSE_FILTER = "transpose=cclock_flip"

type Size = tuple[int, int]  # width, height


class DisplayConverter:
    """Converts the frames of one video to the size and orientation of `template`."""

    def __init__(self, template: VideoFrame, pixel_aspect: Fraction) -> None:
        self.orientation_filters = _build_orientation_filters(template)
        # Non-square pixels are stretched, never squeezed, so that no detail is lost.
        width = round(template.width * max(float(pixel_aspect), 1.0))
        height = round(template.height * max(1 / float(pixel_aspect), 1.0))
        self.size = self._transpose_size((width, height))
        self._chains: dict[tuple[object, ...], FilterChain] = {}

    def convert_frame(self, frame: VideoFrame, size: Size | None = None) -> Pixels:
        """Return the picture, shape (height, width, 3), at `self.size` or averaged down to `size`."""
        scale = build_scale_filter(frame, *self._transpose_size(size or self.size), "area" if size else "bicubic")
        return self._filter_frame(frame, scale, *build_sdr_filters(frame), "format=rgb24")

    def convert_key_frame(self, frame: VideoFrame) -> Pixels:
        """Like `convert_frame`, but an SDR frame in RGB or 4:4:4 is first reduced to 4:2:0.

        By default FFmpeg makes RGB by repeating each chroma sample, and the models respond to those blocks. Averaging
        them recovers the source's chroma, so that the copy gives the source's picture.
        """
        is_subsampled = frame.format.chroma_width(2) == 1
        if is_subsampled or len(frame.format.components) < 3 or build_sdr_filters(frame):
            return self.convert_frame(frame)
        subsample = f"scale=flags=area+full_chroma_inp+{ACCURATE_SCALE_FLAGS}:sws_dither=none:out_chroma_loc=center"
        matrix = ":out_color_matrix=bt601:out_range=tv" if frame.format.is_rgb else ""
        scale = build_scale_filter(frame, *self._transpose_size(self.size))
        return self._filter_frame(frame, subsample + matrix, "format=yuv420p", scale, "format=rgb24")

    def convert_to_grey(self, frame: VideoFrame, size: Size, algorithm: str) -> Pixels:
        """Return the full-range luma, shape (height, width), resized to `size` by swscale's `algorithm`."""
        width, height = self._transpose_size(size)
        scale = f"scale={width}:{height}:flags={algorithm}+accurate_rnd:out_range=pc:sws_dither=none:threads=1"
        return self._filter_frame(frame, scale, "format=gray")

    def _filter_frame(self, frame: VideoFrame, *filters: str) -> Pixels:
        key = (filters, get_frame_layout(frame))
        if key not in self._chains:
            self._chains[key] = FilterChain(frame, [*filters, *self.orientation_filters])
        (output_frame,) = self._chains[key].push(frame)
        return np.ascontiguousarray(output_frame.to_ndarray(), np.uint8)

    def _transpose_size(self, size: Size) -> Size:
        return (size[1], size[0]) if TRANSPOSE_FILTER in self.orientation_filters else size


def build_scale_filter(frame: VideoFrame, width: int, height: int, algorithm: str = "bicubic") -> str:
    """Build a `scale` filter that interprets the colours of `frame` as a browser does."""
    scale = f"scale={width}:{height}:flags={algorithm}+{ACCURATE_SCALE_FLAGS}:{CENTERED_CHROMA}"
    if frame.colorspace == UNSPECIFIED_COLORSPACE and not frame.format.is_rgb:
        # Browsers infer the matrix from the height; FFmpeg alone always assumes BT.601.
        return f"{scale}:in_color_matrix={'bt709' if frame.height >= HD_LINES else 'bt601'}"
    return scale


def _build_orientation_filters(frame: VideoFrame) -> list[str]:
    """Express the display matrix, which maps (x, y) to (ax + cy, bx + dy), as a transposition and flips."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return []
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    is_transposed = abs(b) > abs(a)
    x_scale, y_scale = (c, b) if is_transposed else (a, d)
    is_needed = {TRANSPOSE_FILTER: is_transposed, "hflip": x_scale < 0, "vflip": y_scale < 0}
    return [name for name in is_needed if is_needed[name]]
