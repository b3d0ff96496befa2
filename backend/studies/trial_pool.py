"""The set of trials that a study can present. It is built from the database alone, so raters need no model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ...db import studies
from ...db import videos as db_videos
from ...db.studies import TrialRow, VideoIds
from ...db.tables import Study
from ..scoring.score_snapshot import find_row_pairs_at_offset, select_user_rows_or_demo
from ..scoring.score_store import get_library_revision
from ..stats.splits import Indices
from ..workspace.workspace import Workspace
from .config import StudyConfig

MAX_FULLY_PAIRED_VIDEOS = 40
PARTNER_COUNT = 2  # in a larger source, a video is paired with this many successors and predecessors
MAX_SAMPLE_SIZE = 600  # of the library videos that the owner's Rate page considers at once
HASH_MULTIPLIER = 2654435761  # Knuth's multiplicative hash
COLUMN_TYPES = {"id": int, "source": object, "system": object, "demo": bool, "quality": float}


@dataclass(frozen=True)
class TrialPool:
    videos: pd.DataFrame  # in the format of `load_library_videos`
    row_indices: Indices  # into `videos`, shape (trial_count, 1 or 2)
    is_sample: bool = False

    @cached_property
    def trials(self) -> list[VideoIds]:
        return list(map(tuple, np.sort(self.videos["id"].to_numpy()[self.row_indices]).tolist()))

    @cached_property
    def _trial_set(self) -> frozenset[VideoIds]:
        return frozenset(self.trials)

    def is_current(self, trial: TrialRow) -> bool:
        """Return whether `trial` still belongs to the study, whose videos may have been removed or retagged."""
        if trial.kind != "trial" or not trial.is_active:
            return trial.is_active
        return not trial.is_demo if self.is_sample else trial.video_ids in self._trial_set


def load_library_videos(workspace: Workspace) -> pd.DataFrame:
    """Return COLUMN_TYPES and `group` (an index per source; the untagged are one), sorted by `group`."""
    return workspace.cache.get("study videos", get_library_revision(workspace), lambda: _load_videos(workspace, None))


def load_file_tags(workspace: Workspace) -> pd.DataFrame:
    """Return the `id` (of the video), `source` and `system` of each file in the library."""

    def load_table() -> pd.DataFrame:
        with workspace.sessions() as session:
            return pd.DataFrame(studies.list_file_tags(session), columns=["id", "source", "system"])

    return workspace.cache.get("study file tags", get_library_revision(workspace), load_table)


def _load_videos(workspace: Workspace, study_id: int | None) -> pd.DataFrame:
    with workspace.sessions() as session:
        rows = studies.list_pool_rows(session, study_id)
    table = pd.DataFrame(rows, columns=list(COLUMN_TYPES)).astype(COLUMN_TYPES)
    table["group"] = pd.factorize(table["source"], sort=True)[0]
    return table.sort_values("group", kind="stable", ignore_index=True)


def build_pool(videos: pd.DataFrame, protocol: str, is_sample: bool = False) -> TrialPool:
    """Return a trial for each of `videos`, or for pairs within each source if `protocol` is "pairs"."""
    if protocol != "pairs" or videos.empty:
        return TrialPool(videos, np.arange(len(videos))[:, None], is_sample)
    # Hashing the ids makes the pairing independent of the scores, and stable across retraining.
    order = np.lexsort((videos["id"] * HASH_MULTIPLIER % 2**32, videos["group"]))
    groups = videos["group"].to_numpy()[order]
    group_sizes = videos.groupby("group")["id"].transform("size").to_numpy()[order]
    pairs = [find_row_pairs_at_offset(groups, offset) for offset in range(1, MAX_FULLY_PAIRED_VIDEOS)]
    distant_pairs = np.concatenate(pairs[PARTNER_COUNT:])
    distant_pairs = distant_pairs[group_sizes[distant_pairs[:, 0]] <= MAX_FULLY_PAIRED_VIDEOS]
    return TrialPool(videos, order[np.concatenate([*pairs[:PARTNER_COUNT], distant_pairs])], is_sample)


def get_trial_pool(workspace: Workspace, study: Study, seed: int = 0) -> TrialPool:
    """Return the pool of `study`. For the owner's Rate page, `seed` selects the sample of a large library."""
    config, revision = StudyConfig.from_stored(study.config), get_library_revision(workspace)

    def load_library_pool() -> TrialPool:
        videos = select_user_rows_or_demo(load_library_videos(workspace))
        is_sample = len(videos) > MAX_SAMPLE_SIZE
        return build_pool(_sample_sources(videos, seed) if is_sample else videos, config.protocol, is_sample)

    def load_study_pool() -> TrialPool:
        videos = _load_videos(workspace, study.batch_id)
        if config.protocol == "dcr":
            with workspace.sessions() as session:
                references = db_videos.get_videos_by_id(session, study.reference_ids.values()).values()
            active_ids = {video.id for video in references if not (video.removed or video.replaced)}
            videos = videos[videos["id"].astype(str).map(study.reference_ids).isin(active_ids)]
        return build_pool(videos, config.protocol)

    loader, seed = (load_library_pool, seed) if config.whole_library else (load_study_pool, 0)
    return workspace.cache.get(("trial pool", study.batch_id, seed > 0), (revision, study.link, seed), loader)


def _sample_sources(videos: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Return MAX_SAMPLE_SIZE random rows of `videos`. Small sources are sampled whole, which preserves their pairs."""
    rng, groups = np.random.default_rng(seed), pd.factorize(videos["group"])[0]
    video_keys, group_keys = rng.random((2, len(videos)))
    is_small = np.bincount(groups)[groups] <= MAX_FULLY_PAIRED_VIDEOS
    return videos.iloc[np.sort(np.argsort(np.where(is_small, group_keys[groups], video_keys))[:MAX_SAMPLE_SIZE])]
