"""Matching the video names of a table to files."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

from ..errors import UserError
from ..video.suffixes import MEDIA_SUFFIXES

type PathParts = tuple[str, ...]

# KoNViD-1k's tables name ID_cut_centercrop_960x540_8s.mp4 for the file that it distributes as ID.mp4.
KONVID_SUFFIX = re.compile(r"_[a-z]+_centercrop_\d+x\d+_\d+s(?=\.|$)")


def split_name(name: str) -> PathParts:
    normalized = KONVID_SUFFIX.sub("", unicodedata.normalize("NFC", name).casefold()).replace("\\", "/")
    return tuple(part for part in normalized.split("/") if part not in ("", "."))


def has_media_suffix(name: str) -> bool:
    return name.casefold().endswith(tuple(MEDIA_SUFFIXES))


def remove_media_suffix(name: str) -> str:
    return (name.rpartition(".")[0] or name) if has_media_suffix(name) else name


class NameIndex[Target: Hashable]:
    """Matches names regardless of letter case, slash direction, leading directories and a missing extension."""

    def __init__(self, named_targets: Iterable[tuple[str, Target]]) -> None:
        self._targets_by_suffix: dict[PathParts, dict[Target, PathParts]] = defaultdict(dict)
        self._unindexed: dict[str, list[tuple[PathParts, Target]]] = defaultdict(list)
        for name, target in named_targets:
            if parts := split_name(name):
                for base_name in {parts[-1], remove_media_suffix(parts[-1])}:
                    self._unindexed[base_name].append((parts, target))

    def _index_base_name(self, base_name: str) -> None:
        """Index on demand, because a library may be far larger than a table."""
        for parts, target in self._unindexed.pop(base_name, ()):
            for start in range(len(parts)):
                self._targets_by_suffix[(*parts[start:-1], base_name)][target] = parts

    def find_candidates(self, name: str) -> list[Target]:
        parts = split_name(name)
        self._index_base_name(parts[-1] if parts else "")
        for start in range(len(parts)):
            matches = self._targets_by_suffix.get(parts[start:], {})
            # `name` may have extra leading directories, but not different ones: x264/a is not x265/a.
            full_matches = [target for target, path in matches.items() if len(path) == len(parts) - start]
            if full_matches or (matches and start == 0):
                return full_matches or list(matches)
        return []

    def count_matches(self, names: Iterable[str]) -> int:
        return sum(bool(self.find_candidates(name)) for name in names)

    def resolve_names(self, names: Sequence[str]) -> dict[str, Target]:
        """Return the unambiguous matches, and raise UserError if a name matches several targets."""
        for name in names:
            if (match_count := len(self.find_candidates(name))) > 1:
                raise UserError(f"The name {name} matches {match_count} videos. Add its directory and extension.")
        return self.find_unambiguous_matches(names)

    def find_unambiguous_matches(self, names: Iterable[str]) -> dict[str, Target]:
        """Omit a name that matches several targets, and names such as x264/a and x265/a that match the same one."""
        matches = {name: targets[0] for name in names if len(targets := self.find_candidates(name)) == 1}
        parent_names: dict[Target, set[str]] = defaultdict(set)
        for name, target in matches.items():
            parent_names[target].update(split_name(name)[-2:-1])
        return {name: target for name, target in matches.items() if len(parent_names[target]) < 2}
