"""Content hashes, atomic writes and overwrite protection."""

import hashlib
import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from .errors import Hint, OverwriteError, UnreadableVideoError, UserError
from .raw_formats import is_single_input, list_frame_files, resolve_raw_format


def compute_content_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def compute_video_hash(path: Path) -> str:
    """Return the content hash. That of a raw video or a frame directory also covers the format that it is read in."""
    raw_format = resolve_raw_format(path)
    if raw_format is None:
        return compute_content_hash(path)
    parts = [raw_format.fps, raw_format.size, raw_format.pixel_format, *map(compute_content_hash, _list_files(path))]
    return hashlib.sha256(" ".join(map(str, parts)).encode()).hexdigest()


def get_input_size(path: Path) -> int:
    """Return the bytes in a file, or in the frames of a directory."""
    return sum(file.stat().st_size for file in _list_files(path))


def _list_files(path: Path) -> list[Path]:
    return list_frame_files(path) if path.is_dir() else [path]


@contextmanager
def write_atomically(destination: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces `destination` only if the block raises no exception."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = destination.with_name(f".{secrets.token_hex(8)}{destination.suffix}")
    try:
        yield temporary_path
        # Windows syncs only writable handles, and a bucket's mount may refuse a second open for writing.
        with temporary_path.open("rb+" if os.name == "nt" else "rb") as file:
            os.fsync(file.fileno())
        temporary_path.replace(destination)
    finally:
        temporary_path.unlink(missing_ok=True)


def require_writable(path: Path, force: bool, is_replaceable: Callable[[Path], bool] | None = None) -> None:
    """Raise `OverwriteError` if writing `path` would destroy data, unless `force` is set.

    `is_replaceable` tells whether the new output holds everything that an existing, non-empty file holds.
    """
    if path.exists() and not path.is_file():
        raise UserError(f"{path} is not a regular file. Give the path of a file to write.")
    if force or not path.exists() or path.stat().st_size == 0 or (is_replaceable and is_replaceable(path)):
        return
    raise OverwriteError(
        f"{path} already exists, and replacing it would lose its contents.",
        hint=Hint(cli="Choose another name, or pass --force.", python="Choose another name, or pass force=True."),
    )


def get_stat_signature(path: Path) -> str:
    """Return the input's size and latest modification time, as they are stored in the database."""
    modification_time = max(file.stat().st_mtime_ns for file in {path, *_list_files(path)})
    return f"{get_input_size(path)} {modification_time}"


def is_file_unchanged(path: Path, expected_hash: str, expected_signature: str) -> bool:
    """Return whether `path` has `expected_hash`. The file is read only if its stat signature has changed."""
    return is_single_input(path) and _matches_content(path, get_stat_signature(path), expected_hash, expected_signature)


@lru_cache(maxsize=4096)
def _matches_content(path: Path, signature: str, expected_hash: str, expected_signature: str) -> bool:
    with suppress(UnreadableVideoError):  # a raw video whose format is not known
        return signature == expected_signature or compute_video_hash(path) == expected_hash
    return False
