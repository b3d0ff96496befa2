"""Finding the videos that a label file names."""

__lazy_modules__ = ["clipjury.backend.scoring.score_store"]  # it loads torch

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ...db import video_files, videos
from ..errors import UserError
from ..extraction.pipeline import ExtractedVideo, FileFailure, extract_file_features, walk_media_files
from ..files import compute_content_hash
from ..label_formats.name_index import NameIndex
from ..label_formats.parser import read_labels
from ..label_formats.table import LabelTable, TableOptions
from ..library.file_store import get_origin
from ..raw_formats import is_single_input
from ..scoring.score_store import extract_library_features
from ..workspace.jobs import Progress
from ..workspace.workspace import Workspace


@dataclass(frozen=True)
class LabelFile:
    path: Path
    video_directory: Path | None = None  # the default is the directory of `path`
    options: TableOptions = field(default_factory=TableOptions)


class LibraryMatch(NamedTuple):
    video_id: int
    file_id: int | None  # the file that takes the row's tags, if any


@dataclass(frozen=True)
class ResolvedTable:
    """Both mappings are keyed by item name. A file on disk that is already in the library is in both."""

    table: LabelTable
    paths: dict[str, Path]
    library_matches: dict[str, LibraryMatch]

    @property
    def video_ids(self) -> dict[str, int]:
        return {name: match.video_id for name, match in self.library_matches.items()}

    @property
    def unmatched_names(self) -> list[str]:
        return [
            metadata.get("file", name)
            for name, metadata in self.table.item_metadata.items()
            if name not in self.paths and name not in self.library_matches
        ]


@dataclass(frozen=True)
class MatchedLabels:
    table: LabelTable
    extracted_videos: dict[str, ExtractedVideo]
    unmatched: list[str]
    failures: list[FileFailure]


class VideoResolver:
    """Tries a name as a path, then among the files below the video directory, and then in the library.

    An item with a hash matches only that content.
    """

    def __init__(self, workspace: Workspace, file: LabelFile) -> None:
        self._workspace, self._directory = workspace, (file.video_directory or file.path.parent).absolute()
        if file.video_directory and not self._directory.is_dir():
            raise UserError(f"{file.video_directory} is not a directory.")
        nearby_paths = walk_media_files(self._directory)
        self._directory_index = NameIndex((str(path.relative_to(self._directory)), path) for path in nearby_paths)
        with workspace.sessions() as session:
            active, removed = (
                [(origin, LibraryMatch(video_id, file_id)) for file_id, video_id, origin in rows]
                for rows in (video_files.list_names(session, False), video_files.list_names(session, True))
            )
        self._library_index, self._removed_index = NameIndex(active), NameIndex(removed)
        self._matches_by_origin = dict([*removed, *active])

    def count_matches(self, names: Iterable[str]) -> int:
        return self._directory_index.count_matches(names) + self._library_index.count_matches(names)

    def resolve_table(self, table: LabelTable) -> ResolvedTable:
        paths, matches = self._resolve_hashes(table)

        def list_unresolved() -> list[str]:
            names = (name for name, metadata in table.item_metadata.items() if "hash" not in metadata)
            return [name for name in names if name not in paths and name not in matches]

        paths |= {name: path for name in list_unresolved() if (path := self._find_exact_path(name))}
        paths |= self._directory_index.resolve_names(list_unresolved())
        matches |= self._library_index.resolve_names(list_unresolved())
        if table.between_systems:
            matches |= self._index_by_tags(table).find_unambiguous_matches(list_unresolved())
        matches |= self._removed_index.find_unambiguous_matches(list_unresolved())
        matches |= {
            name: match for name, path in paths.items() if (match := self._matches_by_origin.get(get_origin(path)))
        }
        return ResolvedTable(table, paths, matches)

    def _resolve_hashes(self, table: LabelTable) -> tuple[dict[str, Path], dict[str, LibraryMatch]]:
        hashes = {name: metadata["hash"] for name, metadata in table.item_metadata.items() if "hash" in metadata}
        with self._workspace.sessions() as session:
            video_ids = videos.get_ids_by_hash(session, hashes.values())
            file_ids = video_files.get_primary_file_ids(session, video_ids.values())
        paths, matches = {}, {}
        for name, expected_hash in hashes.items():
            candidates = self._directory_index.find_candidates(table.item_metadata[name].get("file", name))
            if video_id := video_ids.get(expected_hash):
                matches[name] = LibraryMatch(video_id, file_ids.get(video_id))
            elif path := next((path for path in candidates if compute_content_hash(path) == expected_hash), None):
                paths[name] = path
        return paths, matches

    def _index_by_tags(self, table: LabelTable) -> NameIndex[LibraryMatch]:
        systems = {metadata["system"] for metadata in table.item_metadata.values()}
        with self._workspace.sessions() as session:
            rows = video_files.list_by_system(session, systems)
        return NameIndex((f"{system}/{source}", LibraryMatch(video_id, None)) for video_id, system, source in rows)

    def _find_exact_path(self, name: str) -> Path | None:
        path = self._directory / name.replace("\\", "/")
        try:
            return path if is_single_input(path) else None
        except OSError:  # the name is too long for a path
            return None


def match_labels(workspace: Workspace, file: LabelFile, progress: Progress) -> MatchedLabels:
    """Return one question's labels with the features of their videos. Only the feature cache is written."""
    resolver = VideoResolver(workspace, file)
    resolved = resolver.resolve_table(read_labels(file.path, file.options, resolver.count_matches))
    video_ids = {name: video_id for name, video_id in resolved.video_ids.items() if name not in resolved.paths}
    with workspace.sessions() as session:
        videos_by_id = videos.get_videos_by_id(session, video_ids.values())
    results = [
        *extract_file_features(workspace, list(resolved.paths.values()), progress),
        *extract_library_features(workspace, [videos_by_id[video_id] for video_id in video_ids.values()], progress),
    ]
    named_results = zip([*resolved.paths, *video_ids], results, strict=True)
    extracted_videos = {name: result for name, result in named_results if isinstance(result, ExtractedVideo)}
    failures = [result for result in results if isinstance(result, FileFailure)]
    return MatchedLabels(resolved.table, extracted_videos, resolved.unmatched_names, failures)
