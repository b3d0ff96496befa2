"""What the owner does with scorer versions: list, activate, export and import them."""

import logging
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

from pydantic import BaseModel

from ..errors import UserError
from ..files import require_writable
from ..heads import Head, add_key_prefix, load_head, validate_card
from ..model_cards import CalibrationCard, ExportCard, RankerCard, StarterCard
from ..workspace.roles import Role
from ..workspace.workspace import Workspace
from .references import BUILT_IN_VERSION, CorruptHeadError, get_built_in_reference, get_head_path, get_stored_reference
from .registry import (
    activate_scorer,
    get_active_reference,
    get_version_reference,
    list_scorer_records,
    load_built_in_scorer,
    select_reference,
)
from .score_store import refresh_stored_scores, store_scores
from .scorer import Scorer

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ScorerVersion:
    """One row of `heads list`. The field names are the JSON keys."""

    id: str
    active: bool
    created: datetime | None
    description: str
    base: str
    # The remaining fields describe the calibration, and are None without one.
    question: str | None
    labels: int | None
    seed: int | None
    srcc: float | None  # held out, when it was trained
    base_srcc: float | None
    outcome: str | None


def list_versions(workspace: Workspace, role: Role) -> list[ScorerVersion]:
    """Return the newest first, and the built-in one last. Versions with a corrupt head file are omitted."""
    role.require(Role.OWNER, "see the versions")
    built_in, active = load_built_in_scorer(workspace.profile), get_active_reference(workspace)
    versions = []
    for record in list_scorer_records(workspace):
        reference = get_stored_reference(workspace, record)
        try:
            if record.id != built_in.id:
                versions.append(_describe_version(record.id, reference.load(), reference == active, record.created))
        except CorruptHeadError as error:
            logger.info("Omitting version %s: %s", record.id, error)
    is_active = active == get_built_in_reference(workspace.profile)
    return [*versions, _describe_version(BUILT_IN_VERSION, built_in, is_active, None)]


def activate_version(workspace: Workspace, role: Role, version: str) -> str:
    """Make `version` active, and return its description."""
    role.require(Role.OWNER, "change the active version")
    scorer = get_version_reference(workspace, version).load()
    rerank_and_activate(workspace, scorer)
    return scorer.description


def rerank_and_activate(workspace: Workspace, scorer: Scorer) -> None:
    """The library is scored first, so that a concurrent read never meets an active scorer without scores."""
    store_scores(workspace, scorer)
    activate_scorer(workspace, scorer)
    refresh_stored_scores(workspace)


def export_version(workspace: Workspace, role: Role, version: str | None, path: Path, *, force: bool = False) -> None:
    """Write the whole chain of `version`, by default the active one, to one file.

    Without `force`, an existing file is replaced only if it is an export whose heads this workspace still has.
    """
    role.require(Role.OWNER, "export a version")
    if path.suffix != ".safetensors":
        raise UserError(f"{path.name} should end in .safetensors.")
    heads = select_reference(workspace, version=version).load().heads
    require_writable(path, force, partial(_can_export_again, workspace))
    tensors = {name: t for head in heads for name, t in add_key_prefix(head.card.kind, head.tensors).items()}
    links = {head.card.kind: head.card.model_dump() for head in heads}
    Head(tensors, ExportCard(profile=workspace.profile.fingerprint, links=links)).save(path)


def import_version(workspace: Workspace, role: Role, path: Path) -> str:
    """Activate the scorer in an exported file, and return its id. The previous version stays in the list."""
    role.require(Role.OWNER, "import a version")
    scorer = _read_export(workspace, path)
    rerank_and_activate(workspace, scorer)
    return scorer.id


def _describe_version(version: str, scorer: Scorer, is_active: bool, created: datetime | None) -> ScorerVersion:
    card = scorer.calibration and scorer.calibration.card
    details = {
        name: getattr(card, name, None) for name in ("question", "labels", "seed", "srcc", "base_srcc", "outcome")
    }
    return ScorerVersion(version, is_active, created, scorer.description, scorer.last_base, **details)


def _read_export(workspace: Workspace, path: Path) -> Scorer:
    bundle = load_head(path, ExportCard)
    if bundle.card.profile != workspace.profile.fingerprint:
        raise UserError(
            f"{path.name} was trained for another profile than {workspace.profile.name}, or by a release with other "
            "features. Use its profile, or import its labels here and retrain."
        )

    def read_link[Card: BaseModel](kind: str, card_type: type[Card]) -> Head[Card] | None:
        fields = bundle.card.links.get(kind)
        return Head(bundle.get_tensor_group(kind), validate_card(path, fields, card_type)) if fields else None

    ranker_head, starter = read_link("ranker", RankerCard), read_link("starter", StarterCard)
    return Scorer(workspace.profile, ranker_head, starter, read_link("calibration", CalibrationCard))


def _can_export_again(workspace: Workspace, path: Path) -> bool:
    """Return whether `path` is an export of which the workspace or the release has an intact copy of every head."""
    try:
        heads = _read_export(workspace, path).heads
    except UserError:
        return False
    shipped_ids = {head.id for head in load_built_in_scorer(workspace.profile).heads}
    copies = ((get_head_path(workspace, head.id), head.data) for head in heads if head.id not in shipped_ids)
    return all(copy.is_file() and copy.read_bytes() == data for copy, data in copies)
