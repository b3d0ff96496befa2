"""The output of a scorer's base for the whole library, on disk.

A retrain changes only the calibration. With this store, re-ranking reads a few large files and applies that one head,
instead of reading a file per video and running the whole chain. The store is a set of immutable shards of SHARD_SIZE
rows. It is derived from the feature cache, and can be deleted.
"""

import json
import logging
import secrets
from collections.abc import Collection, Iterable, Iterator
from dataclasses import asdict, dataclass, fields
from itertools import batched, compress
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from ..files import write_atomically
from ..perception.feature_matrix import FeatureMatrix
from ..version import VERSION
from ..workspace.feature_cache import FeatureCache
from .results import list_faults
from .scorer import BaseOutput, Scorer, Scores

SHARD_SIZE = 256

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class VideoColumns:
    """The part of a stored score that does not depend on the scorer. Each field has one entry per video."""

    hashes: list[str]
    motion: list[float]
    faults: list[str]  # JSON, as the scores table stores it


class MatrixStore:
    """Scores videos with `scorer`, from the shards of its base where they exist and otherwise from `cache`."""

    def __init__(self, root: Path, cache: FeatureCache, scorer: Scorer) -> None:
        self._cache, self._scorer = cache, scorer
        self._directory = root / f"{VERSION}-{scorer.reusable_base_id}" if scorer.reusable_base_id else None

    def score_videos(self, hashes: Collection[str]) -> Iterator[tuple[VideoColumns, Scores]]:
        """Yield batches in which each of `hashes` that has features occurs once, in no particular order."""
        remaining = dict.fromkeys(hashes)
        if len(remaining) >= SHARD_SIZE:  # for fewer, the cache is quicker than a scan of the shards
            for path in self._list_shards():
                if shard := _read_shard(path, remaining):
                    columns, base_output = shard
                    for video_hash in columns.hashes:
                        del remaining[video_hash]
                    yield columns, self._scorer.score_base_output(base_output)
        yield from self._score_from_cache(remaining)

    def can_add_shard(self, video_count: int) -> bool:
        return self._directory is not None and video_count >= (len(self._list_shards()) + 1) * SHARD_SIZE

    def add_missing_rows(self, hashes: Iterable[str]) -> None:
        """Write shards for those of `hashes` that are in none. Fewer than SHARD_SIZE remain unpacked."""
        packed = {video_hash for path in self._list_shards() for video_hash in _read_hashes(path)}
        missing = [video_hash for video_hash in hashes if video_hash not in packed and video_hash in self._cache]
        for _ in self._score_from_cache(missing[: len(missing) - len(missing) % SHARD_SIZE]):
            pass

    def _list_shards(self) -> list[Path]:
        return sorted(self._directory.glob("[!.]*.safetensors")) if self._directory else []

    def _score_from_cache(self, hashes: Iterable[str]) -> Iterator[tuple[VideoColumns, Scores]]:
        """Each full batch becomes a new shard."""
        loaded = ((video_hash, features) for video_hash in hashes if (features := self._cache.load(video_hash)))
        for videos in map(dict, batched(loaded, SHARD_SIZE)):
            columns = VideoColumns(
                hashes=list(videos),
                motion=[float(features.activity) for features in videos.values()],
                faults=[json.dumps(list(map(asdict, list_faults(features)))) for features in videos.values()],
            )
            matrix = FeatureMatrix.from_videos(videos.values())
            base_output = self._scorer.compute_base_output(matrix)
            if self._directory and len(videos) == SHARD_SIZE:
                _write_shard(self._directory / f"{secrets.token_hex(8)}.safetensors", columns, base_output)
            yield columns, self._scorer.score_base_output(base_output, matrix)


def _write_shard(path: Path, columns: VideoColumns, base_output: BaseOutput) -> None:
    tensors = {field.name: getattr(base_output, field.name).contiguous() for field in fields(BaseOutput)}
    tensors["inputs"] = tensors["inputs"].half()  # nearly all of the file
    with write_atomically(path) as temporary_path:
        save_file(tensors, temporary_path, {name: json.dumps(values) for name, values in asdict(columns).items()})


def _read_hashes(path: Path) -> list[str]:
    """A corrupt shard is deleted, so that its rows are packed again."""
    try:
        with safe_open(path, "pt") as file:
            return list(json.loads(file.metadata()["hashes"]))
    except (FileNotFoundError, SafetensorError) as error:
        logger.info("Deleting the unreadable shard %s: %s", path, error)
        path.unlink(missing_ok=True)
        return []


def _read_shard(path: Path, requested_hashes: Collection[str]) -> tuple[VideoColumns, BaseOutput] | None:
    """Return the shard's rows that are among `requested_hashes`, or None if there are none."""
    is_requested = [video_hash in requested_hashes for video_hash in _read_hashes(path)]
    if not any(is_requested):
        return None
    rows = slice(None) if all(is_requested) else torch.tensor(is_requested)  # a slice copies nothing
    with safe_open(path, "pt") as file:
        columns = {name: list(compress(json.loads(text), is_requested)) for name, text in file.metadata().items()}
        tensors = {field.name: file.get_tensor(field.name)[rows].float() for field in fields(BaseOutput)}
    return VideoColumns(**columns), BaseOutput(**tensors)
