"""Copying a local workspace into a Space's storage bucket."""

import tempfile
from pathlib import Path

from ...db import video_files, videos
from ...db.database import copy_database
from ..files import compute_content_hash
from ..hub import replication
from ..library import media
from ..library.demo import DEMO_FEATURES_DIRECTORY
from ..raw_formats import resolve_raw_format
from ..workspace.workspace import Workspace
from .space_client import SpaceClient


def count_user_videos(workspace: Workspace) -> int:
    if workspace.is_new:
        return 0
    with workspace.sessions() as session:
        return sum(not video.demo for video in videos.list_videos(session))


def has_user_data(client: SpaceClient) -> bool:
    """Whether the bucket has labels or videos other than the demo, which the app adds when it starts."""
    replica_names = client.list_bucket_directory(replication.REPLICA_DIRECTORY)
    if Path(replication.LABELS_MARKER_PATH).name in replica_names:
        return True
    demo_hashes = {path.stem for path in DEMO_FEATURES_DIRECTORY.iterdir()}
    return bool(replica_names and client.list_bucket_directory("uploads") - demo_hashes)


def upload_workspace(workspace: Workspace, client: SpaceClient) -> int:
    """Upload every video, feature file and head, then the database. Return the count of videos without a single file.

    The database is uploaded last, so an interrupted deploy can be repeated.
    """
    files = [(path, f"heads/{path.name}") for path in workspace.heads_directory.glob("[!.]*.safetensors")]
    missing_count = 0
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary_directory:
        staged_workspace = Workspace(Path(temporary_directory, "workspace"), workspace.profile)
        workspace.sessions  # noqa: B018  # migrates the database before it is copied
        copy_database(workspace.database_path, staged_workspace.database_path)
        with staged_workspace.write_transaction() as session:
            for video in videos.list_videos(session, removed_too=True):
                path, upload_name = media.get_input_path(workspace, video), video.hash
                if path.is_file() and media.is_file_current(workspace, video):
                    # An upload is named by the hash of its bytes, which for a raw video is not the video's hash.
                    upload_name = compute_content_hash(path) if resolve_raw_format(path) else video.hash
                    files.append((path, f"uploads/{upload_name}"))
                else:
                    missing_count += 1
                if (feature_path := workspace.feature_cache.get_path(video.hash)).exists():
                    files.append((feature_path, feature_path.relative_to(workspace.persistent_directory).as_posix()))
                video_files.relocate_contents(session, {video.id: f"uploads/{upload_name}"})
        client.upload_bucket_files(files)
        _upload_database(staged_workspace.database_path, Path(temporary_directory, "bucket"), client)
    return missing_count


def _upload_database(database_path: Path, staging_directory: Path, client: SpaceClient) -> None:
    run_names = filter(str.isdigit, client.list_bucket_directory(replication.REPLICA_DIRECTORY))
    replication.write_snapshot(database_path, staging_directory, max(map(int, run_names), default=0) + 1)
    replication.write_labels_marker(staging_directory)
    paths = [path for path in staging_directory.rglob("*") if path.is_file()]
    client.upload_bucket_files([(path, path.relative_to(staging_directory).as_posix()) for path in paths])
