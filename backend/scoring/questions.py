"""Looking up and creating questions. A question has one scale, so labels on two scales never share one."""

__lazy_modules__ = ["clipjury.db", "clipjury.db.rows", "clipjury.db.tables", "sqlalchemy.orm"]

from collections import Counter
from typing import TYPE_CHECKING

from sqlalchemy.orm import Session

from ...db import labels
from ...db.rows import get_or_create
from ...db.tables import Question
from ..stats.scale import Scale

if TYPE_CHECKING:
    from .scorer import Scorer

OVERALL_QUESTION = "overall quality"


def get_question_scale(question: Question) -> Scale:
    return Scale(question.low, question.high, question.higher_is_better)


def get_or_create_question(session: Session, name: str, scale: Scale) -> Question:
    return get_or_create(
        session, Question, {"name": name}, low=scale.low, high=scale.high, higher_is_better=scale.higher_is_better
    )


def count_labels_by_question(session: Session) -> dict[Question, int]:
    """Return the number of labels that have a video, for each question that has any, the largest first."""
    counts = {question: labels.count_labels(session, question.id) for question in labels.list_questions(session)}
    return {question: count for question, count in Counter(counts).most_common() if count}


def select_main_question(session: Session, scorer: "Scorer") -> Question | None:
    """Return the labelled question that `scorer` answers, or else the one with the most labels."""
    return max(
        count_labels_by_question(session),
        key=lambda question: question.name.startswith(scorer.question or OVERALL_QUESTION),
        default=None,
    )
