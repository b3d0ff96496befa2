"""Loading the view of a pair: by its index in an order, by a link, or from uploaded files."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ...db.tables import Video
from ..errors import UserError
from ..library import guest_uploads, media
from ..library.pair_order import PAIR_ORDERS, PairFilter, list_ordered_pairs, list_tag_choices
from ..library.references import add_videos_with_references
from ..library.videos import add_videos
from ..reference.results import ReferenceOptions
from ..scoring.registry import load_active_scorer
from ..scoring.score_snapshot import load_score_snapshot
from ..workspace.jobs import Progress
from ..workspace.roles import Role
from ..workspace.workspace import Workspace
from .view_model import PairView, build_guest_view, build_library_view

OWNER_ONLY_ORDERS = ("disputed", "vmaf")
OTHER_SOURCE_PENALTY = 10  # more than any difference in quality


def list_pair_orders(role: Role) -> dict[str, str]:
    """Return the title of each order that `role` may use."""
    return {
        order: title for order, title in PAIR_ORDERS.items() if role == Role.OWNER or order not in OWNER_ONLY_ORDERS
    }


def resolve_pair_filter(workspace: Workspace, role: Role, pair_filter: PairFilter) -> PairFilter:
    """Reset each field of `pair_filter` whose value is not available to `role`, as after retagging."""
    order = pair_filter.order if pair_filter.order in list_pair_orders(role) else PairFilter.order
    if not (pair_filter.source or pair_filter.system):
        return PairFilter(order)
    choices = list_tag_choices(workspace, role)
    source = pair_filter.source if pair_filter.source in choices["source"] else None
    return PairFilter(order, source, pair_filter.system if pair_filter.system in choices["system"] else None)


def load_pair_at(
    workspace: Workspace, role: Role, pair_filter: PairFilter, index: int, progress: Progress
) -> PairView | None:
    """Return the pair at `index`, which wraps around, or None if no pair matches `pair_filter`."""
    pairs = list_ordered_pairs(workspace, role, load_active_scorer(workspace), pair_filter)
    if not len(pairs):
        return None
    index %= len(pairs)
    with workspace.sessions() as session:
        pair = [session.get_one(Video, video_id) for video_id in pairs[index].tolist()]
    return replace(build_library_view(workspace, role, pair, progress), index=index, pair_count=len(pairs))


def load_linked_pair(
    workspace: Workspace,
    role: Role,
    link: tuple[str, ...],
    progress: Progress,
    pair_filter: PairFilter | None = None,
    browser: str = "",
) -> PairView:
    """Return the pair of `link`, with its index if it matches `pair_filter`.

    `link` holds hash prefixes, or the tokens of uploads from `browser`. A single video is paired with the video of
    the same source whose score is nearest.
    """
    uploads = [upload for token in link if (upload := guest_uploads.find_guest_upload(workspace, token, browser))]
    if len(uploads) == 2:
        return build_guest_view(workspace, uploads, link)
    pair = [media.get_visible_video(workspace, role, hash_prefix) for hash_prefix in link]
    if len(pair) == 1:
        role.require(Role.OWNER, "see the library")
        pair.append(_find_nearest_video(workspace, pair[0]))
    view = build_library_view(workspace, role, pair, progress)
    if pair_filter is None:
        return view
    pairs = list_ordered_pairs(workspace, role, load_active_scorer(workspace), pair_filter)
    indices = np.flatnonzero((pairs == [video.id for video in pair]).all(axis=1))
    return replace(view, index=int(indices[0]), pair_count=len(pairs)) if len(indices) else view


def _find_nearest_video(workspace: Workspace, video: Video) -> Video:
    snapshot = load_score_snapshot(workspace, load_active_scorer(workspace)).set_index("id")
    if video.id not in snapshot.index or len(snapshot) < 2:
        return video
    target, candidates = snapshot.loc[[video.id]].iloc[0], snapshot.drop(video.id)
    is_other_source = candidates["group"] != target["group"]
    distances = (candidates["quality"] - target["quality"]).abs() + OTHER_SOURCE_PENALTY * is_other_source
    with workspace.sessions() as session:
        return session.get_one(Video, int(distances.idxmin()))


def load_uploaded_pair(
    workspace: Workspace, role: Role, files: list[Path], browser: str, progress: Progress, reference: Path | None = None
) -> PairView:
    """The owner's `files` are added to the library. A guest's are visible to `browser` only, and expire."""
    if reference:
        role.require(Role.OWNER, "measure against a reference")
    if role < Role.OWNER:
        _, playbacks = guest_uploads.register_guest_uploads(workspace, files, browser, progress)
        tokens = tuple(playback.url.removeprefix(f"{media.ROUTE}/") for playback in playbacks)
        return load_linked_pair(workspace, role, tokens, progress, browser=browser)
    result = add_videos(workspace, role, files, progress, copy=True)
    if result.failures:
        raise UserError(" ".join(failure.error for failure in result.failures))
    pair = [result.videos_by_path[file] for file in files]
    failures = []
    if reference:
        options = ReferenceOptions([reference])
        failures = add_videos_with_references(workspace, role, files, options, progress, copy=True).failures
    view = build_library_view(workspace, role, pair, progress, [file.name for file in files])
    return replace(view, warnings=[*(failure.error for failure in failures), *view.warnings])
