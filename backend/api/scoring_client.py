"""Scoring and comparing with a workspace's scorers and feature cache. Nothing here changes its library."""

# Scoring a cached video needs none of these, and they import torch, pandas or SciPy.
__lazy_modules__ = [
    "clipjury.backend.comparison.directories",
    "clipjury.backend.library.name_patterns",
    "clipjury.backend.scoring.compare",
    "pandas",
]

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict, Unpack

import pandas as pd

from ..comparison.directories import DirectoryComparison, compare_directories
from ..errors import UnreadableVideoError, UserError, translate_os_errors
from ..extraction.pipeline import FileFailure
from ..library.name_patterns import NamePattern
from ..raw_formats import FrameRate, RawOptions, attach_raw_options, is_collection
from ..reference.results import parse_reference_options
from ..scoring.compare import ComparisonResult, compare_files
from ..scoring.inventory import INVENTORY_COLUMNS, Inventory, InventoryRow
from ..scoring.results import VideoScore
from ..scoring.score_files import extract_and_score_files, score_files
from ..workspace.jobs import Progress
from ..workspace.roles import Role
from ..workspace.workspace import Workspace
from .frames import StrPath, VideoInput, get_input_name, open_as_file

type PathsInput = StrPath | Iterable[StrPath]


class ScoreOptions(TypedDict, total=False):
    """The keyword arguments of every method that scores. Without `question` or `scorer`, the active scorer is used."""

    question: str | None  # selects the latest calibration for this question
    scorer: str | None  # selects a version
    reference: StrPath | None  # a source video, or a directory of them, for VMAF, PSNR and SSIM
    vmaf_model: str | None  # another VMAF model, such as "neg"
    size: str | tuple[int, int] | None  # of raw video
    pixel_format: str | None  # of raw video


class ScoringClient:
    """The scoring methods of `WorkspaceClient`. `fps` is the rate of arrays, raw video and frame directories."""

    def __init__(self, workspace: Workspace, role: Role = Role.OWNER, progress: Progress | None = None) -> None:
        self._workspace, self._role, self._progress = workspace, role, progress or Progress()

    @translate_os_errors()
    def score(self, video: VideoInput, fps: FrameRate = None, **options: Unpack[ScoreOptions]) -> VideoScore:
        """Score a file, or RGB frames of shape (frames, height, width, 3) that play at `fps` (30 by default)."""
        with open_as_file(video, _get_raw_options(fps, options)) as path:
            if is_collection(path):
                raise UserError(f"{path} is a directory. Pass fps if it holds frames, or use score_table.")
            (result,) = self.score_videos(path, fps=fps, **options)
        if isinstance(result, FileFailure):
            raise UnreadableVideoError(result.error)
        return replace(result, file=get_input_name(video))

    def score_videos(
        self, paths: PathsInput, *, fps: FrameRate = None, **options: Unpack[ScoreOptions]
    ) -> Iterator[VideoScore | FileFailure]:
        """Yield a score or a failure for each file in `paths`, in order. Directories are searched recursively."""
        input_paths, arguments = list_paths(paths, _get_raw_options(fps, options)), _parse_options(fps, **options)
        with translate_os_errors():
            yield from score_files(self._workspace, self._role, input_paths, self._progress, **arguments)

    def score_rows(
        self, paths: PathsInput, *, fps: FrameRate = None, **options: Unpack[ScoreOptions]
    ) -> Iterator[InventoryRow]:
        """Yield the rows of `score_table` as each file finishes."""
        input_paths, arguments = list_paths(paths, _get_raw_options(fps, options)), _parse_options(fps, **options)
        with translate_os_errors():
            results = extract_and_score_files(self._workspace, self._role, input_paths, self._progress, **arguments)
            yield from map(Inventory().build_row, results)

    def score_table(self, paths: PathsInput, *, fps: FrameRate = None, **options: Unpack[ScoreOptions]) -> pd.DataFrame:
        """Return one row for every file in `paths`, including duplicates and failures."""
        return pd.DataFrame(
            [vars(row) for row in self.score_rows(paths, fps=fps, **options)], columns=INVENTORY_COLUMNS
        )

    @translate_os_errors()
    def compare(
        self, a: VideoInput, b: VideoInput, fps: FrameRate = None, **options: Unpack[ScoreOptions]
    ) -> ComparisonResult:
        """Return how `a` looks beside `b`. Each is a file or frames, as in `score`."""
        raw_options, arguments = _get_raw_options(fps, options), _parse_options(fps, **options)
        with open_as_file(a, raw_options) as path_a, open_as_file(b, raw_options) as path_b:
            if is_collection(path_a) and is_collection(path_b):
                raise UserError(f"{path_a} and {path_b} are directories. Use a workspace's compare_directories.")
            result = compare_files(self._workspace, self._role, path_a, path_b, self._progress, **arguments).to_result()
        return replace(result, a=replace(result.a, file=get_input_name(a)), b=replace(result.b, file=get_input_name(b)))

    @translate_os_errors()
    def compare_directories(
        self,
        a: StrPath,
        b: StrPath,
        *,
        pattern: str | None = None,
        fps: FrameRate = None,
        **options: Unpack[ScoreOptions],
    ) -> DirectoryComparison:
        """Pair the files of two directories by name or by `pattern`, compare each pair, and rank the directories."""
        path_a, path_b = list_paths([a, b], _get_raw_options(fps, options))
        name_pattern = NamePattern(pattern) if pattern else None
        return compare_directories(
            self._workspace, self._role, path_a, path_b, self._progress, name_pattern, **_parse_options(fps, **options)
        )


def list_paths(paths: PathsInput, raw_options: RawOptions | None = None) -> list[Path]:
    paths = [paths] if isinstance(paths, str | os.PathLike) else paths
    return [attach_raw_options(path, raw_options or {}).expanduser() for path in paths]


def _get_raw_options(fps: FrameRate, options: ScoreOptions) -> RawOptions:
    return RawOptions(fps=fps, size=options.get("size"), pixel_format=options.get("pixel_format"))


def _parse_options(
    fps: FrameRate,
    question: str | None = None,
    scorer: str | None = None,
    reference: StrPath | None = None,
    vmaf_model: str | None = None,
    size: str | tuple[int, int] | None = None,
    pixel_format: str | None = None,
) -> dict[str, Any]:
    """Return `ScoreOptions` as the backend's keyword arguments. An unknown option raises `TypeError`."""
    references = parse_reference_options(
        reference, vmaf_model, RawOptions(fps=fps, size=size, pixel_format=pixel_format)
    )
    return {"question": question, "version": scorer, "references": references}
