"""Adding files to the library, tagging them, removing them and restoring them."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ...db import labels, video_files, videos
from ...db.tables import Video, VideoFile
from ...db.video_files import TagPriority
from ..extraction.pipeline import (
    expand_media_paths,
    extract_file_features,
    require_all_extracted,
)
from ..extraction.tasks import ExtractedVideo, FileFailure
from ..files import get_stat_signature
from ..perception.video_features import VideoFeatures
from ..scoring.score_store import extract_library_features, refresh_stored_scores
from ..workspace.jobs import Progress
from ..workspace.roles import Role
from ..workspace.workspace import Workspace
from . import directory_layout
from .bitrates import correct_stored_bitrates
from .file_store import get_origin, store_file
from .name_patterns import NamePattern, Tags, normalize_tag_name
from .pending_labels import link_pending_labels


@dataclass
class AddResult:
    """`files_by_path` and `videos_by_path` hold every readable input. The counts' names are JSON keys."""

    files_by_path: dict[Path, VideoFile] = field(default_factory=dict)
    videos_by_path: dict[Path, Video] = field(default_factory=dict)
    added: int = 0  # files whose content is new
    duplicates: int = 0  # new files that are byte-identical to another one
    untagged: int = 0  # files that the pattern did not match
    layout_tagged_count: int = 0
    retagged: int = 0  # files that had a tag with another value
    user_tagged_count: int = 0  # files on which a tag that the user set differs from the pattern's
    failures: list[FileFailure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def removed(self) -> int:
        return sum(file.removed for file in self.files_by_path.values())

    @property
    def already_there(self) -> int:
        """The number of files whose content the library had, including `duplicates`."""
        return len(self.files_by_path) - self.added

    @property
    def summary(self) -> str:
        counts = {
            "identical to another file": self.duplicates,
            "already there": self.already_there - self.duplicates,
            "still removed": self.removed,
            "tagged by directory and scene": self.layout_tagged_count,
            "retagged": self.retagged,
            "kept the tags that you set": self.user_tagged_count,
            "didn't match the pattern": self.untagged,
            "couldn't be read": len(self.failures),
        }
        clauses = [f"Added {self.added}", *(f"{count} {label}" for label, count in counts.items() if count)]
        return " ".join(["; ".join(clauses) + ".", *self.notes])

    def to_dict(self) -> dict[str, Any]:
        keys = ("added", "already_there", "duplicates", "removed", "retagged", "untagged", "notes")
        return {key: getattr(self, key) for key in keys} | {"failures": list(map(asdict, self.failures))}


def add_videos(
    workspace: Workspace,
    role: Role,
    paths: Iterable[Path],
    progress: Progress,
    pattern: NamePattern | None = None,
    *,
    copy: bool = False,
    infer_layout: bool = True,
) -> AddResult:
    """Add the files and directories in `paths`, and commit each file as soon as it is read.

    Files stay in place unless `copy` marks them as uploads. Only an upload restores a removed file, and tags that
    the user set are never overwritten. Without a `pattern`, `infer_layout` reads tags from `system/source.mp4`.
    """
    role.require(Role.OWNER, "add videos")
    result = AddResult()
    input_paths = _reject_invalid_paths(list(dict.fromkeys(expand_media_paths(paths))), result.failures)
    unchanged_files = {} if copy else _find_unchanged_files(workspace, input_paths)
    file_ids = {path: file.id for path, file in unchanged_files.items()}
    try:
        for extracted in extract_file_features(workspace, [p for p in input_paths if p not in file_ids], progress):
            if isinstance(extracted, ExtractedVideo):
                stored = store_file(workspace, extracted, copy)
                file_ids[extracted.path] = stored.file.id
                result.added += stored.is_new_content
                result.duplicates += stored.is_new_file and not stored.is_new_content
            else:
                result.failures.append(extracted)
    finally:  # a cancelled job keeps the files that it added, with their tags, labels and scores
        if copy:
            set_removed(workspace, role, file_ids.values(), removed=False)
        _load_rows(workspace, file_ids, result)
        link_pending_labels(workspace, list(result.files_by_path.values()))
        if pattern:
            _apply_pattern(workspace, pattern.match_paths(input_paths), result)
        refresh_stored_scores(workspace)
    if infer_layout and not pattern and not copy:
        _apply_layout(workspace, result)
    correct_stored_bitrates(workspace, progress)
    _load_rows(workspace, file_ids, result)
    return result


def _reject_invalid_paths(paths: list[Path], failures: list[FileFailure]) -> list[Path]:
    """Return the paths that SQLite can store as text, and append a failure for each other one."""
    valid_paths = []
    for path in paths:
        try:
            get_origin(path).encode()
        except UnicodeEncodeError:
            message = f"{path.name!a} has a path that is not valid UTF-8. Rename it to add it."
            failures.append(FileFailure(ascii(str(path)), message))
        else:
            valid_paths.append(path)
    return valid_paths


def _find_unchanged_files(workspace: Workspace, paths: Sequence[Path]) -> dict[Path, VideoFile]:
    """Return the files that have cached features, and the size and modification time that were stored."""
    origins = {path: get_origin(path) for path in paths}
    with workspace.sessions() as session:
        files_by_origin = video_files.get_files_by_origin(session, origins.values())
        videos_by_id = videos.get_videos_by_id(session, (file.video_id for file in files_by_origin.values()))
    unchanged_files = {}
    for path, origin in origins.items():
        with suppress(KeyError, OSError):
            file = files_by_origin[origin]
            if get_stat_signature(path) == file.stamp and videos_by_id[file.video_id].hash in workspace.feature_cache:
                unchanged_files[path] = file
    return unchanged_files


def _load_rows(workspace: Workspace, file_ids: Mapping[Path, int], result: AddResult) -> None:
    with workspace.sessions() as session:
        files = video_files.get_files_by_id(session, file_ids.values())
        videos_by_id = videos.get_videos_by_id(session, (file.video_id for file in files.values()))
    result.files_by_path = {path: files[file_id] for path, file_id in file_ids.items()}
    result.videos_by_path = {path: videos_by_id[file.video_id] for path, file in result.files_by_path.items()}


def _apply_pattern(workspace: Workspace, tags_by_path: Mapping[Path, Tags], result: AddResult) -> None:
    result.untagged = len(result.files_by_path.keys() - tags_by_path.keys())
    result.user_tagged_count = sum(
        any(
            file.tag_priorities.get(name) == TagPriority.USER and file.tags.get(name) != value
            for name, value in tags_by_path.get(path, {}).items()
        )
        for path, file in result.files_by_path.items()
    )
    _store_tags(workspace, tags_by_path, TagPriority.PATTERN, result)


def _apply_layout(workspace: Workspace, result: AddResult) -> None:
    def load_features(path: Path) -> VideoFeatures:
        extracted_videos = extract_library_features(workspace, [result.videos_by_path[path]], Progress())
        return require_all_extracted(extracted_videos)[0].features

    paths = list(result.files_by_path)
    has_untagged_file = not all(file.tag_priorities.get("source") for file in result.files_by_path.values())
    if not has_untagged_file or not (pairs := directory_layout.find_same_name_pairs(paths)):
        return
    if directory_layout.check_scenes_match(pairs, load_features):
        tags_by_path = directory_layout.infer_directory_tags(paths, load_features)
        result.layout_tagged_count = _store_tags(workspace, tags_by_path, TagPriority.LAYOUT, result)
    elif not all(file.system for file in result.files_by_path.values()):
        result.notes.append(directory_layout.SCENE_MISMATCH_NOTE)


def _store_tags(
    workspace: Workspace, tags_by_path: Mapping[Path, Tags], priority: TagPriority, result: AddResult
) -> int:
    """Return the number of files whose tags changed."""
    tags_by_id = {file.id: tags_by_path.get(path, {}) for path, file in result.files_by_path.items()}
    with workspace.write_transaction() as session:
        changes = video_files.set_tags(session, tags_by_id, priority)
    result.retagged = sum(any(old_value for old_value, *_ in tags.values()) for tags in changes.values())
    return len(changes)


def tag_videos(workspace: Workspace, role: Role, file_ids: Iterable[int], tags: Mapping[str, str]) -> None:
    """Set `tags` on each file. An empty value clears a tag."""
    role.require(Role.OWNER, "tag videos")
    normalized_tags = {normalize_tag_name(name): str(value).strip() for name, value in tags.items()}
    with workspace.write_transaction() as session:
        video_files.set_tags(session, dict.fromkeys(file_ids, normalized_tags), TagPriority.USER)


def count_labels(workspace: Workspace, role: Role, file_ids: Iterable[int]) -> int:
    """Return the number of labels that stop counting if the files are removed: those of content with no other file."""
    role.require(Role.OWNER, "see the labels")
    with workspace.sessions() as session:
        files = video_files.get_files_by_id(session, file_ids)
        video_ids = {file.video_id for file in files.values()}
        same_content = video_files.list_files_of_videos(session, video_ids)
        retained_ids = {file.video_id for file in same_content if file.id not in files and not file.removed}
        return labels.count_video_labels(session, video_ids - retained_ids)


def set_removed(workspace: Workspace, role: Role, file_ids: Iterable[int], removed: bool) -> None:
    """Remove or restore files. Neither a file on disk nor a label is deleted."""
    role.require(Role.OWNER, "remove videos")
    with workspace.write_transaction() as session:
        video_files.update_files(session, {file_id: {"removed": removed} for file_id in file_ids})
