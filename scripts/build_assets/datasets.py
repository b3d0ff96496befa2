"""The public data behind the shipped heads, and its split. The data directory has clips/, clive/, konvid/ and fetv/."""

from fractions import Fraction
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from ...backend.extraction.pipeline import expand_media_paths
from ...backend.files import write_atomically
from ...backend.labels.video_matching import LabelFile, match_labels
from ...backend.training.dataset import TrainingSet, build_training_set_from_table
from ...backend.video.distortion_series import CUT_SECONDS
from ...backend.video.encode import make_h264_encoding
from ...backend.video.masters import Clip, cut_clip
from ...backend.workspace.jobs import Progress
from ...backend.workspace.workspace import Workspace

# Never trained on. The benchmarks and the demo use them.
HELD_OUT_SCENES = (
    "intel_asl_book",
    "learning-area_monster",
    "sam2_01_dog",
    "scikit-video_bigbuckbunny",
    "shared-assets_flower",
    "shared-assets_tears-of-steel-battle-clip-medium",
)
RATED_SETS = ("konvid", "clive", "fetv")
TILED_FPS = Fraction(30)


def list_scenes(data_directory: Path, held_out: bool) -> list[Path]:
    paths = expand_media_paths([data_directory / "clips"])
    return [path for path in paths if (path.stem in HELD_OUT_SCENES) == held_out]


def list_photos(data_directory: Path, held_out: bool) -> list[Path]:
    """The ranker trains on every second photo, without its label. The others are held out from it."""
    return expand_media_paths([data_directory / "clive"])[held_out::2]


def load_rated_set(workspace: Workspace, directory: Path, progress: Progress) -> TrainingSet:
    return build_training_set_from_table(match_labels(workspace, LabelFile(directory / "labels.csv"), progress))


def write_tiled_clip(
    sources: list[Path], path: Path, screen_lines: int, grid_side: int, seconds: float = CUT_SECONDS
) -> Path:
    """Write a grid of `sources` that fills a 16:9 screen. No single source has true 1080p or 4K detail."""
    if not path.exists():
        tile_size = (screen_lines * 16 // 9 // grid_side, screen_lines // grid_side)
        frame_count = max(round(seconds * TILED_FPS), 1)
        tiles = []
        for source in islice(cycle(sources), grid_side**2):
            frames = islice(cycle(cut_clip(source, seconds * 2).frames), frame_count)
            tiles.append([np.asarray(ImageOps.fit(Image.fromarray(frame), tile_size)) for frame in frames])
        rows = [tiles[start : start + grid_side] for start in range(0, len(tiles), grid_side)]
        grids = [np.vstack([np.hstack([tile[index] for tile in row]) for row in rows]) for index in range(frame_count)]
        with write_atomically(path) as temporary_path:
            Clip(grids, TILED_FPS, make_h264_encoding(crf=8)).write(temporary_path)
    return path


def write_training_tiles(workspace: Workspace, data_directory: Path) -> list[Path]:
    """Write two 1080p videos, twelve 1080p stills and six 4K stills."""
    rng, directory = np.random.default_rng(0), workspace.persistent_directory / "tiles"
    photos = list_photos(data_directory, held_out=False)
    scenes = list_scenes(data_directory, held_out=False)
    hd_scenes = [path for path in scenes if min(cut_clip(path, 0).frames[0].shape[:2]) >= 720]

    def shuffle_paths(paths: list[Path]) -> list[Path]:
        return [paths[index] for index in rng.permutation(len(paths))]

    return [
        *(write_tiled_clip(shuffle_paths(hd_scenes), directory / f"video-{i}.mp4", 1080, 2) for i in range(2)),
        *(write_tiled_clip(shuffle_paths(photos), directory / f"1080-{i}.mp4", 1080, 4, seconds=0) for i in range(12)),
        *(write_tiled_clip(shuffle_paths(photos), directory / f"2160-{i}.mp4", 2160, 8, seconds=0) for i in range(6)),
    ]
