"""Finding the question that a table answers. Labels on different scales never share a question."""

from sqlalchemy.orm import Session

from ...db import imports
from ...db.tables import Question
from ..errors import Hint, UserError
from ..label_formats.table import LabelTable, TableOptions
from ..scoring.questions import OVERALL_QUESTION, get_or_create_question, get_question_scale
from ..stats.scale import Scale

SCALE_CONFLICT_HINT = Hint(
    cli="If they are on that scale, pass it with --scale; otherwise name another --question.",
    web="If they are on that scale, type it under Scale; otherwise type another Question.",
    python="If they are on that scale, pass it as scale=; otherwise pass another question=.",
)


def resolve_question_name(session: Session, table: LabelTable, options: TableOptions) -> str:
    """Return the name of the table's question, or of its model. Raise UserError if that question has another scale."""
    if table.kind == "scores":
        return str(table.question)
    scale_suffix = "" if table.scale == Scale() else f" ({table.scale})"
    name = (options.question or "").strip() or table.question or (table.aspect or OVERALL_QUESTION) + scale_suffix
    fixed_scale = _get_fixed_scale(session, name)
    if table.kind == "votes" or fixed_scale in (None, table.scale):
        return name
    if table.is_export:  # another workspace uses the name for another scale
        return f"{name} ({table.scale})"
    message = f"The question {name} has the scale {fixed_scale}, but these labels have the scale {table.scale}."
    raise UserError(message, hint=SCALE_CONFLICT_HINT)


def _get_fixed_scale(session: Session, name: str) -> Scale | None:
    """Return None if nothing depends on the question's scale, as after its only import was undone."""
    if name == OVERALL_QUESTION:
        return Scale()
    question = imports.find_question(session, name)
    return get_question_scale(question) if question and imports.is_question_in_use(session, question.id) else None


def create_question(session: Session, name: str, table: LabelTable) -> Question:
    """Return the question for a `name` from `resolve_question_name`, creating it if necessary."""
    get_or_create_question(session, OVERALL_QUESTION, Scale())
    question = imports.find_question(session, name)
    if question and get_question_scale(question) != table.scale and _get_fixed_scale(session, name) is None:
        # A trained head may still refer to the unused question and its scale, so it is renamed and not modified.
        question.name = f"{name} ({get_question_scale(question)}, #{question.id})"
        session.flush()
    return get_or_create_question(session, name, table.scale)
