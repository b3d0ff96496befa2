"""FFmpeg filter chains over streams of frames."""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import chain, groupby

import av
from av.filter import Graph
from av.video.frame import VideoFrame

# FFmpeg's fast paths round differently by processor and bit depth, which would change the features.
ACCURATE_SCALE_FLAGS = "accurate_rnd+full_chroma_int"


class FilterChain:
    """Filters in FFmpeg's command-line syntax, such as `scale=640:360`, for frames with the layout of `template`."""

    def __init__(self, template: VideoFrame, filters: Sequence[str]) -> None:
        self._graph = Graph()
        source = self._graph.add(
            "buffer",
            video_size=f"{template.width}x{template.height}",
            pix_fmt=template.format.name,
            time_base=str(template.time_base or Fraction(1, 1000)),
            colorspace=str(int(template.colorspace)),
            range=str(int(template.color_range)),
        )
        specifications = (specification.partition("=") for specification in filters)
        nodes = [self._graph.add(name, options or None) for name, _, options in specifications]
        self._graph.link_nodes(source, *nodes, self._graph.add("buffersink")).configure()

    def push(self, frame: VideoFrame | None) -> list[VideoFrame]:
        """Return the output frames that `frame` completes. None flushes the chain."""
        self._graph.vpush(frame)
        output_frames = []
        while True:
            try:
                output_frames.append(self._graph.vpull())
            except (av.BlockingIOError, av.EOFError):
                return output_frames


def get_frame_layout(frame: VideoFrame) -> tuple[int, int, str]:
    """Return the properties that a `FilterChain` is configured for."""
    return frame.width, frame.height, frame.format.name


def apply_filters(frames: Iterable[VideoFrame], filters: Sequence[str]) -> Iterator[VideoFrame]:
    """Filter `frames`, with a new chain wherever their layout changes."""
    for _, group in groupby(frames, get_frame_layout):
        first_frame = next(group)
        filter_chain = FilterChain(first_frame, filters)
        for frame in chain([first_frame], group, [None]):
            yield from filter_chain.push(frame)
