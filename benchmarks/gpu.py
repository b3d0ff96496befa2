"""The GPU against the CPU: whether features and retrained heads agree, and how long each takes."""

import argparse
import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import torch

from ..backend.devices import select_device
from ..backend.extraction.pipeline import extract_file_features, require_all_extracted
from ..backend.labels.importer import import_labels
from ..backend.labels.video_matching import LabelFile
from ..backend.library.demo import DEMO_DIRECTORY
from ..backend.library.search import LibraryQuery, list_library
from ..backend.perception.extractor import FeatureExtractor
from ..backend.perception.feature_matrix import FeatureMatrix
from ..backend.perception.profile import COMPACT, Profile, find_profile
from ..backend.perception.video_features import VideoFeatures
from ..backend.training.calibrate import calibrate_scorer
from ..backend.video.reader import read_sample
from ..backend.video.sample import Floats
from ..backend.workspace.jobs import Progress
from ..backend.workspace.roles import Role
from ..backend.workspace.workspace import Workspace
from .common import print_table
from .interfaces import synthetic
from .random_models import create_random_profile
from .speed import write_looped_clip

MIN_COSINE, MAX_SCORE_DIFFERENCE = 0.99, 0.05
LABEL_COUNTS = (100, 2000)
WARM_UP_CLIP_COUNT, CLIP_COUNT = 32, 160


def time_extraction(profile: Profile) -> tuple[float, VideoFeatures]:
    """The models alone, on their second clip."""
    models = FeatureExtractor(profile, select_device())
    for clip in ("toy_crf24", "bunny_crf23"):
        sample, started = read_sample(DEMO_DIRECTORY / f"{clip}.mp4", profile.sampling), time.perf_counter()
        features = models(sample)
    return time.perf_counter() - started, features


def time_retraining(count: int) -> tuple[float, Floats]:
    """On synthetic features: the second of two runs, and the scores that it gives."""
    with tempfile.TemporaryDirectory() as scratch:
        workspace, video_directory = Workspace(Path(scratch, "workspace"), COMPACT), Path(scratch, "videos")
        synthetic.populate_library(workspace, video_directory, count)
        labels = synthetic.write_ratings(Path(scratch, "tables", "labels.csv"), video_directory, count, count, "score")
        import_labels(workspace, Role.OWNER, LabelFile(labels), Progress())
        seconds = [calibrate_scorer(workspace, Role.OWNER, Progress(), seed=seed).seconds for seed in (1, 0)][-1]
        entries = sorted(list_library(workspace, Role.OWNER, LibraryQuery(), count).entries, key=lambda entry: entry.id)
        return seconds, np.array([entry.scored.score for entry in entries if entry.scored], np.float32)


def measure_throughput(profile: Profile) -> float:
    """Return the clips extracted per second, from 8 s files of 1080p, with the models loaded and nothing cached."""
    with tempfile.TemporaryDirectory() as scratch:
        workspace = Workspace(Path(scratch, "workspace"), profile)
        scenes = sorted(DEMO_DIRECTORY.glob("*_crf2*.mp4"))
        content = write_looped_clip(scenes, Path(scratch, "clip.mp4"), 1080, grid_side=2).read_bytes()
        paths = [Path(scratch, f"{index}.mp4") for index in range(WARM_UP_CLIP_COUNT + CLIP_COUNT)]
        for index, path in enumerate(paths):
            path.write_bytes(synthetic.append_padding(content, index))
        require_all_extracted(extract_file_features(workspace, paths[:WARM_UP_CLIP_COUNT], Progress()))
        start = time.perf_counter()
        require_all_extracted(extract_file_features(workspace, paths[WARM_UP_CLIP_COUNT:], Progress()))
        return CLIP_COUNT / (time.perf_counter() - start)


def _hide_gpu() -> None:
    torch.cuda.is_available = torch.backends.mps.is_available = lambda: False  # type: ignore[assignment]


def run_on_cpu_and_gpu[Argument, Result](
    function: Callable[[Argument], tuple[float, Result]], argument: Argument
) -> list[tuple[float, Result]]:
    """On the CPU, then on the GPU, each in a process of its own."""
    results = []
    for start in (_hide_gpu, None):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), start) as process:
            results.append(process.submit(function, argument).result())
    return results


def compute_min_cosine(a: VideoFeatures, b: VideoFeatures) -> float:
    """Over the blocks of features."""
    both = FeatureMatrix.from_videos([a, b])
    blocks = (both.get_block(name).flatten(1) for name in both.layout)
    return min(float(torch.cosine_similarity(block[0], block[1], dim=0)) for block in blocks if block.any())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--profiles", nargs="+", default=["compact", "paper"])
    parser.add_argument("--random-weights", action="store_true", help="at true size, for a machine without the hub")
    arguments, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.random_weights:
            os.environ["TORCH_HOME"] = scratch
        for name in arguments.profiles:
            profile = create_random_profile(name, Path(scratch)) if arguments.random_weights else find_profile(name)
            (cpu_seconds, a), (gpu_seconds, b) = run_on_cpu_and_gpu(time_extraction, profile)
            cosine = compute_min_cosine(a, b)
            rows.append([f"models, {name}", cpu_seconds, gpu_seconds, f"cosine {cosine:.4f}", cosine >= MIN_COSINE])
            if name == "compact" and select_device().type != "cpu":
                print(f"{measure_throughput(profile):.1f} clips of 1080p a second", flush=True)
    for count in LABEL_COUNTS:
        (cpu_seconds, cpu_scores), (gpu_seconds, gpu_scores) = run_on_cpu_and_gpu(time_retraining, count)
        difference = float(abs(cpu_scores - gpu_scores).max())
        agreement = f"scores within {difference:.4f}", difference <= MAX_SCORE_DIFFERENCE
        rows.append([f"retraining on {count} labels", cpu_seconds, gpu_seconds, *agreement])
    device = torch.cuda.get_device_name() if torch.cuda.is_available() else select_device().type
    print_table("Seconds", ["work", "cpu", device, "agreement", "close enough"], rows)
    if select_device().type == "cpu":
        raise SystemExit("There is no GPU here, so the CPU was only compared with itself.")
    raise SystemExit(0 if all(row[-1] for row in rows) else 1)


if __name__ == "__main__":
    main()
