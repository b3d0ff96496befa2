"""Each rater's progress, and the decision to accept or reject their work."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ...db.studies import TrialRow
from ...db.tables import Rater, Study
from .raters import get_personal_path, has_failed_checks
from .trial_pool import TrialPool

MAX_SKIPPED_FRACTION = 0.5


@dataclass(frozen=True)
class RaterReview:
    id: int
    name: str
    personal_path: str | None  # None while the study's link is revoked
    answered_count: int
    skipped_count: int
    stalled_count: int
    check_count: int
    failed_check_count: int
    excluded: bool
    decision: str  # "accept", "reject" or "incomplete"
    reasons: list[str]

    def to_dict(self) -> dict[str, Any]:
        """Return the row of the accept/reject list. It omits the personal link, which is a credential."""
        return {
            "rater": self.name,
            "decision": self.decision,
            "reasons": " ".join(self.reasons),
            "excluded": self.excluded,
            "answered": self.answered_count,
            "skipped": self.skipped_count,
            "stalled": self.stalled_count,
            "checks": self.check_count,
            "failed_checks": self.failed_check_count,
        }


def review_rater(
    study: Study,
    rater: Rater,
    trials: Sequence[TrialRow],
    pool: TrialPool,
    target_count: int,
    answer_reasons: Sequence[str],
) -> RaterReview:
    """Review `rater` by their `trials` and by `answer_reasons`, the objections to the values that they gave.

    The owner's own decision takes precedence. A stall is never a reason, because it is not the rater's fault.
    """
    current = [trial for trial in trials if trial.kind == "trial" and pool.is_current(trial)]
    outcomes = Counter(trial.outcome for trial in current)
    check_outcomes = Counter(trial.outcome for trial in trials if trial.kind == "check")
    finished_count = outcomes["answered"] + outcomes["flagged"]
    check_count = check_outcomes["answered"] + check_outcomes["failed"]
    reasons = list(answer_reasons)
    if has_failed_checks(trials):
        reasons.insert(0, f"Failed {check_outcomes['failed']} of {check_count} attention checks.")
    elif check_outcomes["flagged"] > check_count:
        reasons.insert(0, f"Skipped {check_outcomes['flagged']} of {check_outcomes.total()} attention checks.")
    if outcomes["flagged"] > MAX_SKIPPED_FRACTION * target_count:
        reasons.append(f"Skipped {outcomes['flagged']} of {target_count} trials as faulty.")
    if rater.reviewed:
        decision = "reject" if rater.excluded else "accept"
        reasons.insert(0, f"{'Left out' if rater.excluded else 'Put back'} by the owner.")
    else:
        decision = "reject" if reasons else "accept"
    has_pending_trials = any(trial.outcome is None and pool.is_current(trial) for trial in trials)
    if decision == "accept" and (finished_count < target_count or has_pending_trials):
        decision = "incomplete"
    return RaterReview(
        id=rater.id,
        name=rater.name,
        personal_path=get_personal_path(study, rater) if study.link else None,
        answered_count=outcomes["answered"],
        skipped_count=outcomes["flagged"],
        stalled_count=sum(trial.stalled for trial in current),
        check_count=check_count,
        failed_check_count=check_outcomes["failed"],
        excluded=rater.excluded,
        decision=decision,
        reasons=reasons,
    )
