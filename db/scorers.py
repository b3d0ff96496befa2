"""Queries about scorers, and which one is active."""

from collections.abc import Iterable, Sequence

from sqlalchemy import delete, or_, select, update
from sqlalchemy.orm import Session

from .rows import select_values
from .tables import ActiveScorer, ScorerRecord


def get_active_scorer(session: Session, fingerprint: str) -> ScorerRecord | None:
    return session.scalar(select(ScorerRecord).join(ActiveScorer).where(ActiveScorer.profile == fingerprint))


def has_active_scorer(session: Session, profile_name: str) -> bool:
    """Return whether a scorer is active for that profile, with any release's fingerprint."""
    query = select(ScorerRecord.id).join(ActiveScorer).where(ScorerRecord.profile_name == profile_name)
    return session.scalar(query) is not None


def list_active_ids(session: Session) -> Sequence[str]:
    return session.scalars(select(ActiveScorer.scorer_id)).all()


def set_active_scorer(session: Session, fingerprint: str, scorer_id: str | None) -> None:
    session.execute(delete(ActiveScorer).filter_by(profile=fingerprint))
    if scorer_id:
        session.add(ActiveScorer(profile=fingerprint, scorer_id=scorer_id))


def list_scorers(session: Session, fingerprint: str) -> Sequence[ScorerRecord]:
    """Return the newest first."""
    query = select(ScorerRecord).filter_by(profile=fingerprint).order_by(ScorerRecord.created.desc())
    return session.scalars(query).all()


def list_outdated_scorers(
    session: Session, profile_name: str, built_in_digest: str, *, include_unnamed: bool
) -> Sequence[ScorerRecord]:
    """Return the profile's scorers that have another `built_in_digest`, oldest first."""
    has_name = ScorerRecord.profile_name == profile_name
    query = select(ScorerRecord).where(
        or_(has_name, ScorerRecord.profile_name.is_(None)) if include_unnamed else has_name,
        ScorerRecord.built_in_digest.is_distinct_from(built_in_digest),
    )
    return session.scalars(query.order_by(ScorerRecord.created)).all()


def mark_reconciled(session: Session, records: Iterable[ScorerRecord], profile_name: str, built_in_digest: str) -> None:
    """Record that an upgrade has handled `records`, and deactivate them."""
    ids = select_values(record.id for record in records)
    values = {"profile_name": profile_name, "built_in_digest": built_in_digest}
    session.execute(update(ScorerRecord).where(ScorerRecord.id.in_(ids)).values(values))
    session.execute(delete(ActiveScorer).where(ActiveScorer.scorer_id.in_(ids)))
