"""The report's pictures: the best and worst videos, a grid of sources and systems, and a crop of two encodes."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...db import videos
from ...db.tables import Video
from ..errors import UserError
from ..library import media
from ..stats.scale import Scale
from ..video.difference_crop import crop_largest_difference
from ..video.isolation import compute_decode_timeout, run_in_subprocess
from ..workspace.jobs import Progress
from ..workspace.workspace import Workspace

EXTREME_COUNT = 4
MAX_GRID_SOURCES, MAX_GRID_SYSTEMS = 6, 6

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Picture:
    image: bytes | None  # None if the file can't be read any more
    name: str
    system: str | None
    score: float
    kilobits: float | None


@dataclass(frozen=True)
class CropComparison:
    pictures: tuple[Picture, Picture]  # PNG images; the better video first
    source: str
    seconds: float


@dataclass(frozen=True)
class Pictures:
    best: list[Picture]
    worst: list[Picture]
    grid_systems: list[str]
    grid: dict[str, list[Picture | None]]  # by source, in the order of `grid_systems`
    crop: CropComparison | None


def collect_pictures(
    workspace: Workspace, files: pd.DataFrame, systems: Sequence[str], scale: Scale, with_crop: bool, progress: Progress
) -> Pictures:
    """`files` is a file snapshot, and `systems` are in ranked order. Thumbnails are JPEG images."""
    ranked_rows = files.sort_values("quality", ascending=False, kind="stable").drop_duplicates("id").index
    extreme_count = min(EXTREME_COUNT, len(ranked_rows) // 2)
    best_rows, worst_rows = ranked_rows[: extreme_count or 1], ranked_rows[::-1][:extreme_count]
    representatives = _select_representatives(files[files["system"].isin(systems[:MAX_GRID_SYSTEMS])])
    # The grid shows the sources on which the systems differ most.
    quality_ranges = representatives.groupby("source")["quality"].agg(np.ptp)
    grid_sources = quality_ranges.nlargest(MAX_GRID_SOURCES).index
    cells = representatives[representatives["source"].isin(grid_sources)]
    rows = best_rows.union(worst_rows).union(cells.index)
    with workspace.sessions() as session:
        videos_by_id = videos.get_videos_by_id(session, files.loc[rows, "id"].tolist())
    videos_by_row = {row: videos_by_id[video_id] for row, video_id in files.loc[rows, "id"].items()}
    records = files.loc[rows, ["name", "system", "quality"]].to_dict("index")

    def create_picture(row: int, image: bytes | None) -> Picture:
        name, system, quality = records[row].values()
        return Picture(
            image, name, system if pd.notna(system) else None, scale.from_quality(quality), videos_by_row[row].kilobits
        )

    thumbnails = {
        row: create_picture(row, _read_thumbnail(workspace, videos_by_row[row]))
        for row in progress.track("Making thumbnails", rows, len(rows))
    }
    by_cell = {(source, system): thumbnails[row] for row, source, system in cells[["source", "system"]].itertuples()}
    crop = None
    if with_crop and len(grid_sources) and quality_ranges.max() > 0:
        qualities = cells.loc[cells["source"] == grid_sources[0], "quality"]
        better_row, worse_row = int(qualities.idxmax()), int(qualities.idxmin())
        try:
            paths = [media.locate_original(workspace, videos_by_row[row]) for row in (better_row, worse_row)]
            result = run_in_subprocess(sum(map(compute_decode_timeout, paths)), crop_largest_difference, *paths)
        except UserError as error:
            logger.info("The report has no crop: %s", error)
        else:
            pair = create_picture(better_row, result.images[0]), create_picture(worse_row, result.images[1])
            crop = CropComparison(pair, grid_sources[0], result.seconds)
    grid_systems = list(systems[:MAX_GRID_SYSTEMS])
    return Pictures(
        best=[thumbnails[row] for row in best_rows],
        worst=[thumbnails[row] for row in worst_rows],
        grid_systems=grid_systems,
        grid={source: [by_cell.get((source, system)) for system in grid_systems] for source in sorted(grid_sources)},
        crop=crop,
    )


def _select_representatives(files: pd.DataFrame) -> pd.DataFrame:
    """Return one file for each source and system: the one whose bitrate is nearest to the source's median."""
    files = files.dropna(subset="source")
    log_bitrates = files["kilobits"].fillna(0).apply(np.log1p).astype(float)
    distances = (log_bitrates - log_bitrates.groupby(files["source"]).transform("median")).abs()
    return files.loc[distances.sort_values(kind="stable").index].drop_duplicates(["source", "system"])


def _read_thumbnail(workspace: Workspace, video: Video) -> bytes | None:
    try:
        return media.get_thumbnail_file(workspace, video).path.read_bytes()
    except UserError as error:
        logger.info("The report has no thumbnail of %s: %s", video.name, error)
        return None
