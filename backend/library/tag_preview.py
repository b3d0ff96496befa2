"""The tags that a pattern would give the files of a directory, computed from their paths alone."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ...db import video_files
from ...db.video_files import TagPriority
from ..errors import UserError
from ..extraction.pipeline import walk_media_files
from ..workspace.roles import Role
from ..workspace.workspace import Workspace
from .directory_layout import find_same_name_pairs, strip_encoder_setting
from .file_store import get_origin
from .name_patterns import NamePattern, Tags

MAX_PREVIEW_FILES, MAX_PREVIEW_DIRECTORIES = 2000, 200
SAMPLE_SIZE = 4
MIN_SYSTEMS_PER_SOURCE = 1.5  # on average, for a pattern to be suggested


@dataclass(frozen=True)
class TagPreview:
    sample: dict[str, Tags]  # by path within the directory; a file that does not match has no tags
    file_count: int
    is_truncated: bool  # the directory has more than MAX_PREVIEW_FILES
    matched_count: int
    retagged_count: int  # files in the library on which the pattern would change a tag
    values_by_tag: dict[str, list[str]]
    suggested_pattern: str | None  # None if the given pattern yields the same systems and sources


def preview_tags(workspace: Workspace, role: Role, directory: Path, pattern: NamePattern | None) -> TagPreview:
    """Match `pattern` against the files in `directory`, which may also be one file. No file is opened."""
    role.require(Role.OWNER, "list files on the server")
    if not directory.exists():
        raise UserError(f"{directory} does not exist.")
    all_paths = walk_media_files(directory, MAX_PREVIEW_DIRECTORIES) if directory.is_dir() else [directory]
    paths = list(islice(all_paths, MAX_PREVIEW_FILES))
    tags_by_path = pattern.match_paths(paths) if pattern else {}
    unmatched_first = sorted(paths, key=lambda path: path in tags_by_path)
    sample = unmatched_first[:: max(len(paths) // SAMPLE_SIZE, 1)][:SAMPLE_SIZE]
    suggestion = suggest_pattern(paths)
    if suggestion and _select_grid_tags(NamePattern(suggestion).match_paths(paths)) == _select_grid_tags(tags_by_path):
        suggestion = None
    return TagPreview(
        sample={path.relative_to(directory.parent).as_posix(): tags_by_path.get(path, {}) for path in sample},
        file_count=len(paths),
        is_truncated=len(paths) == MAX_PREVIEW_FILES,
        matched_count=len(tags_by_path),
        retagged_count=_count_retagged_files(workspace, tags_by_path),
        values_by_tag=_list_values_by_tag(tags_by_path.values()),
        suggested_pattern=suggestion,
    )


def suggest_pattern(paths: Sequence[Path]) -> str | None:
    """Return a pattern under which most of `paths` match and several systems share each source, if there is one."""
    has_settings = 2 * sum(strip_encoder_setting(path.stem) != path.stem for path in paths) > len(paths)
    candidates = ["{system}/{source}"] if find_same_name_pairs(paths) else ["{system}_{source}"]
    if has_settings:
        candidates = [f"{candidates[0]}{suffix}" for suffix in ("_crf{crf}", "_qp{qp}", "_*")]
    for candidate in candidates:
        grid_tags = _select_grid_tags(NamePattern(candidate).match_paths(paths))
        source_count = len({source for _, source in grid_tags.values()})
        if 2 * len(grid_tags) > len(paths) and len(set(grid_tags.values())) >= MIN_SYSTEMS_PER_SOURCE * source_count:
            return candidate
    return None


def _select_grid_tags(tags_by_path: Mapping[Path, Tags]) -> dict[Path, tuple[str | None, str | None]]:
    return {path: (tags.get("system"), tags.get("source")) for path, tags in tags_by_path.items()}


def _list_values_by_tag(all_tags: Iterable[Tags]) -> dict[str, list[str]]:
    values_by_tag: dict[str, set[str]] = {}
    for tags in all_tags:
        for name, value in tags.items():
            values_by_tag.setdefault(name, set()).add(value)
    return {name: sorted(values) for name, values in values_by_tag.items()}


def _count_retagged_files(workspace: Workspace, tags_by_path: Mapping[Path, Tags]) -> int:
    # SQLite cannot bind a path that is not valid UTF-8, and the library holds none.
    tags_by_origin = {get_origin(path).encode(errors="replace").decode(): tags for path, tags in tags_by_path.items()}
    with workspace.sessions() as session:
        files_by_origin = video_files.get_files_by_origin(session, tags_by_origin)
    return sum(
        any(
            file.tags.get(name, value) != value and file.tag_priorities.get(name) != TagPriority.USER
            for name, value in tags_by_origin[origin].items()
        )
        for origin, file in files_by_origin.items()
    )
