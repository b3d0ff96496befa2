"""An extraction request, its possible results, and the steps that every executor runs for it."""

__lazy_modules__ = ["clipjury.backend.video.isolation", "clipjury.backend.video.media", "clipjury.backend.video.reader"]

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Protocol

from ..errors import UnreadableVideoError
from ..files import compute_video_hash, get_input_size
from ..perception.profile import Profile
from ..perception.video_features import VideoFeatures
from ..raw_formats import is_collection, is_single_input
from ..video.isolation import compute_decode_timeout, run_in_subprocess
from ..video.media import check_header
from ..video.reader import read_sample_in_subprocess
from ..video.sample import Sample, Sampling
from ..workspace.feature_cache import FeatureCache
from ..workspace.jobs import JobCancelledError, Progress

# Hashing a larger file takes seconds, so its header is validated first.
HEADER_CHECK_MIN_BYTES = 10**9


@dataclass
class DecodeState:
    """Shared between the thread that decodes one video and the thread that waits for it."""

    decoded_seconds: float = 0
    duration_seconds: float = 0
    is_cancelled: bool = False

    def update_position(self, decoded_seconds: float, duration_seconds: float) -> None:
        """The decoder's progress callback. An exception in it stops the decoder."""
        if self.is_cancelled:
            raise JobCancelledError("Decoding was cancelled.")
        self.decoded_seconds, self.duration_seconds = decoded_seconds, duration_seconds


@dataclass(frozen=True)
class ExtractionRequest:
    """Picklable, so that an executor can send it to another process."""

    path: Path
    key: str | None  # the cache key; None stands for the file's content hash
    read_sample: Callable[[], Sample]  # called only on a cache miss
    decode_state: DecodeState = field(default_factory=DecodeState)  # which `read_sample` may update


@dataclass(frozen=True)
class ExtractedVideo:
    path: Path
    hash: str
    features: VideoFeatures


@dataclass(frozen=True)
class FileFailure:
    file: str
    error: str


type ExtractionResult = ExtractedVideo | FileFailure


class Executor(Protocol):
    def run(
        self, requests: Sequence[ExtractionRequest], profile: Profile, cache: FeatureCache, progress: Progress
    ) -> Iterator[ExtractionResult]:
        """Yield one result per request, in order, and save each new result in `cache`."""


def create_file_request(path: Path, sampling: Sampling, expected_hash: str | None = None) -> ExtractionRequest:
    """With `expected_hash`, the file is read only on a cache miss, and must then still have that content."""
    state = DecodeState()
    decode = partial(_decode_sample, path.absolute(), expected_hash, sampling, state)
    return ExtractionRequest(path, expected_hash, decode, state)


def look_up_request(request: ExtractionRequest, cache: FeatureCache) -> ExtractionResult | str:
    """Return the cached result, a failure, or on a cache miss the key."""
    key = request.key or catch_read_errors(request.path, partial(_hash_validated_file, request.path))
    if isinstance(key, FileFailure):
        return key
    features = cache.load(key)
    return key if features is None else ExtractedVideo(request.path, key, features)


def catch_read_errors[Result](path: Path, read: Callable[[], Result]) -> Result | FileFailure:
    """Return `read()`, or a failure that names `path`, so that one bad file does not stop the others."""
    try:
        return read()
    except UnreadableVideoError as error:
        return FileFailure(str(path), f"{path.name or path} {error}")
    except OSError as error:
        return FileFailure(str(path), f"{path.name} can't be read ({error.strerror}).")


def validate_header(path: Path) -> None:
    """Raise `UnreadableVideoError` if `path` is not a media file within the limits. No frame is decoded."""
    _require_single_input(path)
    run_in_subprocess(compute_decode_timeout(path), check_header, path.absolute())


def _decode_sample(path: Path, expected_hash: str | None, sampling: Sampling, state: DecodeState) -> Sample:
    if expected_hash and _hash_validated_file(path) != expected_hash:
        raise UnreadableVideoError("has changed since it was added. Add it again.")
    return read_sample_in_subprocess(path, sampling, state.update_position)


def _hash_validated_file(path: Path) -> str:
    _require_single_input(path)
    if get_input_size(path) > HEADER_CHECK_MIN_BYTES:
        validate_header(path)
    return compute_video_hash(path)


def _require_single_input(path: Path) -> None:
    if is_collection(path):
        raise UnreadableVideoError("has no videos in it.")
    if not is_single_input(path):
        raise UnreadableVideoError("is not a regular file." if path.exists() else "does not exist.")
