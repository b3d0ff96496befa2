"""A study's progress and results."""

from collections import Counter, defaultdict
from dataclasses import asdict, dataclass, replace
from typing import Any

import pandas as pd
from sqlalchemy.orm import Session

from ...db import labels, studies, videos
from ...db.studies import TrialRow
from ...db.tables import Batch, Question, Study
from ..labels.analysis import Analysis, ItemResult, analyze_ratings, analyze_votes, build_item_results
from ..library import human_scores
from ..stats import mos, sample_size
from ..stats.sample_size import SampleSizeEstimate
from ..stats.scale import Scale
from ..workspace.roles import Role
from ..workspace.workspace import Workspace
from .admin import require_study
from .config import StudyConfig
from .names import build_display_names
from .review import RaterReview, review_rater
from .trial_pool import get_trial_pool
from .trial_view import get_study_path


@dataclass(frozen=True)
class StudyResults:
    """The statistics are by question, and omit excluded raters and removed videos."""

    id: int
    name: str
    config: StudyConfig
    link: str | None  # its path, relative to the app; None while it is revoked
    trials_per_rater: int
    coverage: list[int]  # the answer count of each trial in the pool
    raters: list[RaterReview]
    flagged_clips: dict[str, int]  # how many raters skipped each as faulty
    stalled_clips: dict[str, int]
    analyses: dict[str, Analysis]
    dmos: dict[str, list[ItemResult]]  # only for ACR-HR
    sample_sizes: dict[str, SampleSizeEstimate]  # only if two systems can be compared

    def list_score_tables(self) -> list[tuple[str, str, list[ItemResult]]]:
        """Return the question, the measure ("mos", "dmos" or "jod") and the videos' results of each table."""
        measure = {"pairs": "jod", "dcr": "dmos"}.get(self.config.protocol, "mos")
        tables = [(question, measure, analysis.items) for question, analysis in self.analyses.items()]
        return tables + [(question, "dmos", items) for question, items in self.dmos.items()]

    def to_dict(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "name": self.name,
            "protocol": self.config.protocol,
            "link": self.link,
            "trials_per_rater": self.trials_per_rater,
            "raters": [rater.to_dict() for rater in self.raters],
            "flagged_clips": self.flagged_clips,
            "stalled_clips": self.stalled_clips,
            "analyses": {question: analysis.to_dict() for question, analysis in self.analyses.items()},
            "dmos": {question: [asdict(item) for item in items] for question, items in self.dmos.items()},
            "sample_sizes": {question: estimate.to_dict() for question, estimate in self.sample_sizes.items()},
        }


def get_study_results(workspace: Workspace, role: Role, study_id: int) -> StudyResults:
    role.require(Role.OWNER, "see a study's results")
    with workspace.sessions() as session:
        study, name = require_study(session, study_id), session.get_one(Batch, study_id).name
        raters, trials = studies.list_raters(session, study_id), studies.list_trials(session, study_id)
        answers = _load_answers(session, study)
        video_ids = {video_id for trial in trials for video_id in trial.video_ids}
        video_ids.update(
            *(rows[side].tolist() for rows in answers.values() for side in ("item", "other") if side in rows)
        )
        study_videos = videos.get_videos_by_id(session, video_ids).values()
    config, pool = StudyConfig.from_stored(study.config), get_trial_pool(workspace, study)
    names, trials_per_rater = build_display_names(study_videos), min(len(pool.trials), config.max_trials)
    tags = pd.DataFrame([(video.source, video.system) for video in study_videos], list(names), ["source", "system"])
    analyses = {question: _analyze_answers(rows, names) for question, rows in answers.items()}
    estimates = {question: sample_size.estimate_sample_size(rows, tags) for question, rows in answers.items()}
    trials_by_rater, screening_reasons = defaultdict(list), defaultdict(list)
    for trial in trials:
        trials_by_rater[trial.rater_id].append(trial)
    for result in (result for analysis in analyses.values() for result in analysis.raters if result.reason):
        screening_reasons[result.rater].append(str(result.reason))
    excluded_ids = {rater.id for rater in raters if rater.excluded}
    current = [trial for trial in trials if trial.kind == "trial" and pool.is_current(trial)]
    answer_counts = Counter(
        trial.video_ids for trial in current if trial.outcome == "answered" and trial.rater_id not in excluded_ids
    )
    return StudyResults(
        id=study_id,
        name=name,
        config=config,
        link=get_study_path(study) if study.link else None,
        trials_per_rater=trials_per_rater,
        coverage=[answer_counts[trial] for trial in pool.trials],
        raters=[
            review_rater(study, rater, trials_by_rater[rater.id], pool, trials_per_rater, screening_reasons[rater.name])
            for rater in raters
        ],
        flagged_clips=_count_by_clip([trial for trial in current if trial.outcome == "flagged"], names),
        stalled_clips=_count_by_clip([trial for trial in current if trial.stalled], names),
        analyses=analyses,
        dmos={
            question: _compute_dmos(study, rows, names)
            for question, rows in answers.items()
            if config.protocol == "acr-hr"
        },
        sample_sizes={question: estimate for question, estimate in estimates.items() if estimate},
    )


def _load_answers(session: Session, study: Study) -> dict[str, pd.DataFrame]:
    """Return the ratings or votes of each question that has any. `item` and `other` are video ids."""
    answers = {}
    for question_id in study.question_ids:
        if StudyConfig.from_stored(study.config).protocol == "pairs":
            rows = human_scores.load_votes(session, question_id, batch_id=study.batch_id)
        else:
            ratings = labels.list_ratings(session, question_id, study.batch_id)
            rows = pd.DataFrame(ratings, columns=["item", "rater", "value"])
        if len(rows):
            answers[session.get_one(Question, question_id).name] = rows
    return answers


def _count_by_clip(trials: list[TrialRow], names: dict[int, str]) -> dict[str, int]:
    return dict(Counter(" and ".join(map(names.__getitem__, trial.video_ids)) for trial in trials).most_common())


def _name_and_sort_items(items: list[ItemResult], names: dict[int, str]) -> list[ItemResult]:
    items = sorted(items, key=lambda item: (item.group or 0, -item.score))
    return [replace(item, item=names[int(item.item)]) for item in items]


def _analyze_answers(rows: pd.DataFrame, names: dict[int, str]) -> Analysis:
    analysis = analyze_votes(rows) if "other" in rows else analyze_ratings(rows, Scale())
    return replace(analysis, items=_name_and_sort_items(analysis.items, names))


def _compute_dmos(study: Study, ratings: pd.DataFrame, names: dict[int, str]) -> list[ItemResult]:
    references = {int(video_id): reference_id for video_id, reference_id in study.reference_ids.items()}
    return _name_and_sort_items(build_item_results(mos.compute_dmos(ratings, references)), names)
