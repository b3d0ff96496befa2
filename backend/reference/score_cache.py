"""The on-disk cache of full-reference scores."""

import json
import logging
from dataclasses import dataclass
from pathlib import Path

from ..files import write_atomically
from .results import ReferenceScores, VmafModel

CACHE_VERSION = 1  # increment it when alignment or frame conversion changes a score

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ReferenceScoreCache:
    """One JSON file for each VMAF model, reference hash and video hash. Paths are not stored."""

    directory: Path
    model: VmafModel

    def load(self, video_hash: str, reference_hash: str, reference_path: Path) -> ReferenceScores | None:
        """Return None if the entry is missing or corrupt."""
        try:
            values = json.loads(self._get_path(video_hash, reference_hash).read_bytes())
            return ReferenceScores(**values | {"reference": str(reference_path)})
        except (OSError, ValueError, TypeError):
            return None

    def save(self, video_hash: str, reference_hash: str, scores: ReferenceScores) -> None:
        try:
            with write_atomically(self._get_path(video_hash, reference_hash)) as temporary_path:
                temporary_path.write_text(json.dumps(scores.to_dict() | {"reference": ""}), encoding="utf-8")
        except OSError as error:  # a read-only workspace can still measure
            logger.info("The scores against %s were not cached: %s", scores.reference, error)

    def _get_path(self, video_hash: str, reference_hash: str) -> Path:
        return self.directory / f"{self.model.version}-{CACHE_VERSION}" / reference_hash / f"{video_hash}.json"
