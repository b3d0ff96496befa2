"""How often injected faults are located, and how often real clips report a fault."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..backend.video.encode import Encoding, make_h264_encoding
from ..backend.video.masters import Clip, cut_clip
from ..backend.video.reader import read_sample
from ..backend.video.sample import Fault, FaultKind, Sampling
from .common import create_parser, format_fraction, print_table

SAMPLING = Sampling(run_frames=0, whole_side=64)
TOLERANCE_SECONDS = 0.3
CLIP_FRAME_COUNT = 115
# The frames that each fault replaces. The drop lasts about a second.
FAULT_FRAMES: dict[FaultKind, range] = {"black": range(14, 22), "frozen": range(36, 54), "drop": range(70, 98)}
STARVED_ENCODING = Encoding("libx264", {"qp": "50", "preset": "veryfast"})


def inject_faults(clip: Clip, directory: Path) -> Clip:
    black, frozen, drop = (slice(indices.start, indices.stop) for indices in FAULT_FRAMES.values())
    frames = list(clip.frames)
    frames[black] = [np.zeros_like(frame) for frame in frames[black]]
    frames[frozen] = [frames[frozen.start] for _ in frames[frozen]]
    Clip(frames[drop], clip.fps, STARVED_ENCODING).write(directory / "starved.mp4")
    frames[drop] = cut_clip(directory / "starved.mp4", len(frames) / float(clip.fps)).frames
    return replace(clip, frames=frames, encoding=make_h264_encoding(20))


def is_located(fault: Fault, fps: float) -> bool:
    indices = FAULT_FRAMES[fault.kind]
    return max(abs(fault.start - indices.start / fps), abs(fault.end - indices.stop / fps)) <= TOLERANCE_SECONDS


def locate_injected_faults(source: Path, directory: Path) -> set[FaultKind] | None:
    """Return the kinds that are located in a damaged copy of `source`, or None if it is too short."""
    clip = cut_clip(source, CLIP_FRAME_COUNT / 24, position=0)
    if len(clip.frames) < CLIP_FRAME_COUNT:
        return None
    inject_faults(replace(clip, frames=clip.frames[:CLIP_FRAME_COUNT]), directory).write(directory / "damaged.mp4")
    faults = read_sample(directory / "damaged.mp4", SAMPLING).faults
    return {fault.kind for fault in faults if is_located(fault, float(clip.fps))}


def main() -> None:
    data_directory = create_parser(__doc__).parse_args().data
    real_clips = sorted(data_directory.glob("konvid/*.mp4"))
    groups = {"KoNViD": real_clips[::4], "clips": sorted(data_directory.glob("clips/*.mp4"))}
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        for name, sources in groups.items():
            results = [locate_injected_faults(source, Path(directory)) for source in sources]
            located = [kinds for kinds in results if kinds is not None]
            rows.append([name, *(format_fraction([kind in kinds for kinds in located]) for kind in FAULT_FRAMES)])
    print_table("Injected faults located", ["sources", *FAULT_FRAMES], rows)
    has_fault = [bool(read_sample(path, SAMPLING).faults) for path in real_clips]
    print_table("Unaltered clips", ["sources", "report a fault"], [["KoNViD", format_fraction(has_fault)]])


if __name__ == "__main__":
    main()
