"""The library's full-reference scores as judges in LMM-PVQA's ensemble. They are never stored as ratings."""

from collections import defaultdict

from ...db import reference_scores, videos
from ..workspace.workspace import Workspace


def load_metric_judges(workspace: Workspace) -> dict[str, dict[str, float]]:
    """Return each metric's scores by video hash. A metric has no opinion on a video without a reference."""
    judges: dict[str, dict[str, float]] = defaultdict(dict)
    with workspace.sessions() as session:
        rows = reference_scores.list_metric_scores(session)
        videos_by_id = videos.get_videos_by_id(session, {video_id for _, _, video_id, _ in rows})
    for metric, _, video_id, value in rows:
        judges[metric][videos_by_id[video_id].hash] = value
    return dict(judges)
