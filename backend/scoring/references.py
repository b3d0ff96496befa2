"""Identifying a scorer by its head files. Only `ScorerReference.load` imports torch."""

__lazy_modules__ = [
    "clipjury.backend.heads",
    "clipjury.backend.model_cards",
    "clipjury.backend.scoring.scorer",
    "clipjury.db.tables",
]

import hashlib
import json
from dataclasses import dataclass, fields
from functools import lru_cache
from pathlib import Path

from safetensors import SafetensorError, safe_open

from ...db.tables import ScorerRecord
from ..errors import Hint, UserError
from ..files import compute_content_hash
from ..heads import load_head
from ..model_cards import CalibrationCard, RankerCard, StarterCard
from ..perception.profile import PROFILES_WITH_HEADS, Profile
from ..workspace.workspace import ASSETS_DIRECTORY, Workspace
from .scorer import Scorer

SHIPPED_HEADS_DIRECTORY = ASSETS_DIRECTORY / "heads"
BUILT_IN_VERSION = "built-in"
CORRUPT_HEAD_HINT = Hint(
    cli=f"Go back with `clipjury heads use {BUILT_IN_VERSION}`, and retrain.",
    web="Activate the built-in version on the Calibrate page, and retrain.",
    python=f"Activate the version {BUILT_IN_VERSION!r}, and retrain.",
)


class CorruptHeadError(UserError):
    """A head file of a stored scorer is missing or unreadable."""


@dataclass(frozen=True)
class ScorerReference:
    profile: Profile
    ranker_path: Path | None = None
    starter_path: Path | None = None
    calibration_path: Path | None = None

    @property
    def head_paths(self) -> tuple[Path | None, ...]:
        return self.ranker_path, self.starter_path, self.calibration_path

    @property
    def has_heads(self) -> bool:
        return any(self.head_paths)

    def compute_digest(self) -> str:
        """Hash the profile's fingerprint and the content of the head files."""
        head_hashes = [compute_content_hash(path) if path and path.is_file() else "" for path in self.head_paths]
        return hashlib.sha256(" ".join([self.profile.fingerprint, *head_hashes]).encode()).hexdigest()[:16]

    def load(self) -> Scorer:
        try:
            return load_head_files(self)
        except UserError as error:
            raise CorruptHeadError(f"{error.message} Labels are kept.", hint=CORRUPT_HEAD_HINT) from None


@dataclass(frozen=True)
class HeadSummary:
    """The keys of a model card that every release has written in the same way."""

    question: str | None = None
    head: str = "default"
    seed: int = 0
    outcome: str | None = None
    self_trained: bool = False


@lru_cache(maxsize=8)
def load_head_files(reference: ScorerReference) -> Scorer:
    """Head files are immutable, so a process reads each chain once."""
    return Scorer(
        reference.profile,
        load_head(reference.ranker_path, RankerCard) if reference.ranker_path else None,
        load_head(reference.starter_path, StarterCard) if reference.starter_path else None,
        load_head(reference.calibration_path, CalibrationCard) if reference.calibration_path else None,
    )


def read_head_summary(path: Path | None) -> HeadSummary | None:
    """Read a head file's card without its tensors. Return None if the file is absent or corrupt."""
    if path is None:
        return None
    try:
        with safe_open(path, "numpy") as file:
            card = json.loads(file.metadata()["card"])
        return HeadSummary(**{field.name: card[field.name] for field in fields(HeadSummary) if field.name in card})
    except (OSError, SafetensorError, KeyError, TypeError, ValueError):
        return None


def get_head_path(workspace: Workspace, head_id: str) -> Path:
    return workspace.heads_directory / f"{head_id}.safetensors"


def get_shipped_head_path(profile: Profile, kind: str) -> Path:
    return SHIPPED_HEADS_DIRECTORY / profile.name / f"{kind}.safetensors"


def get_built_in_reference(profile: Profile) -> ScorerReference:
    if profile not in PROFILES_WITH_HEADS:
        return ScorerReference(profile)
    return ScorerReference(profile, *(get_shipped_head_path(profile, kind) for kind in ("ranker", "starter")))


def get_stored_reference(workspace: Workspace, record: ScorerRecord) -> ScorerReference:
    head_ids = (record.ranker, record.starter, record.calibration)
    paths = (get_head_path(workspace, head_id) if head_id else None for head_id in head_ids)
    return ScorerReference(workspace.profile, *paths)
