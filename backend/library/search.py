"""The library as a table of files: searched, sorted and paged."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy.orm import Session

from ...db import file_search, labels, reference_scores, scores, video_files, videos
from ...db.tables import Score, Video, VideoFile
from ..causes import CAUSES
from ..errors import UserError
from ..scoring.registry import load_active_scorer
from ..scoring.results import ScoreInterval, convert_to_label_scale
from ..scoring.score_files import UNFAMILIAR_WARNING
from ..scoring.score_store import get_library_revision
from ..stats.scale import Scale
from ..stats.splits import Indices
from ..video.sample import VideoInfo
from ..workspace.roles import Role
from ..workspace.workspace import Workspace
from . import human_scores, media

PAGE_SIZE = 50
MAX_SEARCH_LENGTH = 200
MIN_CAUSE_POINTS = 0.2  # on the 1–5 scale
FILE_ID, VIDEO_ID = 0, 1  # the columns of an array of matches


@dataclass(frozen=True)
class LibraryQuery:
    search: str = ""  # words that must all occur in the name or the tags, and terms such as crf=28
    order: str = "score"  # or name, source, system or bitrate
    descending: bool = True
    page: int = 0
    removed: bool = False  # list the removed files instead of the active ones
    fault: str | None = None  # only files with a fault of this kind
    cause: str | None = None  # only files that lose at least MIN_CAUSE_POINTS to this cause


@dataclass(frozen=True)
class LibraryEntry:
    id: int  # of the file
    video_id: int
    rank: int  # by score, among all active files; 0 for a removed file
    name: str
    path: str  # where it was added from, or an upload's name
    hash: str
    thumbnail: str
    demo: bool
    removed: bool
    file_status: str | None  # "missing" or "changed"
    scored: ScoreInterval | None  # None until the active scorer has scored it
    source: str | None
    system: str | None
    prompt: str | None
    tags: dict[str, str]  # all of them, including the three above
    info: VideoInfo
    faults: list[str]  # the distinct kinds
    causes: dict[str, float]  # points lost, in the scale's units; only those that count for `LibraryQuery.cause`
    other_scores: dict[str, float]  # people's means by question, and other metrics

    def to_dict(self) -> dict[str, Any]:
        interval = {key: getattr(self.scored, key, None) for key in ("score", "low", "high")}
        identity = {"id": self.id, "file": self.path, "hash": self.hash, "status": self.file_status}
        details = {"kilobits": self.info.kilobits_per_second, "faults": self.faults, "causes": self.causes}
        return identity | interval | details | {"tags": self.tags}


@dataclass(frozen=True)
class LibraryListing:
    entries: list[LibraryEntry]
    other_columns: list[str]
    tag_names: list[str]  # of the tags other than source, system and prompt
    query: LibraryQuery
    page: int
    page_count: int
    match_count: int
    removed_count: int
    scale: Scale
    scorer: str
    advice: list[str]

    def to_frame(self) -> pd.DataFrame:
        """Return one row for each entry, with one column for each tag."""
        rows = [entry.to_dict() for entry in self.entries]
        tags = pd.DataFrame([row.pop("tags") for row in rows])
        return pd.DataFrame(rows).join(tags, rsuffix="_tag")


def split_search(search: str) -> list[str]:
    if len(search) > MAX_SEARCH_LENGTH:
        raise UserError(f"The search has {len(search)} characters; the limit is {MAX_SEARCH_LENGTH}.")
    return search.split()


def find_matching_ids(workspace: Workspace, scorer_id: str, query: LibraryQuery) -> Indices:
    """Return the video id of each matching file, in the query's order."""
    return _find_matches(workspace, scorer_id, query)[:, VIDEO_ID]


def _find_matches(workspace: Workspace, scorer_id: str, query: LibraryQuery) -> Indices:
    if query.order not in file_search.SORT_COLUMNS:
        raise UserError(f"Unknown sort order {query.order!r}: expected one of {', '.join(file_search.SORT_COLUMNS)}.")
    terms = split_search(query.search)
    if query.cause and query.cause not in CAUSES:
        raise UserError(f"Unknown cause {query.cause!r}: expected one of {', '.join(CAUSES)}.")
    min_losses = {query.cause: MIN_CAUSE_POINTS} if query.cause else {}

    def load_sorted_rows() -> Indices:
        with workspace.sessions() as session:
            rows = file_search.list_sorted_ids(
                session, scorer_id, query.order, query.descending, query.removed, query.fault, min_losses
            )
        return np.array(rows, np.int64).reshape(-1, 2)

    def load_matching_ids() -> Indices:
        with workspace.sessions() as session:
            return np.array(file_search.search_files(session, terms), np.int64)

    revision = get_library_revision(workspace)
    rows = workspace.cache.get(
        ("sorted files", scorer_id, replace(query, search="", page=0)), revision, load_sorted_rows
    )
    if not terms:
        return rows
    return rows[np.isin(rows[:, FILE_ID], workspace.cache.get("search", (revision, query.search), load_matching_ids))]


