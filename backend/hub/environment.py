"""The environment of a running Space."""

import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

BUCKET_MOUNT_PATH = "/data"


def is_space() -> bool:
    return bool(os.environ.get("SPACE_ID"))


def is_zerogpu() -> bool:
    """Read the variable that the `spaces` package reads, without importing that package."""
    return os.environ.get("SPACES_ZERO_GPU", "").lower() in ("1", "t", "true")


def find_bucket_directory() -> Path | None:
    """Return the writable directory that persists across restarts of the Space, if one is mounted."""
    if not is_space():
        return None
    configured_path = os.environ.get("CLIPJURY_BUCKET")
    directory = Path(configured_path or BUCKET_MOUNT_PATH)
    # Unless it is a mount point, the default path is on the ephemeral disk.
    is_persistent = directory.is_dir() if configured_path else directory.is_mount()
    return directory if is_persistent and os.access(directory, os.W_OK) else None


def has_hub_login() -> bool:
    return is_space() and bool(os.environ.get("OAUTH_CLIENT_ID"))


def is_owner(login: Mapping[str, Any]) -> bool:
    """Whether the OAuth `login` is unexpired and belongs to the Space's owner or, in an organisation, its creator."""
    user_info = login.get("userinfo") or {}
    owner_claims = {
        "sub": os.environ.get("SPACE_CREATOR_USER_ID"),
        "preferred_username": os.environ.get("SPACE_AUTHOR_NAME"),
    }
    has_owner_claim = any(value and user_info.get(claim) == value for claim, value in owner_claims.items())
    return has_owner_claim and login.get("expires_at", 0) > time.time()
