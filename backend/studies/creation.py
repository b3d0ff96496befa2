"""Planning and creating a study."""

import math
import secrets
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...db import studies, videos
from ...db.studies import VideoIds
from ...db.tables import Batch, Item, Study, Video
from ..errors import UserError
from ..library import media
from ..library.search import LibraryQuery, find_matching_ids
from ..scoring.questions import get_or_create_question, get_question_scale
from ..scoring.registry import load_active_scorer
from ..scoring.score_snapshot import select_user_rows_or_demo
from ..stats.scale import Scale
from ..workspace.jobs import Progress
from ..workspace.roles import Role
from ..workspace.workspace import Workspace
from .admin import StudySummary, generate_link_token, require_durable_storage, summarize_study
from .config import (
    MAX_PRACTICE_VIDEOS,
    MAX_QUESTIONS,
    MAX_VIDEOS,
    PRACTICE_TRIAL_COUNT,
    REFERENCE_PROTOCOLS,
    StudyConfig,
    get_stored_question_name,
    is_about_prompt,
)
from .names import get_qualified_name, normalize_name
from .references import find_reference_ids
from .trial_pool import build_pool, load_file_tags, load_library_videos

ANSWER_SECONDS, INTRODUCTION_SECONDS = 2.5, 45


@dataclass(frozen=True)
class VideoSelection:
    """Filters over the library. Demo videos are selected only if nothing else matches."""

    search: str = ""
    systems: Sequence[str] = ()
    sources: Sequence[str] = ()
    practice: Sequence[str] = ()  # library videos, each as `name`, `system/name` or hash; automatic if empty
    reference_system: str = ""  # the system whose video of each source is that source's reference


@dataclass(frozen=True)
class StudyPlan:
    questions: list[str]
    rated_videos: list[Video]
    displayed_videos: list[Video]  # also the practice clips and DCR's references
    reference_ids: dict[int, int]  # by video id
    practice_trials: list[VideoIds]
    pool_size: int
    trials_per_rater: int
    minutes_per_rater: int


@dataclass(frozen=True)
class FormChoices:
    systems: list[str]
    sources: list[str]
    video_names: list[str]  # of the newest MAX_VIDEOS videos; any other name can be typed


def list_form_choices(workspace: Workspace, role: Role) -> FormChoices:
    role.require(Role.OWNER, "plan a study")
    library = load_library_videos(workspace)
    with workspace.sessions() as session:
        newest_videos = videos.get_videos_by_id(session, library["id"].nlargest(MAX_VIDEOS).tolist()).values()
    systems, sources = (sorted(load_file_tags(workspace)[tag].dropna().unique()) for tag in ("system", "source"))
    return FormChoices(systems, sources, sorted(set(map(get_qualified_name, newest_videos))))


def plan_study(
    workspace: Workspace, role: Role, selection: VideoSelection, questions: Sequence[str], config: StudyConfig
) -> StudyPlan:
    """Validate a study, and return its videos and its length, without storing anything."""
    role.require(Role.OWNER, "plan a study")
    questions = _normalize_questions(questions, config.protocol)
    library = load_library_videos(workspace)
    table, practice_table = (
        _select_videos(workspace, library, selection),
        _select_practice(workspace, library, selection),
    )
    reference_ids: dict[int, int] = {}
    if config.protocol in REFERENCE_PROTOCOLS:
        referenced = pd.concat([table, practice_table]) if config.protocol == "dcr" else table
        reference_ids = find_reference_ids(workspace, referenced, selection.reference_system)
    if config.protocol == "acr-hr":
        table = library[library["id"].isin({*table["id"], *reference_ids.values()})]
    trials, practice_trials = (build_pool(rows, config.protocol).trials for rows in (table, practice_table))
    if not trials or (selection.practice and not practice_trials):
        subject = "practice clips" if trials else "selected videos"
        raise UserError(f"No two of the {subject} share a source, so they form no pair.")
    rated_ids, practice_ids = ({video_id for ids in group for video_id in ids} for group in (trials, practice_trials))
    with workspace.sessions() as session:
        displayed = videos.get_videos_by_id(session, {*rated_ids, *practice_ids, *reference_ids.values()})
    _require_prompts(questions, [displayed[video_id] for video_id in sorted(rated_ids | practice_ids)])
    rated_videos = [displayed[video_id] for video_id in sorted(rated_ids)]
    trial_count = min(len(trials), config.max_trials)
    view_count = trial_count + config.count_attention_checks(trial_count)
    view_count += len(practice_trials) or PRACTICE_TRIAL_COUNT
    watch_seconds = np.mean([min(video.info["seconds"], config.watch_seconds) for video in rated_videos])
    seconds = INTRODUCTION_SECONDS + view_count * (watch_seconds + ANSWER_SECONDS * len(questions))
    return StudyPlan(
        questions=questions,
        rated_videos=rated_videos,
        displayed_videos=list(displayed.values()),
        reference_ids=reference_ids,
        practice_trials=practice_trials,
        pool_size=len(trials),
        trials_per_rater=trial_count,
        minutes_per_rater=math.ceil(seconds / 60),
    )


