"""What an import would do, and what it did."""

from dataclasses import asdict, dataclass
from typing import Any

from ..errors import Hint, UserError
from ..extraction.pipeline import FileFailure

KIND_NOUNS = {"mos": "MOS", "ratings": "ratings", "votes": "votes", "scores": "model scores", "tags": "rows of tags"}
MAX_DESCRIBED_IMPORTS = 5


@dataclass(frozen=True)
class EarlierImport:
    """An import that the file may correct, with the effect of replacing it."""

    id: int | None  # None for a study, or a batch from before imports were recorded
    name: str
    unchanged: int
    changed: int
    removed: int
    added: int

    @property
    def description(self) -> str:
        subject = self.name if self.id is None else f"import {self.id} ({self.name})"
        return f"{subject}: {self.unchanged} equal, {self.changed} changed, {self.removed} removed, {self.added} new"


@dataclass(frozen=True)
class ImportPreview:
    """The field names are the JSON keys. If a file has several kinds, questions or scales, the text lists them."""

    kind: str
    video_column: str
    column: str
    question: str
    scale: str
    labels: int
    raters: int
    matched: int
    unmatched: list[str]
    tags: list[str]
    notes: list[str]
    added: int
    changed: int
    removed: int
    kept: int  # stored labels that keep their value although the file has another
    earlier_imports: list[EarlierImport]
    needs_choice: bool

    @property
    def contents(self) -> str:
        return f"{self.labels:,} {KIND_NOUNS.get(self.kind, 'labels')}"

    @property
    def changes_labels(self) -> bool:
        return bool(self.added or self.changed or self.removed)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class ImportResult(ImportPreview):
    failures: list[FileFailure]
    already_imported: bool
    updated: bool  # the file changed or extended an earlier import
    labelled_elsewhere: int  # videos that also have labels in other batches
    retagged: int  # files on which a tag had another value

    @property
    def summary(self) -> str:
        if self.kind == "tags":
            opening = (
                f"Tagged {self.matched:,} videos with {', '.join(self.tags)}; {len(self.unmatched):,} were not found."
            )
        else:
            contents = f"{self.contents} from {'the columns' if '; ' in self.column else 'the column'} {self.column}"
            action = f"{contents} were imported before" if self.already_imported else f"Imported {contents}"
            opening = f"{action}, for {self.question}, on the scale {self.scale}. Found {self.matched:,} videos."
        is_pending = self.kind != "tags" and self.unmatched
        details = [
            is_pending
            and f"Labels for {len(self.unmatched):,} more, such as {self.unmatched[0]}, wait until you add them.",
            self.updated
            and f"{self.added:,} are new, {self.changed:,} have new values, and {self.removed:,} were removed.",
            self.kept and f"{self.kept:,} differ from the stored labels, which were kept.",
            self.retagged and f"{self.retagged:,} videos had other tags, which were overwritten.",
            self.labelled_elsewhere
            and f"{self.labelled_elsewhere:,} of the videos also have labels from elsewhere, which still count.",
        ]
        return " ".join([opening, *(text for text in details if isinstance(text, str)), *self.notes])


class ImportConflictError(UserError):
    """The file may correct an earlier import or add to it, and the user has not said which."""


def build_conflict_error(file_name: str, earlier_imports: list[EarlierImport]) -> ImportConflictError:
    descriptions = "; ".join(earlier.description for earlier in earlier_imports[:MAX_DESCRIBED_IMPORTS])
    has_several = len(earlier_imports) > 1
    return ImportConflictError(
        f"{file_name} may be a correction of earlier labels, or more labels to add to them. "
        f"Compared with {descriptions}. No label was stored.",
        hint=Hint(
            cli=f"Pass --replace{' --import-id ID' * has_several} if it is a correction, or --append to keep both.",
            web="Choose Replace or Append.",
            python=f"Pass mode='replace'{' and import_id=' * has_several} for a correction, or mode='append' for both.",
        ),
    )
