"""Choosing the references that a video's name points to."""

import re
from collections.abc import Sequence
from pathlib import Path


def find_named_references(video_path: Path, source: str | None, reference_paths: Sequence[Path]) -> list[Path]:
    """Return the references named like `source`, or else those with the longest name that occurs in `video_path`.

    Names are compared word by word, so `old_town_1` occurs in `x264/old-town-1_crf30.mp4` but not in `old_town_10.mp4`.
    """
    names = {path: _normalize_name(path.stem) for path in reference_paths}
    searched_names = [_normalize_name(name) for name in (source or "", video_path.stem, video_path.parent.name)]
    for searched_name in searched_names:
        matches = {path: len(name) for path, name in names.items() if name.strip() and name in searched_name}
        if matches:
            return [path for path, length in matches.items() if length == max(matches.values())]
    return []


def _normalize_name(name: str) -> str:
    words = re.findall(r"[^\W_]+", name.casefold())
    return f" {' '.join(words)} "
