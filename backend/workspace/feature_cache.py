"""The on-disk cache of one profile's video features."""

import logging
from dataclasses import dataclass
from pathlib import Path

from safetensors import SafetensorError

from ..perception.video_features import VideoFeatures

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class FeatureCache:
    """One safetensors file per key. A video's key is its content hash."""

    directory: Path

    def get_path(self, key: str) -> Path:
        return self.directory / key[:2] / f"{key}.safetensors"

    def __contains__(self, key: str) -> bool:
        return self.get_path(key).exists()

    def load(self, key: str) -> VideoFeatures | None:
        """Return None if the entry is missing or corrupt, so that the caller extracts it again."""
        try:
            return VideoFeatures.load(self.get_path(key))
        except FileNotFoundError:
            return None
        except SafetensorError as error:
            logger.info("Ignoring the corrupt cache entry %s: %s", self.get_path(key), error)
            return None

    def save(self, key: str, features: VideoFeatures) -> None:
        features.save(self.get_path(key))
