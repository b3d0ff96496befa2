"""Extracting the library's features and storing its scores. Each change to the library ends with a refresh."""

import logging
from collections.abc import Iterator, Sequence
from itertools import batched

from ...db import scores, videos
from ...db.tables import Video
from ..extraction.pipeline import extract_features
from ..extraction.tasks import ExtractedVideo, ExtractionResult, FileFailure, create_file_request
from ..perception.video_features import VideoFeatures
from ..raw_formats import restore_raw_format
from ..workspace.jobs import Progress
from ..workspace.workspace import Workspace
from .matrix_store import SHARD_SIZE, MatrixStore, VideoColumns
from .registry import (
    find_question_reference,
    get_active_reference,
    get_uncalibrated_reference,
    list_calibrated_questions,
    register_scorer,
)
from .scorer import Scorer, Scores

INSERT_BATCH_SIZE = 8192  # rows per transaction, so that raters' writes never wait long

logger = logging.getLogger(__name__)


def extract_library_features(
    workspace: Workspace, library_videos: Sequence[Video], progress: Progress, stage: str = "Scoring"
) -> Iterator[ExtractionResult]:
    """Yield one result per video, in order. A file is read only if its features are not cached."""
    root, sampling = workspace.persistent_directory, workspace.profile.sampling
    requests = [
        create_file_request(restore_raw_format(root / video.path, video.info), sampling, video.hash)
        for video in library_videos
    ]
    return extract_features(workspace, requests, progress, stage)


def iterate_features_by_id(
    workspace: Workspace, library_videos: Sequence[Video]
) -> Iterator[tuple[int, VideoFeatures]]:
    """Yield the id and the features of each readable video."""
    for video, result in zip(
        library_videos, extract_library_features(workspace, library_videos, Progress()), strict=True
    ):
        if isinstance(result, ExtractedVideo):
            yield video.id, result.features
        else:
            logger.info("Skipping video %d: %s", video.id, result.error)


def get_library_revision(workspace: Workspace) -> str:
    with workspace.sessions() as session:
        return videos.get_library_revision(session)


def extract_missing_features(workspace: Workspace, progress: Progress) -> list[FileFailure]:
    """Extract the features that library videos lack, as after a change of profile. Return the failures."""
    cache, scorer = workspace.feature_cache, get_active_reference(workspace).load()
    with workspace.sessions() as session:
        unscored = scores.list_unscored_hashes(session, scorer.id)
        missing_ids = [video_id for video_hash, video_id in unscored.items() if video_hash not in cache]
        missing = videos.get_videos_by_id(session, missing_ids).values()
    present = [video for video in missing if not (video.removed or video.replaced)]
    failures = []
    results = extract_library_features(workspace, present, progress, "Analysing the library")
    for completed_count, result in enumerate(results, start=1):
        if isinstance(result, FileFailure):
            failures.append(result)
        if completed_count % SHARD_SIZE == 0:  # a large library takes hours, and its pages fill up meanwhile
            store_scores(workspace, scorer)
    return failures


def refresh_stored_scores(workspace: Workspace) -> None:
    """Store the missing scores of every scorer that a read can select."""
    active = get_active_reference(workspace)
    by_question = (find_question_reference(workspace, question) for question in list_calibrated_questions(workspace))
    for reference in dict.fromkeys([active, get_uncalibrated_reference(workspace), *filter(None, by_question)]):
        store_scores(workspace, reference.load())


def store_scores(workspace: Workspace, scorer: Scorer) -> None:
    """Store the score of each video that has cached features and no score from `scorer` yet."""
    with workspace.sessions() as session:
        unscored = scores.list_unscored_hashes(session, scorer.id)
    store = MatrixStore(workspace.matrix_directory, workspace.feature_cache, scorer)
    rows = (row for batch in store.score_videos(unscored) for row in _build_score_rows(*batch, unscored))
    for index, chunk in enumerate(batched(rows, INSERT_BATCH_SIZE)):
        if index == 0:
            register_scorer(workspace, scorer)
        with workspace.write_transaction() as session:
            scores.insert_scores(session, scorer.id, chunk)
    if unscored:
        _pack_new_videos(workspace, store)


def _pack_new_videos(workspace: Workspace, store: MatrixStore) -> None:
    """Videos that are added a few at a time never fill a batch, and would slow the next re-ranking."""
    with workspace.sessions() as session:
        if not store.can_add_shard(videos.count_videos(session, demo_only=False)):
            return
        hashes = scores.list_video_hashes(session)
    store.add_missing_rows(hashes)


def _build_score_rows(columns: VideoColumns, result: Scores, video_ids: dict[str, int]) -> Iterator[scores.ScoreRow]:
    tensors = (result.quality, result.deviation, result.mos_deviation, result.unfamiliar, *result.causes.T)
    ids = [video_ids[video_hash] for video_hash in columns.hashes]
    return zip(ids, columns.motion, columns.faults, *(tensor.tolist() for tensor in tensors), strict=True)
