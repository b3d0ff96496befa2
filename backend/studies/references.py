"""The reference of each video in an ACR-HR or DCR study."""

import pandas as pd

from ...db import reference_scores, videos
from ..errors import Hint, UserError
from ..workspace.workspace import Workspace
from .names import get_qualified_name
from .trial_pool import load_file_tags, load_library_videos

MISSING_REFERENCE_HINT = Hint(
    cli="Add references with `clipjury add --reference`, or pass --reference-system.",
    web="Add references in the Library, or choose a reference system.",
    python="Add the videos with their references, or pass reference_system.",
)


def find_reference_ids(workspace: Workspace, selected: pd.DataFrame, reference_system: str) -> dict[int, int]:
    """Return the reference's video id by the `id` of each row in `selected`. A reference is its own reference.

    Without a `reference_system`, these are the references that were added to the library with the videos.
    """
    if reference_system:
        reference_ids = selected["source"].map(_find_system_videos(workspace, selected["source"], reference_system))
    else:
        reference_ids = selected["id"].map(_load_stored_references(workspace))
    if len(missing := selected[reference_ids.isna()]):
        with workspace.sessions() as session:
            (example,) = videos.get_videos_by_id(session, missing["id"].tolist()[:1]).values()
        message = f"{len(missing)} of {len(selected)} videos have no reference, such as {get_qualified_name(example)}."
        raise UserError(message, hint=MISSING_REFERENCE_HINT)
    return dict(zip(selected["id"].tolist(), reference_ids.astype(int).tolist(), strict=True))


def _find_system_videos(workspace: Workspace, sources: "pd.Series[str]", system: str) -> dict[str, int]:
    """Return the video id of `system` for each of `sources` that has one."""
    files = load_file_tags(workspace)
    files = files[(files["system"] == system) & files["source"].isin(sources.dropna())].drop_duplicates()
    if len(duplicates := files.loc[files["source"].duplicated(), "source"]):
        raise UserError(
            f"The reference system {system!r} has more than one video of the source {duplicates.iloc[0]!r}."
        )
    return dict(zip(files["source"], files["id"], strict=True))


def _load_stored_references(workspace: Workspace) -> dict[int, int]:
    active_ids = set(load_library_videos(workspace)["id"])
    with workspace.sessions() as session:
        references = reference_scores.get_references(session)
    reference_ids = {
        video_id: reference.reference_video_id
        for video_id, reference in references.items()
        if reference.reference_video_id in active_ids
    }
    return {reference_id: reference_id for reference_id in reference_ids.values()} | reference_ids