def _normalize_questions(questions: Sequence[str], protocol: str) -> list[str]:
    names = {get_stored_question_name(normalize_name(text, "each question"), protocol): None for text in questions}
    if not 0 < len(names) <= MAX_QUESTIONS:
        raise UserError(f"A study needs 1 to {MAX_QUESTIONS} questions; got {len(names)}.")
    return list(names)


def _select_videos(workspace: Workspace, library: pd.DataFrame, selection: VideoSelection) -> pd.DataFrame:
    matching_ids = find_matching_ids(workspace, load_active_scorer(workspace).id, LibraryQuery(selection.search))
    all_files = load_file_tags(workspace)
    files = all_files[all_files["id"].isin(matching_ids)]
    for tag, values in (("system", selection.systems), ("source", selection.sources)):
        if unknown := sorted(set(values) - set(all_files[tag].unique())):
            raise UserError(f"No video has the {tag} {unknown[0]!r}.")
        files = files[files[tag].isin(values)] if values else files
    table = select_user_rows_or_demo(library[library["id"].isin(files["id"])])
    if not 0 < len(table) <= MAX_VIDEOS:
        raise UserError(f"The filters select {len(table)} videos, and a study needs 1 to {MAX_VIDEOS}.")
    return table


def _select_practice(workspace: Workspace, library: pd.DataFrame, selection: VideoSelection) -> pd.DataFrame:
    if len(selection.practice) > MAX_PRACTICE_VIDEOS:
        raise UserError(f"A study has at most {MAX_PRACTICE_VIDEOS} practice clips; got {len(selection.practice)}.")
    video_ids = []
    for name in selection.practice:
        with workspace.sessions() as session:
            candidates = studies.find_videos_by_name(session, name)
        if len(candidates) != 1:
            choices = ", ".join(f"{get_qualified_name(video)} ({video.hash[:12]})" for video in candidates[:5])
            problem = f"is ambiguous. Use system/name or the hash: {choices}" if candidates else "is not in the library"
            raise UserError(f"The practice clip {name!r} {problem}.")
        video_ids.append(candidates[0].id)
    return library[library["id"].isin(video_ids)]


def _require_prompts(questions: Sequence[str], study_videos: Sequence[Video]) -> None:
    question = next(filter(is_about_prompt, questions), None)
    if question and (missing := [video for video in study_videos if not (video.prompt or "").strip()]):
        raise UserError(
            f"The question {question!r} needs each video's prompt, but {len(missing)} have none, "
            f"such as {get_qualified_name(missing[0])}. Tag them, or import a table with the columns file and prompt."
        )


def create_study(
    workspace: Workspace,
    role: Role,
    name: str,
    selection: VideoSelection,
    questions: Sequence[str],
    config: StudyConfig,
    progress: Progress,
) -> StudySummary:
    """Store a new study with an open link. Its clips are prepared first, so that no rater waits for a transcode."""
    role.require(Role.OWNER, "start a study")
    require_durable_storage(workspace)
    name = normalize_name(name, "a name for the study")
    plan = plan_study(workspace, role, selection, questions, config)
    for video in progress.track("Preparing the clips", plan.displayed_videos, len(plan.displayed_videos)):
        media.get_anonymized_file(workspace, video)
        media.get_frame_times_file(workspace, video)
    with workspace.write_transaction() as session:
        stored_questions = [get_or_create_question(session, question, Scale()) for question in plan.questions]
        for question in stored_questions:
            if config.protocol != "pairs" and (scale := get_question_scale(question)) != Scale():
                raise UserError(f"The question {question.name!r} has the scale {scale}, not 1–5. Use another name.")
        session.add(batch := Batch(kind="study", name=name, key=f"study {secrets.token_hex(8)}"))
        session.flush()
        session.add_all(Item(batch_id=batch.id, name=video.hash, video_id=video.id) for video in plan.rated_videos)
        study = Study(
            batch_id=batch.id,
            link=generate_link_token(),
            config=config.to_stored(),
            question_ids=[question.id for question in stored_questions],
            reference_ids={str(video_id): reference_id for video_id, reference_id in plan.reference_ids.items()},
            practice_trials=[list(video_ids) for video_ids in plan.practice_trials],
        )
        session.add(study)
        return summarize_study(session, study)
