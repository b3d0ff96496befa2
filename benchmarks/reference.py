"""Full-reference scoring beside FFmpeg's bare libvmaf filter, on the same files and with the same thread count.

python -m clipjury.benchmarks.reference [--height 1080] [--repeats 3]
"""

import argparse
import json
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median

import av
from av.video.frame import VideoFrame

from ..backend.extraction.local_executor import count_available_cores
from ..backend.library.demo import DEMO_DIRECTORY
from ..backend.reference.results import ReferenceOptions, ReferenceScores
from ..backend.reference.scorer import open_reference_scorer
from ..backend.video.encode import Encoding, make_frame, write_video
from ..backend.video.media import decode_pictures, open_media
from ..backend.workspace.jobs import Progress
from ..backend.workspace.workspace import Workspace

FPS = Fraction(25)
LATE_START_FRAMES = 5


def decode_plainly(path: Path) -> Iterator[VideoFrame]:
    with av.open(path) as container:
        container.streams.video[0].cctx.thread_type = "AUTO"
        yield from container.decode(video=0)


def run_bare_filter(video_path: Path, reference_path: Path, thread_count: int) -> float:
    """Return the VMAF of two files that already have one size, format and timeline."""
    with tempfile.TemporaryDirectory() as directory:
        log_path = Path(directory, "vmaf.json")
        _feed_bare_filter(video_path, reference_path, thread_count, log_path)
        return float(json.loads(log_path.read_bytes())["pooled_metrics"]["vmaf"]["mean"])


def _feed_bare_filter(video_path: Path, reference_path: Path, thread_count: int, log_path: Path) -> None:
    graph = av.filter.Graph()
    vmaf = graph.add("libvmaf", n_threads=str(thread_count), log_fmt="json", log_path=str(log_path))
    sources = []
    for input_index, path in enumerate((video_path, reference_path)):
        with av.open(path) as container:
            sources.append(graph.add_buffer(template=container.streams.video[0]))
        sources[-1].link_to(vmaf, 0, input_index)
    graph.link_nodes(vmaf, graph.add("buffersink")).configure()
    for frames in zip(decode_plainly(video_path), decode_plainly(reference_path), strict=False):
        for source, frame in zip(sources, frames, strict=True):
            source.push(frame)
        with suppress(av.BlockingIOError):
            while True:
                graph.vpull()
    for source in sources:
        source.push(None)
    with suppress(av.EOFError):
        while True:
            graph.vpull()


def run_clipjury(video_path: Path, reference_path: Path) -> float:
    """Return the VMAF, with nothing cached. The time includes hashing, alignment, PSNR and SSIM."""
    with (
        tempfile.TemporaryDirectory() as directory,
        open_reference_scorer(Workspace(Path(directory)), ReferenceOptions([reference_path]), Progress()) as scorer,
    ):
        scores = scorer.measure_video(video_path)
    assert isinstance(scores, ReferenceScores), scores
    return scores.vmaf


def write_encode(source_path: Path, output_path: Path, height: int, crf: int, start_index: int = 0) -> Path:
    with open_media(source_path) as media:
        pictures = islice(decode_pictures(media, (height * 8 // 9 * 2, height)), start_index, None)
        frames = (make_frame(float(index / FPS), picture) for index, picture in enumerate(pictures))
        write_video(output_path, frames, FPS, Encoding("libx264", {"crf": str(crf), "preset": "veryfast"}))
    return output_path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--height", type=int, default=1080)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        reference = write_encode(
            DEMO_DIRECTORY / "bunny_crf23.mp4", Path(directory, "source.mp4"), arguments.height, 16
        )
        aligned = write_encode(reference, Path(directory, "aligned.mp4"), arguments.height, 30)
        late = write_encode(reference, Path(directory, "late.mp4"), arguments.height, 30, LATE_START_FRAMES)
        thread_count = count_available_cores()
        runs: dict[str, Callable[[], float]] = {
            f"bare filter, {thread_count} threads": partial(run_bare_filter, aligned, reference, thread_count),
            "bare filter, FFmpeg's default of one thread": partial(run_bare_filter, aligned, reference, 0),
            "ClipJury": partial(run_clipjury, aligned, reference),
            "bare filter, late start": partial(run_bare_filter, late, reference, thread_count),
            "ClipJury, late start": partial(run_clipjury, late, reference),
        }
        seconds: dict[str, list[float]] = {name: [] for name in runs}
        scores = {}
        for _ in range(arguments.repeats):  # interleaved, so that a change of load affects every row
            for name, run in runs.items():
                start = time.perf_counter()
                scores[name] = run()
                seconds[name].append(time.perf_counter() - start)
    baseline = median(next(iter(seconds.values())))
    print("| run | VMAF | median seconds | relative time |\n|---|---|---|---|")
    for name in runs:
        print(f"| {name} | {scores[name]:.4f} | {median(seconds[name]):.2f} | {median(seconds[name]) / baseline:.2f} |")


if __name__ == "__main__":
    main()
