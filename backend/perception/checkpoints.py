"""Locating a frozen model's files, which are downloaded from the hub on first use."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ..errors import UserError, get_first_line
from ..files import write_atomically

# Safetensors only, never pickles; and not the ONNX copies that some repositories add.
ALLOWED_FILE_PATTERNS = ["*.json", "*.jinja", "*.txt", "*.model", "*.safetensors"]
IGNORED_FILE_PATTERNS = ["onnx/*"]
CONFIG_NAME, WEIGHTS_NAME = "config.json", "model.safetensors"
HUB_TIMEOUT_SECONDS = 2
DownloadCallback = Callable[[int, int], None]  # receives the downloaded and the total byte count


@dataclass(frozen=True)
class Checkpoint:
    name: str  # a hub id or a directory
    revision: str  # a commit, or a digest of the directory's listing
    submodule: str | None = None  # if set, only its weights are needed

    def resolve_directory(self, on_download: DownloadCallback | None = None) -> Path:
        """Return the directory of the model's files. `on_download` is called only during a download."""
        if Path(self.name).is_dir():
            return Path(self.name)
        if not self.submodule:
            return _download_snapshot(self.name, self.revision, ALLOWED_FILE_PATTERNS, on_download)
        snapshot_directory = _download_snapshot(self.name, self.revision, [CONFIG_NAME])
        if (snapshot_directory / WEIGHTS_NAME).exists():
            return snapshot_directory
        directory = snapshot_directory / self.submodule
        if not (directory / WEIGHTS_NAME).exists():
            from .partial_download import download_submodule

            with write_atomically(directory / CONFIG_NAME) as temporary_path:  # another process may be reading it
                shutil.copyfile(snapshot_directory / CONFIG_NAME, temporary_path)
            with _connect_to_hub(self.name):
                bar_class = _create_bar_class(on_download)
                download_submodule(self.name, self.revision, self.submodule, directory / WEIGHTS_NAME, bar_class)
        return directory


def find_checkpoint(name: str) -> Checkpoint:
    """Pin a hub id or directory to its current weights, so that cached features of other weights are not used."""
    directory = Path(name).expanduser()
    if directory.is_dir():
        paths = filter(Path.is_file, directory.iterdir())
        listing = sorted((path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in paths)
        return Checkpoint(str(directory.resolve()), hashlib.sha256(repr(listing).encode()).hexdigest()[:40])
    return Checkpoint(name, _download_snapshot(name, "main", [CONFIG_NAME]).name)


def _download_snapshot(
    name: str, revision: str, patterns: list[str], on_download: DownloadCallback | None = None
) -> Path:
    from huggingface_hub import snapshot_download

    download = partial(
        snapshot_download, name, revision=revision, allow_patterns=patterns, ignore_patterns=IGNORED_FILE_PATTERNS
    )
    with suppress(FileNotFoundError, ValueError):  # an invalid `name` is reported below
        return Path(download(local_files_only=True))
    with _connect_to_hub(name):
        return Path(download(tqdm_class=_create_bar_class(on_download)))


def _create_bar_class(on_download: DownloadCallback | None) -> Any:
    from tqdm import tqdm

    class ReportingBar(tqdm):  # type: ignore[misc]
        def update(self, n: float | None = 1) -> None:
            super().update(n)
            # A snapshot also has a bar of the transferred bytes, which are fewer if they are compressed.
            if on_download and self.unit == "B" and self.desc.startswith(("Reconstructing", WEIGHTS_NAME)):
                on_download(int(self.n), int(self.total))

    return ReportingBar


@contextmanager
def _connect_to_hub(name: str) -> Iterator[None]:
    """Check that the hub is reachable, and raise a failure to download the model `name` as a `UserError`."""
    import httpx2
    from huggingface_hub import constants, get_session

    try:
        # A download has no timeout of its own. Any HTTP response shows that the hub is reachable.
        timeout_seconds = float(os.environ.get("CLIPJURY_HUB_TIMEOUT") or HUB_TIMEOUT_SECONDS)
        get_session().head(constants.ENDPOINT, timeout=timeout_seconds, follow_redirects=False)
        yield
    except httpx2.TimeoutException as error:
        raise UserError(
            f"The model {name} could not be downloaded, because {constants.ENDPOINT} did not answer in time. "
            "Check your connection. On a slow one, set CLIPJURY_HUB_TIMEOUT to a number of seconds."
        ) from error
    except (OSError, ValueError, httpx2.HTTPError) as error:
        raise UserError(
            f"The model {name} could not be downloaded from {constants.ENDPOINT} ({get_first_line(error)}). "
            "Check its name and your connection, then try again."
        ) from error
