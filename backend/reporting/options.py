"""What a user can ask of a leaderboard or a report."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self, TypedDict

from ..errors import UserError
from ..library.name_patterns import parse_tag_assignments


class LeaderboardArguments(TypedDict, total=False):
    """The fields of `LeaderboardOptions`, as keyword arguments."""

    baseline: str | None
    target: float | None
    metric: str | None
    where: dict[str, str]
    group_by: str | None
    rank_by: str | None
    plot_by: str | None
    scorer: str | None


@dataclass(frozen=True)
class LeaderboardOptions:
    baseline: str | None = None  # the system that differences and BD-rates are relative to
    target: float | None = None  # a score for which to find each system's setting and bitrate
    metric: str | None = None  # keep only this measure: model, ratings, votes or a metric's name
    where: dict[str, str] = field(default_factory=dict)  # keep only the files with these tags
    group_by: str | None = None  # one ranking for each value of this tag
    rank_by: str | None = None  # rank the values of this tag, as if they were systems
    plot_by: str | None = None  # plot the scores against this numeric tag
    scorer: str | None = None  # a version, instead of the question's current one

    @classmethod
    def parse(cls, fields: Mapping[str, str]) -> Self:
        """Parse a form's texts. `where` holds assignments such as `crf=28`, separated by semicolons."""
        texts = {name: text.strip() for name, text in fields.items() if text.strip()}
        try:
            target = float(texts["target"]) if "target" in texts else None
        except ValueError:
            raise UserError(f"Invalid target {texts['target']!r}: expected a number, such as 3.5.") from None
        where = parse_tag_assignments(list(filter(str.strip, texts.get("where", "").split(";"))))
        tag_names = (texts.get(name) for name in ("group_by", "rank_by", "plot_by"))
        return cls(texts.get("baseline"), target, texts.get("metric"), where, *tag_names)
