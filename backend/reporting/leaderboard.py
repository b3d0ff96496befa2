"""The library's systems, ranked for one question by the model, by people and by other metrics."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ...db import reference_scores
from ...db.tables import Question
from ..errors import UserError
from ..library import human_scores
from ..library.file_refresh import exclude_changed_files, refresh_files
from ..library.file_snapshot import check_same_scenes, expand_tags, load_file_snapshot
from ..library.metric_scores import load_metric_scores
from ..scoring.questions import OVERALL_QUESTION, count_labels_by_question, get_question_scale, select_main_question
from ..scoring.registry import find_question_scorer, load_active_scorer, select_scorer
from ..scoring.score_details import load_score_details
from ..scoring.score_snapshot import select_user_rows_or_demo
from ..scoring.score_store import get_library_revision, store_scores
from ..scoring.scorer import Scorer
from ..workspace.jobs import Progress
from ..workspace.roles import Role
from ..workspace.workspace import Workspace
from . import file_selection, label_measures
from .agreement import MetricAgreement, compute_agreement
from .model_measure import build_model_measure
from .options import LeaderboardOptions
from .ranking_table import Measure, RankingTable, build_ranking_table
from .targets import TagTrend, TargetTable, build_tag_trend, build_target_table

MISSING_TAGS_NOTE = (
    "A leaderboard needs two systems that share a source. Tag the videos: add them with a name pattern such as "
    "{system}_{source} or {system}/{source}, or import a table with the columns file, system and source."
)
DEMO_NOTE = "This is the demo. Your own systems replace it once you add videos."
HUMAN_MEASURES = ("ratings", "votes")


@dataclass(frozen=True)
class Leaderboard:
    """The field names are JSON keys. Published leaderboards of earlier releases lack the fields that have defaults."""

    question: str
    questions: list[str]  # all questions that have a leaderboard
    scorer: str | None
    version: str | None
    boards: list[RankingTable]
    notes: list[str]
    targets: list[TargetTable] = field(default_factory=list)
    trends: list[TagTrend] = field(default_factory=list)
    agreement: list[MetricAgreement] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)  # the names of the tags that the files have
    systems: list[str] = field(default_factory=list)  # those that can be the baseline
    demo: bool = False
    file_notes: list[str] = field(default_factory=list)  # the `notes` about files that changed on disk
    changed_files: int = 0  # left out, because they were overwritten and have not been scored again

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class _Evidence:
    """Everything that is known about the videos for one question, apart from the model's scores."""

    question: Question | None
    qualities: dict[int, float]  # mean ratings by video id, on the 1–5 scale
    votes: pd.DataFrame  # only blind ones: a vote cast beside the model's verdict is no check on the model
    metric_scores: pd.DataFrame


def build_leaderboard(
    workspace: Workspace,
    role: Role,
    question: str | None = None,
    options: LeaderboardOptions | None = None,
    progress: Progress | None = None,
) -> Leaderboard:
    """Rank the systems for `question`, by default the one that the active scorer answers.

    With `progress`, files that were overwritten are scored again first. Without it, they are left out with a note.
    """
    role.require(Role.OWNER, "see the leaderboard")
    options = options or LeaderboardOptions()
    notes = refresh_files(workspace, role, progress) if progress else []
    questions = _list_questions(workspace)
    if options.scorer:
        versioned_scorer = select_scorer(workspace, question, options.scorer)
        store_scores(workspace, versioned_scorer)  # only the versions that are in use have stored scores
        question = versioned_scorer.question or OVERALL_QUESTION
    elif (question := question or next(iter(questions))) not in questions:
        raise UserError(f"There is no question {question}. Choose one of: {'; '.join(questions)}.")
    scorer = versioned_scorer if options.scorer else find_question_scorer(workspace, question)
    all_files = load_scored_files(workspace, scorer or load_active_scorer(workspace))
    files, changed_notes = exclude_changed_files(all_files)
    leaderboard = Leaderboard(
        question=question,
        questions=list(questions),
        scorer=scorer.description if scorer else None,
        version=scorer.id if scorer else None,
        boards=[],
        notes=[*notes, *changed_notes],
        tags=list(expand_tags(files).dropna(axis="columns", how="all").columns),
        demo=bool(all_files["demo"].any()),
        file_notes=[*notes, *changed_notes],
        changed_files=len(all_files) - len(files),
    )
    files = file_selection.filter_by_tags(files, options.where)
    if options.rank_by:
        files = file_selection.relabel_systems(files, options.rank_by)
    leaderboard.systems.extend(sorted(files["system"].dropna().unique()))
    if len(files):
        evidence = _load_evidence(workspace, questions.get(question))
        _add_results(leaderboard, files, scorer, evidence, options, check_same_scenes(workspace, files))
    leaderboard.notes.extend(_describe_gaps(leaderboard, files))
    return leaderboard


