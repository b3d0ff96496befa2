"""The operations on one workspace's library, labels and scorers."""

# Scoring a cached video needs none of these, and they import torch, pandas or SciPy.
__lazy_modules__ = [
    "clipjury.backend.api.study_client",
    "clipjury.backend.label_formats.table",
    "clipjury.backend.labels.exporter",
    "clipjury.backend.labels.import_plan",
    "clipjury.backend.labels.import_results",
    "clipjury.backend.labels.importer",
    "clipjury.backend.labels.video_matching",
    "clipjury.backend.library.name_patterns",
    "clipjury.backend.library.references",
    "clipjury.backend.library.search",
    "clipjury.backend.library.selection",
    "clipjury.backend.library.videos",
    "clipjury.backend.reporting.leaderboard",
    "clipjury.backend.reporting.options",
    "clipjury.backend.reporting.table_formats",
    "clipjury.backend.reporting.threshold",
    "clipjury.backend.reporting.threshold_export",
    "clipjury.backend.training.calibrate",
    "pandas",
]

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, Self, Unpack

import pandas as pd

from ..errors import UserError, translate_os_errors
from ..label_formats.table import TableOptions
from ..labels.exporter import build_export_table
from ..labels.import_plan import ImportChoice
from ..labels.import_results import ImportResult
from ..labels.importer import import_labels
from ..labels.video_matching import LabelFile
from ..library.name_patterns import NamePattern
from ..library.references import add_videos_with_references
from ..library.search import LibraryQuery, list_library
from ..library.selection import select_file_ids
from ..library.videos import AddResult, add_videos, set_removed, tag_videos
from ..raw_formats import RawOptions
from ..reference.results import parse_reference_options
from ..reporting.leaderboard import Leaderboard, build_all_leaderboards, build_leaderboard
from ..reporting.options import LeaderboardArguments, LeaderboardOptions
from ..reporting.table_formats import build_leaderboard_frame
from ..reporting.threshold import ThresholdConfig, ThresholdSplit, split_library
from ..reporting.threshold_export import Selection, export_split
from ..training.calibrate import CalibrationResult, calibrate_scorer
from ..training.upgrade import prepare_workspace
from ..workspace.roles import Role
from .frames import StrPath
from .scoring_client import PathsInput, ScoringClient, list_paths
from .study_client import StudyClient
from .tables import DATAFRAME_NAME, LabelOptions, TableInput, get_video_directory, open_as_table_file


