"""From file to score, with the models loaded and nothing cached; and the time that a command takes as a whole."""

import shlex
import shutil
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from itertools import chain, cycle, islice
from pathlib import Path

import av

from ..backend.devices import select_device, select_inference_dtype
from ..backend.extraction.tasks import create_file_request
from ..backend.perception.extractor import load_feature_extractor
from ..backend.perception.profile import PROFILES_WITH_HEADS, find_profile
from ..backend.scoring.score_files import score_files
from ..backend.video.encode import make_frame, make_h264_encoding, write_video
from ..backend.video.masters import cut_clip
from ..backend.workspace.jobs import Progress
from ..backend.workspace.roles import Role
from ..backend.workspace.workspace import Workspace
from ..scripts.build_assets.datasets import TILED_FPS, list_scenes, write_tiled_clip
from .common import create_parser, measure_seconds, print_table, time_call

SIZES = {"540p": (540, 1), "1080p": (1080, 2), "4K": (2160, 4)}  # screen lines, and the side of the grid of tiles
CLIP_SECONDS = 8
ROUND_COUNT = 7  # after one warm-up
LONG_CLIP_REPEATS = {"1080p, 64 s": 8, "1080p, 10 min": 75}


def write_looped_clip(scenes: list[Path], path: Path, screen_lines: int, grid_side: int) -> Path:
    """Write tiles of `scenes` that play forward and backward for 8 s, as x264 encodes them by default."""
    if not path.exists():
        frames = cut_clip(
            write_tiled_clip(scenes, path.with_stem(f"{path.stem}-tiles"), screen_lines, grid_side), 1
        ).frames
        pictures = islice(cycle(frames + frames[-2:0:-1]), int(CLIP_SECONDS * TILED_FPS))
        timed_frames = (make_frame(float(index / TILED_FPS), pixels) for index, pixels in enumerate(pictures))
        write_video(
            path, timed_frames, TILED_FPS, make_h264_encoding(23, "medium" if screen_lines < 2160 else "veryfast")
        )
    return path


def write_clips(data_directory: Path, directory: Path) -> dict[str, Path]:
    scenes = list_scenes(data_directory, held_out=True)[2:]
    clips = {name: write_looped_clip(scenes, directory / f"{name}.mp4", *size) for name, size in SIZES.items()}
    clips |= {name: directory / f"{name}.mp4" for name in LONG_CLIP_REPEATS}
    for name, repeat_count in LONG_CLIP_REPEATS.items():
        if not clips[name].exists():
            repeat_packets(clips["1080p"], clips[name], repeat_count)
    return clips


def repeat_packets(source_path: Path, output_path: Path, repeat_count: int) -> None:
    with av.open(output_path, "w") as output, av.open(source_path) as template:
        stream = output.add_stream_from_template(template.streams.video[0])
        for repeat_index in range(repeat_count):
            with av.open(source_path) as source:
                for packet in source.demux(video=0):
                    if packet.pts is not None and packet.dts is not None:
                        offset = round(repeat_index * CLIP_SECONDS / packet.time_base)
                        packet.stream, packet.pts, packet.dts = stream, packet.pts + offset, packet.dts + offset
                        output.mux(packet)


def clear_cache(workspace: Workspace) -> None:
    shutil.rmtree(workspace.persistent_directory / "percepts", ignore_errors=True)


def time_scoring(workspace: Workspace, path: Path) -> float:
    clear_cache(workspace)
    start = time.perf_counter()
    list(score_files(workspace, Role.OWNER, [path], Progress()))
    return time.perf_counter() - start


def time_stages(workspace: Workspace, path: Path) -> list[float]:
    """Return the seconds of decoding, of the models, and from file to score."""
    request = create_file_request(path, workspace.profile.sampling)
    run_models = partial(load_feature_extractor(workspace.profile, select_device()), request.read_sample())
    rounds = [  # interleaved, so that a slow period of the machine affects all three alike
        (time_call(request.read_sample), time_call(run_models), time_scoring(workspace, path))
        for _ in range(1 + ROUND_COUNT)
    ]
    return [statistics.median(seconds) for seconds in zip(*rounds[1:], strict=True)]


def run_score_command(workspace: Workspace, path: Path) -> tuple[float, float]:
    """Return the seconds of `clipjury score`, and the summed peak gigabytes of it and its decoder. Linux only."""
    command = [sys.executable, "-m", "clipjury", "score", str(path), "--workspace", str(workspace.persistent_directory)]
    command += ["--profile", workspace.profile.name]
    peak_kilobytes, start = {}, time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(OSError, IndexError):
                children = (file.read_text().split() for file in Path(f"/proc/{process.pid}/task").glob("*/children"))
                for pid in [str(process.pid), *chain.from_iterable(children)]:
                    peak_kilobytes[pid] = int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])
            time.sleep(0.05)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start, sum(peak_kilobytes.values()) * 1024 / 1e9


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--yardstick", help="a command that prints the seconds of a fixed workload")
    parser.add_argument("--peer", action="append", default=[], help="a command to time, with {} for the file")
    parser.add_argument("--profile", default="compact", choices=[profile.name for profile in PROFILES_WITH_HEADS])
    arguments = parser.parse_args()
    workspace = Workspace(arguments.workspace / "speed", find_profile(arguments.profile))
    clips = write_clips(arguments.data, workspace.persistent_directory / "clips")
    run_command = partial(subprocess.run, check=True, capture_output=True, text=True)

    def time_in_process(name: str) -> list[object]:
        commands = ([word.replace("{}", str(clips[name])) for word in shlex.split(peer)] for peer in arguments.peer)
        peer_seconds = [measure_seconds(partial(run_command, command), 1) for command in commands]
        return [name, *time_stages(workspace, clips[name]), *peer_seconds]

    def time_command(name: str) -> list[object]:
        clear_cache(workspace)
        return [name, *run_score_command(workspace, clips[name]), run_score_command(workspace, clips[name])[0]]

    title = f"Seconds with the models loaded, on {select_device()}, in {select_inference_dtype(select_device())}"
    print_table(title, ["clip", "decode", "models", "file to score", *arguments.peer], map(time_in_process, SIZES))
    if arguments.yardstick:
        print(f"\nThe yardstick: {float(run_command(shlex.split(arguments.yardstick)).stdout):.3f} s")
    print_table("The whole command", ["clip", "seconds", "peak GB", "seconds if cached"], map(time_command, clips))


if __name__ == "__main__":
    main()