def list_library(
    workspace: Workspace,
    role: Role,
    query: LibraryQuery | None = None,
    page_size: int | None = PAGE_SIZE,
    file_ids: Sequence[int] | None = None,
) -> LibraryListing:
    """Return one page of files, or all if `page_size` is None. With `file_ids`, only those are listed and ranked."""
    role.require(Role.OWNER, "see the library")
    query, scorer = query or LibraryQuery(), load_active_scorer(workspace)
    matches, ranking = _find_matches(workspace, scorer.id, query), _find_matches(workspace, scorer.id, LibraryQuery())
    if file_ids is not None:
        matches, ranking = (rows[np.isin(rows[:, FILE_ID], file_ids)] for rows in (matches, ranking))
    page_size = page_size or len(matches) + 1
    page_count = max(-(-len(matches) // page_size), 1)
    page = min(max(query.page, 0), page_count - 1)
    file_ids, video_ids = matches[page * page_size : (page + 1) * page_size].T.tolist()
    indices = np.flatnonzero(np.isin(ranking[:, FILE_ID], file_ids))
    ranks = dict(zip(ranking[indices, FILE_ID].tolist(), (indices + 1).tolist(), strict=True))
    with workspace.sessions() as session:
        files, videos_by_id = (
            video_files.get_files_by_id(session, file_ids),
            videos.get_videos_by_id(session, video_ids),
        )
        scores_by_id, other_scores = (
            scores.get_scores(session, scorer.id, video_ids),
            _load_other_scores(session, video_ids),
        )
        tag_names, removed_count = workspace.cache.get(
            "library summary",
            videos.get_library_revision(session),
            lambda: (file_search.list_extra_tag_names(session), file_search.count_removed_files(session)),
        )

    def build_entry(file: VideoFile, video: Video, score: Score | None) -> LibraryEntry:
        return LibraryEntry(
            id=file.id,
            video_id=video.id,
            rank=ranks.get(file.id, 0),
            name=file.name,
            path=file.origin,
            hash=video.hash,
            thumbnail=f"{media.get_media_url(video)}/thumbnail",
            demo=file.demo,
            removed=file.removed,
            file_status=media.get_file_status(workspace, file, video),
            scored=convert_to_label_scale(file.name, score.quality, score.mos_deviation, scorer.scale)
            if score
            else None,
            source=file.source,
            system=file.system,
            prompt=file.prompt,
            tags=file.tags,
            info=VideoInfo(**video.info),
            faults=list(dict.fromkeys(fault["kind"] for fault in score.faults)) if score else [],
            causes=_select_causes(score, scorer.scale) if score else {},
            other_scores={name: values[video.id] for name, values in other_scores.items() if video.id in values},
        )

    entries = [
        build_entry(files[file_id], videos_by_id[video_id], scores_by_id.get(video_id))
        for file_id, video_id in zip(file_ids, video_ids, strict=True)
    ]
    is_unfamiliar = [scores_by_id[entry.video_id].unfamiliar for entry in entries if entry.scored and not entry.demo]
    return LibraryListing(
        entries=entries,
        other_columns=list(other_scores),
        tag_names=tag_names,
        query=query,
        page=page,
        page_count=page_count,
        match_count=len(matches),
        removed_count=removed_count,
        scale=scorer.scale,
        scorer=scorer.description,
        advice=[UNFAMILIAR_WARNING] if 2 * sum(is_unfamiliar) > len(is_unfamiliar) else [],
    )


def _select_causes(score: Score, scale: Scale) -> dict[str, float]:
    causes = sorted(score.causes.items(), key=lambda item: -item[1])
    return {name: points * abs(scale.unit) for name, points in causes if points >= MIN_CAUSE_POINTS}


def _load_other_scores(session: Session, video_ids: list[int]) -> dict[str, dict[int, float]]:
    """Return the values of each additional column, by video id."""
    columns: dict[str, dict[int, float]] = defaultdict(dict)
    for question in labels.list_questions(session):
        for video_id, opinion in human_scores.load_mean_opinions(session, question.id, video_ids).items():
            columns[f"People: {question.name}"][video_id] = opinion.value
    rows = [*labels.list_model_scores(session, video_ids), *reference_scores.list_metric_scores(session, video_ids)]
    for metric, _, video_id, value in rows:
        columns[metric][video_id] = value
    return columns
