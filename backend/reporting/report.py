"""The contents of the report."""

import hashlib
import platform
from dataclasses import dataclass
from datetime import UTC, date, datetime
from importlib import metadata

import pandas as pd

from ..library.file_refresh import exclude_changed_files
from ..library.search import LibraryListing, LibraryQuery, list_library
from ..perception.checkpoints import Checkpoint
from ..scoring.registry import load_active_scorer
from ..scoring.versions import ScorerVersion, list_versions
from ..studies.admin import list_studies
from ..studies.results import StudyResults, get_study_results
from ..version import VERSION
from ..workspace.jobs import Progress
from ..workspace.roles import Role
from ..workspace.workspace import Workspace
from .file_selection import filter_by_tags, relabel_systems
from .findings import write_findings
from .leaderboard import Leaderboard, build_all_leaderboards, load_scored_files
from .options import LeaderboardOptions
from .pictures import Pictures, collect_pictures

MAX_LISTED_VIDEOS = 200
CITED_PACKAGES = ("torch", "transformers", "av")


@dataclass(frozen=True)
class Report:
    created: date
    workspace_id: str
    options: LeaderboardOptions
    findings: list[str]
    leaderboards: list[Leaderboard]
    scores: list[float]  # of all videos, on the listing's scale
    pictures: Pictures
    listing: LibraryListing
    studies: list[StudyResults]
    calibrations: list[ScorerVersion]  # those that its scores come from
    versions: dict[str, str]


def get_workspace_id(workspace: Workspace) -> str:
    """Return a value by which a report recognizes its workspace, without revealing the path."""
    return hashlib.sha256(bytes(workspace.persistent_directory)).hexdigest()[:16]


def build_report(
    workspace: Workspace, role: Role, options: LeaderboardOptions | None = None, progress: Progress | None = None
) -> Report:
    """`options` and `progress` are those of `build_leaderboard`."""
    options = options or LeaderboardOptions()
    leaderboards, scorer = build_all_leaderboards(workspace, role, options, progress), load_active_scorer(workspace)
    files = filter_by_tags(exclude_changed_files(load_scored_files(workspace, scorer))[0], options.where)
    files = relabel_systems(files, options.rank_by) if options.rank_by else files
    first_table = next((table for leaderboard in leaderboards for table in leaderboard.boards), None)
    systems = [standing.system for standing in first_table.standings] if first_table else []
    with_crop = bool(first_table and first_table.compares_encodes)
    summaries = list_studies(workspace, role)
    studies = (get_study_results(workspace, role, summary.id) for summary in summaries if not summary.removed)
    used_versions = {scorer.id, *(leaderboard.version for leaderboard in leaderboards)}
    return Report(
        created=datetime.now(UTC).date(),
        workspace_id=get_workspace_id(workspace),
        options=options,
        findings=write_findings(leaderboards, files, scorer.scale),
        leaderboards=leaderboards,
        scores=scorer.scale.from_quality(files["quality"].to_numpy()).tolist(),
        pictures=collect_pictures(workspace, files, systems, scorer.scale, with_crop, progress or Progress()),
        listing=_list_best_files(workspace, role, files),
        studies=[study for study in studies if study.analyses],
        calibrations=[row for row in list_versions(workspace, role) if row.question and row.id in used_versions],
        versions=_list_versions_used(workspace, leaderboards),
    )


def _list_best_files(workspace: Workspace, role: Role, files: pd.DataFrame) -> LibraryListing:
    return list_library(workspace, role, LibraryQuery(), MAX_LISTED_VIDEOS, file_ids=files["file_id"].tolist())


def _list_versions_used(workspace: Workspace, leaderboards: list[Leaderboard]) -> dict[str, str]:
    profile = workspace.profile
    checkpoints = [value for value in vars(profile).values() if isinstance(value, Checkpoint)]
    return {
        "ClipJury": VERSION,
        **{f"Scorer for {row.question}": f"{row.version}: {row.scorer}" for row in leaderboards if row.version},
        "Profile": f"{profile.name}, fingerprint {profile.fingerprint}",
        # A local model's name is a path, of which only the last component is shown.
        **{checkpoint.name.replace("\\", "/").rpartition("/")[2]: checkpoint.revision for checkpoint in checkpoints},
        "Python": platform.python_version(),
        **{package: metadata.version(package) for package in CITED_PACKAGES},
    }
