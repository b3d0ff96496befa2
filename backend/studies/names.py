"""Normalization of the names that users type, and display names for videos."""

import unicodedata
from collections import Counter
from collections.abc import Collection

from ...db.tables import Video
from ..errors import UserError

MAX_NAME_LENGTH = 80
JOINERS = "\N{ZERO WIDTH NON-JOINER}\N{ZERO WIDTH JOINER}"  # part of the spelling in Persian and Indic scripts


def normalize_name(name: str, description: str) -> str:
    """Return `name` in NFC, with single spaces and no format characters but JOINERS. `description` is for errors."""
    characters = (character for character in name if character in JOINERS or unicodedata.category(character) != "Cf")
    name = " ".join(unicodedata.normalize("NFC", "".join(characters)).split())
    if not 0 < len(name) <= MAX_NAME_LENGTH or not get_name_key(name):
        raise UserError(f"Enter {description}, with 1 to {MAX_NAME_LENGTH} characters.")
    if invalid := [character for character in name if unicodedata.category(character) in ("Cc", "Cs")]:
        raise UserError(f"Enter {description} without the control character {invalid[0]!a}.")
    return name


def get_name_key(name: str) -> str:
    """Return a key that is equal for names that differ only in case, Unicode form, spacing or invisible characters."""
    visible = "".join(character for character in name if unicodedata.category(character) != "Cf")
    return " ".join(unicodedata.normalize("NFKC", unicodedata.normalize("NFKD", visible).casefold()).split())


def get_qualified_name(video: Video) -> str:
    return f"{video.system}/{video.name}" if video.system else video.name


def build_display_names(videos: Collection[Video]) -> dict[int, str]:
    """Return a unique name by video id: the file name, with the system and then the hash where it is ambiguous."""
    name_counts = Counter(video.name for video in videos)
    names = {video.id: get_qualified_name(video) if name_counts[video.name] > 1 else video.name for video in videos}
    name_counts = Counter(names.values())
    return {
        video.id: f"{names[video.id]} ({video.hash[:8]})" if name_counts[names[video.id]] > 1 else names[video.id]
        for video in videos
    }
