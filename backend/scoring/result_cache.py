"""The on-disk cache of one scorer's results. A hit needs neither the scorer's heads nor torch."""

import json
import logging
from dataclasses import dataclass, replace
from pathlib import Path

from ..files import write_atomically
from ..version import VERSION
from .results import VideoScore

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ResultCache:
    """One JSON file per release, scorer and video. Copies of a video share an entry, so it has no file name."""

    directory: Path
    scorer_digest: str

    def load(self, video_hash: str, file: str) -> VideoScore | None:
        """Return None if the entry is missing or corrupt."""
        try:
            return VideoScore.from_dict(json.loads(self._get_path(video_hash).read_bytes()) | {"file": file})
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def save(self, video_hash: str, score: VideoScore) -> None:
        """A write error is only logged, so that a read-only workspace can still score its cached videos."""
        try:
            with write_atomically(self._get_path(video_hash)) as temporary_path:
                temporary_path.write_text(json.dumps(replace(score, file="").to_dict()), encoding="utf-8")
        except OSError as error:
            logger.info("The score of %s was not cached: %s", score.file, error)

    def _get_path(self, video_hash: str) -> Path:
        return self.directory / f"{VERSION}-{self.scorer_digest}" / video_hash[:2] / f"{video_hash}.json"
