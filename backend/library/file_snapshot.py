"""All scored files of the library in one data frame, for computations that SQL indexes can't serve."""

import json

import numpy as np
import pandas as pd

from ...db import file_search, videos
from ...db.tables import TAG_COLUMNS
from ..scoring.score_store import get_library_revision, iterate_features_by_id
from ..scoring.scorer import Scorer
from ..workspace.workspace import Workspace
from .directory_layout import check_scenes_match

COLUMN_TYPES = {"file_id": int, "id": int, "demo": bool, "unfamiliar": bool} | dict.fromkeys(
    ("kilobits", "quality", "deviation"), float
)
MAX_CHECKED_SOURCES = 15


def load_file_snapshot(workspace: Workspace, scorer: Scorer) -> pd.DataFrame:
    """Return one row for each active file, sorted by source and then by decreasing quality, with the demo last.

    `id` is the video's id, which identical files share. `group` numbers the sources; untagged files form one group.
    """

    def load() -> pd.DataFrame:
        with workspace.sessions() as session:
            rows = file_search.list_snapshot_rows(session, scorer.id)
        files = pd.DataFrame(rows, columns=list(file_search.SNAPSHOT_COLUMNS), dtype=object).astype(COLUMN_TYPES)
        files["group"] = pd.factorize(files["source"], sort=True)[0] + files["demo"] * (len(files) + 1)
        return files.iloc[np.lexsort((files["file_id"], -files["quality"], files["group"]))].reset_index(drop=True)

    return workspace.cache.get(("file snapshot", scorer.id), get_library_revision(workspace), load)


def expand_tags(files: pd.DataFrame) -> pd.DataFrame:
    """Return one column for each tag of the snapshot `files`."""
    codes, texts = pd.factorize(files["extra_tags"])
    extra_tags = pd.DataFrame([json.loads(text) for text in texts], index=range(len(texts)), dtype=object)
    return files[list(TAG_COLUMNS)].join(extra_tags.iloc[codes].set_axis(files.index))


def check_same_scenes(workspace: Workspace, files: pd.DataFrame) -> bool:
    """Return whether the files of a source mostly show one scene, as encodes do and generated clips do not."""
    id_ranges = files.groupby("source")["id"].agg(["min", "max"])
    id_pairs = id_ranges[id_ranges["min"] < id_ranges["max"]].to_numpy()
    id_pairs = id_pairs[:: len(id_pairs) // MAX_CHECKED_SOURCES + 1]
    with workspace.sessions() as session:
        sampled_videos = videos.get_videos_by_id(session, id_pairs.ravel().tolist())
    features = dict(iterate_features_by_id(workspace, list(sampled_videos.values())))
    pairs = [(a, b) for a, b in id_pairs.tolist() if a in features and b in features]
    return not pairs or check_scenes_match(pairs, features.__getitem__)
