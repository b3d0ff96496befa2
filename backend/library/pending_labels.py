"""Linking labels that were imported before their videos."""

from collections.abc import Sequence

from ...db import batches, video_files, videos
from ...db.tables import VideoFile
from ..label_formats.name_index import NameIndex
from ..label_formats.table import IDENTITY_FIELDS
from ..workspace.workspace import Workspace


def link_pending_labels(workspace: Workspace, files: Sequence[VideoFile]) -> None:
    """Link the items that name one of the newly added `files`. An item that has a hash matches by that alone."""
    if not files:
        return
    with workspace.write_transaction() as session:
        items = [(item, item.facts or {}) for item in batches.list_pending_items(session)]
        ids_by_hash = videos.get_ids_by_hash(session, (metadata["hash"] for _, metadata in items if "hash" in metadata))
        primary_ids = video_files.get_primary_file_ids(session, ids_by_hash.values())
        names = {item.name for item, metadata in items if "hash" not in metadata}
        files_by_name = (
            NameIndex((file.origin, file) for file in files).find_unambiguous_matches(names) if names else {}
        )
        tags_by_id = {}
        for item, metadata in items:
            file_id = None
            if "hash" in metadata:
                item.video_id = ids_by_hash.get(metadata["hash"])
                file_id = primary_ids.get(item.video_id or 0)
            elif file := files_by_name.get(item.name):
                item.video_id, file_id = file.video_id, file.id
            if file_id:
                tags_by_id[file_id] = {name: value for name, value in metadata.items() if name not in IDENTITY_FIELDS}
        video_files.set_tags(session, tags_by_id, video_files.TagPriority.USER, overwrite=False)