def load_scored_files(workspace: Workspace, scorer: Scorer) -> pd.DataFrame:
    """Return the file snapshot with motion, faults, causes and held-out predictions.

    The demo is left out unless there is nothing else, and so are references that belong to no system.
    """

    def load() -> pd.DataFrame:
        files = select_user_rows_or_demo(load_file_snapshot(workspace, scorer))
        with workspace.sessions() as session:
            reference_ids = {row.reference_video_id for row in reference_scores.get_references(session).values()}
        files = files[files["system"].notna() | ~files["id"].isin(reference_ids)]
        files = files.join(load_score_details(workspace, scorer), on="id")
        return files.assign(has_fault=files["faults"].astype(bool))

    return workspace.cache.get(("scored files", scorer.id), get_library_revision(workspace), load)


def _list_questions(workspace: Workspace) -> dict[str, Question | None]:
    """Return the questions by name, the default first. One that has no labels maps to None."""
    scorer = load_active_scorer(workspace)
    with workspace.sessions() as session:
        labelled = {question.name: question for question in count_labels_by_question(session)}
        main_question = select_main_question(session, scorer)
    scorer_question = scorer.question or OVERALL_QUESTION
    names = [main_question.name if main_question else scorer_question, *labelled, scorer_question]
    return {name: labelled.get(name) for name in names}


def _load_evidence(workspace: Workspace, question: Question | None) -> _Evidence:
    with workspace.sessions() as session:
        qualities, votes = human_scores.load_human_scores(session, question)
        return _Evidence(question, qualities, votes[~votes["sighted"]], load_metric_scores(session))


def _build_measures(files: pd.DataFrame, scorer: Scorer | None, evidence: _Evidence) -> list[Measure]:
    voted_ids = np.unique(evidence.votes[["item", "other"]]).tolist()
    human_values = dict.fromkeys(voted_ids, np.nan) | evidence.qualities
    measures = [build_model_measure(files, scorer, human_values)] if scorer else []
    if evidence.question and evidence.qualities:
        scale = get_question_scale(evidence.question)
        measures.append(label_measures.build_rating_measure(files, evidence.qualities, scale))
    if len(evidence.votes) and (vote_measure := label_measures.build_vote_measure(files, evidence.votes)):
        measures.append(vote_measure)
    return [*measures, *label_measures.build_metric_measures(files, evidence.metric_scores)]


def _add_results(
    leaderboard: Leaderboard,
    files: pd.DataFrame,
    scorer: Scorer | None,
    evidence: _Evidence,
    options: LeaderboardOptions,
    compares_encodes: bool,
) -> None:
    if options.baseline and options.baseline not in leaderboard.systems:
        raise UserError(f"There is no system {options.baseline}. Choose one of: {', '.join(leaderboard.systems)}.")
    has_ladders = compares_encodes and files.dropna(subset="source").duplicated(["source", "system"]).any()
    if has_ladders or options.target is not None:
        files = files.assign(setting=file_selection.describe_settings(files))
    measures = _build_measures(files, scorer, evidence)
    metrics = [measure for measure in measures if measure.by not in HUMAN_MEASURES]
    leaderboard.agreement.extend(compute_agreement(metrics, evidence.qualities, evidence.votes))
    if options.metric and options.metric not in (names := [measure.by for measure in measures]):
        raise UserError(f"There is no metric {options.metric}. Choose one of: {', '.join(names)}.")
    for group, group_files in file_selection.split_by_tag(files, options.group_by):
        for measure in measures:
            if options.metric not in (None, measure.by):
                continue
            measure = replace(measure, files=measure.files.loc[group_files.index])
            if table := build_ranking_table(measure, compares_encodes, options.baseline):
                leaderboard.boards.append(replace(table, group=group))
            if options.target is not None and (targets := build_target_table(measure, options.target, group)):
                leaderboard.targets.append(targets)
            if options.plot_by and (trend := build_tag_trend(measure, options.plot_by, group)):
                leaderboard.trends.append(trend)
    if options.target is not None and not leaderboard.targets:
        raise UserError(
            f"No score covers the target {options.target:g}. It must be on the model's scale or within a metric's "
            "range, and the videos need a source tag and a bitrate."
        )


def _describe_gaps(leaderboard: Leaderboard, files: pd.DataFrame) -> list[str]:
    notes = [DEMO_NOTE] if leaderboard.demo else []
    if not leaderboard.scorer:
        notes.append(f"The model hasn't learned {leaderboard.question} yet. Retrain on it to see its ranking too.")
    if not (leaderboard.boards or leaderboard.targets or leaderboard.trends):
        notes.append(MISSING_TAGS_NOTE)
    elif leaderboard.boards and (count := len(files) - len(files.dropna(subset=["source", "system"]))):
        notes.append(f"{count} videos lack a source or a system, and are left out.")
    return notes


def build_all_leaderboards(
    workspace: Workspace, role: Role, options: LeaderboardOptions | None = None, progress: Progress | None = None
) -> list[Leaderboard]:
    """Return one leaderboard for each question, the default question first."""
    first = build_leaderboard(workspace, role, None, options, progress)
    # A target is on one question's scale, and a measure need not exist for every question.
    options = replace(options or LeaderboardOptions(), target=None, metric=None, scorer=None)
    questions = [question for question in first.questions if question != first.question]
    return [first, *(build_leaderboard(workspace, role, question, options) for question in questions)]
