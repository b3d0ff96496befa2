"""VMAF, PSNR and SSIM of a stream of frame pairs, from FFmpeg's filters."""

import csv
import math
import tempfile
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from statistics import fmean

import av.filter
from av.video.format import VideoFormat
from av.video.frame import VideoFrame

from .frames import FrameFormat

MAX_PSNR = 100.0  # for identical frames, whose infinite PSNR JSON can't represent
PROGRESS_INTERVAL = 10  # in frames
TIME_BASE = Fraction(1, 25)  # arbitrary: both frames of a pair get its index as their timestamp


@dataclass(frozen=True)
class PooledMetrics:
    vmaf: float
    psnr: float
    ssim: float


@dataclass
class _LumaTotals:
    frame_count: int = 0
    squared_error: float = 0.0
    ssim: float = 0.0

    def add_frame(self, frame: VideoFrame) -> None:
        metadata = frame.metadata
        self.frame_count += 1
        self.squared_error += float(metadata["lavfi.psnr.mse.y"])
        self.ssim += float(metadata["lavfi.ssim.Y"])


def iterate_metrics(
    frame_pairs: Iterable[tuple[VideoFrame, VideoFrame]], frame_format: FrameFormat, version: str, thread_count: int
) -> Iterator[int | PooledMetrics]:
    """Measure (distorted, reference) pairs in `frame_format` with the libvmaf model `version`.

    Yields the number of finished pairs at intervals, and finally the pooled metrics.
    """
    with tempfile.TemporaryDirectory() as log_directory:
        log_path = Path(log_directory, "vmaf.csv")
        vmaf_options = {
            "model": f"version={version}",
            "n_threads": str(thread_count),
            "log_fmt": "csv",
            "log_path": str(log_path),
        }
        totals = yield from _run_graph(frame_pairs, frame_format, vmaf_options)
        with log_path.open(newline="", encoding="ascii") as log_file:
            vmaf = fmean(float(row["vmaf"]) for row in csv.DictReader(log_file))
    bit_depth = VideoFormat(frame_format.pixel_format).components[0].bits
    psnr = compute_psnr(totals.squared_error / totals.frame_count, peak=2**bit_depth - 1)
    yield PooledMetrics(vmaf, psnr, totals.ssim / totals.frame_count)


def compute_psnr(mean_squared_error: float, peak: int) -> float:
    return min(10 * math.log10(peak**2 / mean_squared_error), MAX_PSNR) if mean_squared_error else MAX_PSNR


def _run_graph(
    frame_pairs: Iterable[tuple[VideoFrame, VideoFrame]], frame_format: FrameFormat, vmaf_options: dict[str, str]
) -> Generator[int, None, _LumaTotals]:
    """libvmaf writes its log only when the graph is freed, which happens when this function returns."""
    graph = av.filter.Graph()
    buffer_options = {
        "video_size": f"{frame_format.width}x{frame_format.height}",
        "pix_fmt": frame_format.pixel_format,
        "range": str(frame_format.color_range),
        "colorspace": str(frame_format.colorspace),
        "time_base": str(TIME_BASE),
    }
    sources = [graph.add("buffer", None, **buffer_options) for _ in range(2)]
    metric_filters = [graph.add("psnr"), graph.add("ssim"), graph.add("libvmaf", None, **vmaf_options)]
    splitter, sink = graph.add("split", str(len(metric_filters))), graph.add("buffersink")
    graph.link_nodes(sources[0], *metric_filters, sink)  # each filter passes its first input through
    sources[1].link_to(splitter)
    for output_index, metric_filter in enumerate(metric_filters):
        splitter.link_to(metric_filter, output_index, 1)
    graph.configure()
    totals = _LumaTotals()

    def drain_sink() -> None:
        with suppress(av.BlockingIOError, av.EOFError):
            while True:
                totals.add_frame(graph.vpull())

    for index, frame_pair in enumerate(frame_pairs):
        for source, frame in zip(sources, frame_pair, strict=True):
            frame.pts, frame.time_base = index, TIME_BASE
            source.push(frame)
        drain_sink()
        if index % PROGRESS_INTERVAL == 0:
            yield index
    for source in sources:
        source.push(None)
    drain_sink()
    return totals