class WorkspaceClient(ScoringClient):
    """A workspace's videos, labels and scorers. Create one with `clipjury.open_workspace`."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<WorkspaceClient of {self.directory}>"

    @property
    def directory(self) -> Path:
        return self._workspace.persistent_directory

    @property
    def studies(self) -> StudyClient:
        """Creating studies and reading their results."""
        self._prepare_library()
        return StudyClient(self._workspace, self._role, self._progress)

    def close(self) -> None:
        """Close the database connections. Every change is already saved."""
        self._workspace.close()

    @translate_os_errors()
    def add_videos(
        self,
        paths: PathsInput,
        *,
        pattern: str | None = None,
        copy: bool = False,
        reference: StrPath | None = None,
        vmaf_model: str | None = None,
        **raw_options: Unpack[RawOptions],
    ) -> AddResult:
        """Add files and directories to the library, with tags from a `pattern` such as "{system}/{source}".

        The files stay in place, unless `copy` stores them in the workspace.
        """
        name_pattern = NamePattern(pattern) if pattern else None
        input_paths = list_paths(paths, raw_options)
        if references := parse_reference_options(reference, vmaf_model, raw_options):
            return add_videos_with_references(
                self._workspace, self._role, input_paths, references, self._progress, name_pattern, copy=copy
            )
        return add_videos(self._workspace, self._role, input_paths, self._progress, name_pattern, copy=copy)

    @translate_os_errors()
    def import_labels(
        self,
        table: TableInput,
        *,
        videos: StrPath | None = None,
        mode: Literal["replace", "append"] | None = None,
        import_id: int | None = None,
        name: str = DATAFRAME_NAME,
        **options: Unpack[LabelOptions],
    ) -> ImportResult:
        """Store the labels of a file or a DataFrame, and add the videos that it names from the directory `videos`.

        `mode` resolves labels that overlap earlier ones, and `import_id` picks the import to replace. `name`
        identifies a DataFrame in the import history.
        """
        _require_choice("mode", mode, ("replace", "append", None))
        choice = ImportChoice.from_flags(mode == "replace", mode == "append", import_id)
        with open_as_table_file(table, name) as path:
            label_file = LabelFile(path, get_video_directory(table, videos), TableOptions(**options))
            return import_labels(self._workspace, self._role, label_file, self._progress, choice)

    @translate_os_errors()
    def export(self, what: str = "labels") -> pd.DataFrame:
        """Return a table of labels, ratings, votes, mos or scores, as `clipjury labels export` writes it."""
        if what == "scores":
            self._prepare_library()
        return build_export_table(self._workspace, self._role, what)

    @translate_os_errors()
    def calibrate(
        self,
        question: str | None = None,
        *,
        base: Literal["starter", "ranker", "verbalizer"] | None = None,
        head: Literal["default", "paper"] = "default",
        seed: int = 0,
    ) -> CalibrationResult:
        """Retrain on the labels of `question`. The new scorer becomes active unless it is clearly worse."""
        _require_choice("base", base, ("starter", "ranker", "verbalizer", None))
        _require_choice("head", head, ("default", "paper"))
        return calibrate_scorer(self._workspace, self._role, self._progress, question, base, head, seed)

    @translate_os_errors()
    def filter_videos(
        self,
        threshold: float | None = None,
        *,
        search: str = "",
        drop_stills: bool = False,
        drop_thumbnails: bool = False,
        question: str | None = None,
        scorer: str | None = None,
        kept_path: StrPath | None = None,
        dropped_path: StrPath | None = None,
        table_path: StrPath | None = None,
        force: bool = False,
    ) -> "ThresholdSplit":
        """Split the library at `threshold`, by default the median, and write each list that has a path."""
        self._prepare_library()
        config = ThresholdConfig(threshold, search, drop_stills, drop_thumbnails, question, scorer)
        split = split_library(self._workspace, self._role, config)
        paths: dict[Selection, StrPath | None] = {"kept": kept_path, "dropped": dropped_path, "all": table_path}
        export_split(split, {name: Path(path).expanduser() for name, path in paths.items() if path}, force)
        return split

    @translate_os_errors()
    def get_leaderboard(self, question: str | None = None, **options: Unpack[LeaderboardArguments]) -> Leaderboard:
        """Rank the library's systems, by the model, by people and by other metrics."""
        self._prepare_library()
        return build_leaderboard(self._workspace, self._role, question, LeaderboardOptions(**options), self._progress)

    @translate_os_errors()
    def get_leaderboard_table(self, **options: Unpack[LeaderboardArguments]) -> pd.DataFrame:
        """Return one row for each system, with the scores and paired differences for every question."""
        self._prepare_library()
        leaderboards = build_all_leaderboards(
            self._workspace, self._role, LeaderboardOptions(**options), self._progress
        )
        return build_leaderboard_frame(leaderboards)

    @translate_os_errors()
    def list_videos(self, search: str = "", *, removed: bool = False) -> pd.DataFrame:
        """Return one row for each file of the library that matches `search`, with its score and its tags."""
        self._prepare_library()
        return list_library(self._workspace, self._role, LibraryQuery(search, removed=removed), None).to_frame()

    @translate_os_errors()
    def tag_videos(self, paths: PathsInput = (), *, tags: Mapping[str, str], search: str = "") -> int:
        """Set `tags` on the files at or below `paths` that match `search`, and return their number."""
        file_ids = select_file_ids(self._workspace, self._role, list_paths(paths), search)
        tag_videos(self._workspace, self._role, file_ids, tags)
        return len(file_ids)

    @translate_os_errors()
    def remove_videos(self, paths: PathsInput = (), *, search: str = "") -> int:
        """Remove the files that `tag_videos` would select, and return their number. Nothing is deleted."""
        file_ids = select_file_ids(self._workspace, self._role, list_paths(paths), search)
        set_removed(self._workspace, self._role, file_ids, removed=True)
        return len(file_ids)

    @translate_os_errors()
    def restore_videos(self, paths: PathsInput = (), *, search: str = "") -> int:
        """Undo `remove_videos`, and return the number of files."""
        file_ids = select_file_ids(self._workspace, self._role, list_paths(paths), search, removed=True)
        set_removed(self._workspace, self._role, file_ids, removed=False)
        return len(file_ids)

    def _prepare_library(self) -> None:
        """Score the library's videos that have no stored score, as after an upgrade."""
        self._role.require(Role.OWNER, "see the library")
        prepare_workspace(self._workspace, self._progress, include_library=True)


def _require_choice(parameter: str, value: object, choices: tuple[object, ...]) -> None:
    if value not in choices:
        raise UserError(f"{parameter} must be one of {', '.join(map(repr, choices))}, got {value!r}.")
