"""Distinct files that borrow a demo clip's features, so that whole libraries need no model inference."""

import zlib
from dataclasses import replace

from clipjury.backend.files import compute_content_hash
from clipjury.backend.library.demo import DEMO_DIRECTORY
from clipjury.backend.library.name_patterns import NamePattern
from clipjury.backend.library.search import LibraryQuery, list_library
from clipjury.backend.library.videos import add_videos
from clipjury.backend.reporting.leaderboard import build_leaderboard
from clipjury.backend.reporting.options import LeaderboardOptions
from clipjury.backend.workspace.jobs import Progress
from tests.support.workspaces import OWNER, load_demo_features

# Source → CRF in the file's name → the demo clip, best first.
LADDERS = {
    "old_town_0": {22: "bunny_crf23", 40: "bunny_crf43"},
    "old_town_1": {22: "signer_crf21", 40: "signer_crf45"},
    "toy": {22: "toy_crf24", 40: "toy_crf39"},
}
LADDER_PATTERN = "{system}/{source}_crf{crf}"


def write_variant(workspace, path, clip, bitrate_factor=1.0):
    """Copy a demo `clip` with an empty MP4 box that makes its hash unique, and cache its features."""
    original_path = DEMO_DIRECTORY / f"{clip}.mp4"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(original_path.read_bytes() + b"\0\0\0\x0cfree" + zlib.crc32(bytes(path)).to_bytes(4))
    features = load_demo_features()[compute_content_hash(original_path)]
    size = path.stat().st_size
    info = replace(features.info, size_bytes=size, stream_bytes=round(size * bitrate_factor))
    workspace.feature_cache.save(compute_content_hash(path), replace(features, info=info))
    return path


def write_ladders(workspace, directory, bitrate_factors):
    """Write `LADDERS` for each system, with the same pictures at its factor of the bitrate."""
    for system, factor in bitrate_factors.items():
        for source, clips in LADDERS.items():
            for crf, clip in clips.items():
                write_variant(workspace, directory / system / f"{source}_crf{crf}.mp4", clip, factor)
    return directory


def add_directory(workspace, directory, pattern=None):
    return add_videos(workspace, OWNER, [directory], Progress(), NamePattern(pattern) if pattern else None)


def list_entries(workspace, search="", **query):
    return list_library(workspace, OWNER, LibraryQuery(search, **query), page_size=None).entries


def get_boards(workspace, question=None, **options):
    return {
        board.by: board for board in build_leaderboard(workspace, OWNER, question, LeaderboardOptions(**options)).boards
    }
