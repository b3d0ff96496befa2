"""The result of reading a label file, and the options that control reading."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from ..stats.scale import Scale

type LabelKind = Literal["mos", "ratings", "votes", "scores", "tags"]  # "scores" are another model's
type ItemMetadata = dict[str, dict[str, str]]  # item name -> its tags, and optionally "hash" and "file"

IDENTITY_FIELDS = ("hash", "file")  # in an item's metadata; the other fields are tags


@dataclass(frozen=True)
class TableOptions:
    """The user's answers for an ambiguous table."""

    column: str | Sequence[str] | None = None  # the score columns
    scale: tuple[float, float] | None = None
    lower_is_better: bool | None = None
    rater_columns: bool = False  # each numeric column holds one rater's scores
    model: str | None = None  # the model that produced the scores
    question: str | None = None
    video_column: str | None = None
    rater_rows: bool = False  # each row holds one rater's scores, and each numeric column is a video
    tags_only: bool = False  # no column is a score
    video: str | None = None  # the video that a per-frame metric log describes

    @property
    def score_columns(self) -> list[str]:
        return [self.column] if isinstance(self.column, str) else list(self.column or ())


@dataclass(frozen=True)
class LabelTable:
    """The labels of one kind for one question.

    `rows` has the columns item, rater and value, and is indexed by line number. Votes add the column other, and
    their value is the preference for item.
    """

    kind: LabelKind
    rows: pd.DataFrame
    item_metadata: ItemMetadata
    video_column: str
    column: str = ""  # the column that the values were read from
    scale: Scale = field(default_factory=Scale)
    question: str | None = None  # as the file states it; for kind "scores", the model's name
    aspect: str | None = None  # what the column name says was rated, such as "temporal quality"; None is overall
    is_export: bool = False  # written by ClipJury
    batch: tuple[str, str] | None = None  # the uid and name of an exported batch
    between_systems: bool = False  # each side of a vote is a system, and its item name is "system/source"
    fallback_tags: frozenset[str] = frozenset()  # tags that were derived, and never overwrite a stored value
    notes: tuple[str, ...] = ()  # interpretations that the user should know about

    @property
    def item_names(self) -> list[str]:
        return list(self.item_metadata)
