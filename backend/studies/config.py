"""The configuration of a study: its protocol, its limits, and the wording of its questions."""

import math
import re
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import urlsplit

from ..errors import UserError
from ..scoring.questions import OVERALL_QUESTION

MAX_QUESTIONS, MAX_TRIALS, MAX_VIDEOS, MAX_PRACTICE_VIDEOS = 3, 2000, 2000, 10
MAX_TEXT_LENGTH = 2000
TRIALS_PER_ROUND = 20  # scheduled together, with one attention check
PRACTICE_TRIAL_COUNT = 3
IMPAIRMENT_QUESTION = "impairment"

PROTOCOL_TITLES = {
    "ratings": "Five-point ratings (ACR)",
    "acr-hr": "Ratings with a hidden reference (ACR-HR)",
    "dcr": "Degradation ratings beside the reference (DCR)",
    "pairs": "Five-level pair votes",
}
REFERENCE_PROTOCOLS = ("acr-hr", "dcr")
ORDER_TITLES = {"balanced": "Balanced", "spread": "Spread over the score range"}
_QUALITY_ANSWERS: dict[str, float] = {"Bad": 1, "Poor": 2, "Fair": 3, "Good": 4, "Excellent": 5}
ANSWERS: dict[str, dict[str, float]] = {  # by protocol, in left-to-right order
    "ratings": _QUALITY_ANSWERS,
    "acr-hr": _QUALITY_ANSWERS,
    "dcr": {
        "Very annoying": 1,
        "Annoying": 2,
        "Slightly annoying": 3,
        "Perceptible but not annoying": 4,
        "Imperceptible": 5,
    },
    "pairs": {"A much better": 1, "A better": 0.75, "Same": 0.5, "B better": 0.25, "B much better": 0},
}
_STORED_KEYS = {  # field name to its key in the database
    "protocol": "protocol",
    "order": "order",
    "max_trials": "most_trials",
    "show_prompt": "show_prompt",
    "same_size": "same_size",
    "attention_checks": "checks",
    "instructions": "instructions",
    "whole_library": "whole_library",
    "watch_seconds": "watch_seconds",
    "completion_code": "completion_code",
    "completion_url": "completion_url",
}


@dataclass(frozen=True)
class StudyConfig:
    protocol: str = "ratings"
    order: str = "balanced"
    max_trials: int = 200  # per rater
    show_prompt: bool = False
    same_size: bool = True
    attention_checks: bool = False
    instructions: str = ""
    whole_library: bool = False  # the owner's Rate page, which has no fixed videos and no practice trials
    watch_seconds: float = 10  # playback required before an answer; a shorter clip must play to its end
    completion_code: str = ""
    completion_url: str = ""  # "{participant}" is replaced by the rater's name or participant id

    def __post_init__(self) -> None:
        for name, value, choices in (("protocol", self.protocol, PROTOCOL_TITLES), ("order", self.order, ORDER_TITLES)):
            if value not in choices:
                raise UserError(f"The {name} must be one of {', '.join(choices)}; got {value!r}.")
        if not 1 <= self.max_trials <= MAX_TRIALS:
            raise UserError(f"The number of trials per rater must be from 1 to {MAX_TRIALS}; got {self.max_trials}.")
        if not 0 <= self.watch_seconds < math.inf:
            raise UserError(f"The seconds to watch must be 0 or more; got {self.watch_seconds}.")
        if (length := max(map(len, (self.instructions, self.completion_code, self.completion_url)))) > MAX_TEXT_LENGTH:
            raise UserError(f"Instructions, codes and URLs are limited to {MAX_TEXT_LENGTH} characters; got {length}.")
        if self.completion_url and not _is_web_url(self.completion_url):
            raise UserError(f"The completion URL must start with https:// or http://; got {self.completion_url!r}.")

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Self:
        return cls(**{name: stored[key] for name, key in _STORED_KEYS.items() if key in stored})

    def to_stored(self) -> dict[str, Any]:
        return {key: getattr(self, name) for name, key in _STORED_KEYS.items()}

    @property
    def protocol_title(self) -> str:
        return PROTOCOL_TITLES[self.protocol]

    def count_attention_checks(self, trial_count: int) -> int:
        return math.ceil(trial_count / TRIALS_PER_ROUND) if self.attention_checks else 0


def _is_web_url(text: str) -> bool:
    try:
        url = urlsplit(text)
    except ValueError:
        return False
    return url.scheme in ("http", "https") and bool(url.hostname)


def is_about_prompt(question: str) -> bool:
    return bool(re.search(r"\bprompts?\b", question, re.IGNORECASE))


def get_stored_question_name(question: str, protocol: str) -> str:
    """Return the question that the answers are stored under. DCR's scale must not be pooled with quality ratings."""
    if protocol != "dcr" or question.endswith(("?", IMPAIRMENT_QUESTION)):
        return question
    return IMPAIRMENT_QUESTION if question == OVERALL_QUESTION else f"{question} {IMPAIRMENT_QUESTION}"


def format_question(question: str, protocol: str) -> str:
    """Return the text that raters see for the stored `question`."""
    if question.endswith("?"):
        return question
    if protocol == "dcr":
        return f"Compared with the reference, how annoying is the {question}?"
    if question == OVERALL_QUESTION:
        return "Which looks better?" if protocol == "pairs" else "How good does it look?"
    return f"Which has the better {question}?" if protocol == "pairs" else f"How good is its {question}?"
