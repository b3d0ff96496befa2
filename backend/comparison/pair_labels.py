"""The labels and other metrics' scores of one pair, and the owner's vote on it."""

from collections import defaultdict
from dataclasses import dataclass

from sqlalchemy.orm import Session

from ...db import batches, labels, reference_scores
from ...db.rows import get_or_create
from ...db.tables import Batch, Item, Question, Rater, Vote
from ..errors import UserError
from ..library import human_scores, media
from ..scoring.questions import get_or_create_question
from ..stats.scale import Scale
from ..studies.config import ANSWERS
from ..workspace.roles import Role
from ..workspace.workspace import Workspace

TIE = 0.5  # A preference is the probability that A is better.


@dataclass(frozen=True)
class QuestionSummary:
    """People's labels of a pair for one question."""

    question: str
    mean_opinions: tuple[human_scores.MeanOpinion | None, ...]  # of A and B
    preferences: list[float]  # one per vote
    sighted_preferences: list[float]  # the owner's votes from the Compare page, which are not blind

    @property
    def vote_counts(self) -> tuple[int, int]:
        """The votes for A and for B."""
        return sum(value > TIE for value in self.preferences), sum(value < TIE for value in self.preferences)

    @property
    def tie_count(self) -> int:
        return self.preferences.count(TIE)


@dataclass(frozen=True)
class PairLabels:
    questions: list[QuestionSummary]
    metric_scores: dict[str, tuple[float | None, ...]]  # of A and B, by the name of the metric

    def get_owner_vote(self, question: str) -> float | None:
        summaries = (summary for summary in self.questions if summary.question == question)
        return next((value for summary in summaries for value in summary.sighted_preferences), None)


def load_pair_labels(session: Session, a_id: int, b_id: int) -> PairLabels:
    summaries = [_summarize_question(session, question, a_id, b_id) for question in labels.list_questions(session)]
    scores_by_metric: dict[str, dict[int, float]] = defaultdict(dict)
    for metric, _, video_id, value in labels.list_model_scores(session, (a_id, b_id)):
        scores_by_metric[metric][video_id] = value
    for metric, _, video_id, value in reference_scores.list_metric_scores(session, (a_id, b_id)):
        scores_by_metric[metric.upper()][video_id] = value
    return PairLabels(
        [summary for summary in summaries if summary.preferences or any(summary.mean_opinions)],
        {metric: (scores.get(a_id), scores.get(b_id)) for metric, scores in scores_by_metric.items()},
    )


def _summarize_question(session: Session, question: Question, a_id: int, b_id: int) -> QuestionSummary:
    mean_opinions = human_scores.load_mean_opinions(session, question.id, (a_id, b_id))
    preferences, sighted_preferences = [], []
    for vote in labels.list_votes(session, question.id, (a_id, b_id)):
        first_id, second_id, value = vote[:3]
        if {first_id, second_id} == {a_id, b_id}:
            preferences.append(value if first_id == a_id else 1 - value)
            if vote.sighted:
                sighted_preferences.append(preferences[-1])
    means = (mean_opinions.get(a_id), mean_opinions.get(b_id))
    return QuestionSummary(question.name, means, preferences, sighted_preferences)


def record_vote(workspace: Workspace, role: Role, link: tuple[str, str], question: str, preference: float) -> None:
    """Store the owner's vote as not blind. It replaces the owner's previous vote on the same pair and question."""
    role.require(Role.OWNER, "vote here")
    pair = [media.get_visible_video(workspace, role, hash_prefix) for hash_prefix in link]
    if preference not in ANSWERS["pairs"].values():
        raise UserError(f"Invalid preference {preference}: expected one of {sorted(ANSWERS['pairs'].values())}.")
    if pair[0].id == pair[1].id:
        raise UserError("A vote needs two different videos.")
    if pair[0].id > pair[1].id:
        pair, preference = pair[::-1], 1 - preference
    with workspace.write_transaction() as session:
        batch = get_or_create(session, Batch, {"key": "compare-page"}, kind="study", name="Compare page")
        a_item, b_item = (
            get_or_create(session, Item, {"batch_id": batch.id, "name": video.hash}, video_id=video.id)
            for video in pair
        )
        batches.upsert_label(
            session,
            Vote,
            question_id=get_or_create_question(session, question, Scale()).id,
            rater_id=get_or_create(session, Rater, {"batch_id": batch.id, "name": "owner"}).id,
            a_item_id=a_item.id,
            b_item_id=b_item.id,
            value=preference,
            sighted=True,
        )
