"""Files, with their tags, separate from their content."""

import json
from pathlib import PurePosixPath
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

TAG_COLUMNS = ("source", "system", "prompt")
NO_PRIORITY, PATTERN_PRIORITY, USER_PRIORITY = 0, 2, 3


def upgrade() -> None:
    table = op.create_table(
        "video_files",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("video_id", sa.Integer(), sa.ForeignKey("videos.id"), nullable=False, index=True),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("origin", sa.String(), nullable=False, index=True),
        sa.Column("path", sa.String(), nullable=False),
        sa.Column("stamp", sa.String(), nullable=False),
        *(sa.Column(name, sa.String()) for name in TAG_COLUMNS),
        sa.Column("extra_tags", sa.JSON(), nullable=False),
        sa.Column("tag_priorities", sa.JSON(), nullable=False),
        sa.Column("removed", sa.Boolean(), nullable=False, server_default=sa.false()),
        sa.Column("demo", sa.Boolean(), nullable=False, server_default=sa.false()),
    )
    query = "SELECT id, name, path, stamp, source, system, prompt, removed, demo FROM videos WHERE NOT replaced"
    files = {video["id"]: _build_file_row(dict(video)) for video in op.get_bind().exec_driver_sql(query).mappings()}
    op.bulk_insert(table, list(files.values()))
    _convert_tag_history(files)


def _build_file_row(video: dict[str, Any]) -> dict[str, Any]:
    origin = video["name"] if video["path"].startswith("uploads/") else video["path"]
    priorities = {name: _infer_priority(name, video[name], origin) for name in TAG_COLUMNS}
    return video | {"video_id": video["id"], "origin": origin, "extra_tags": {}, "tag_priorities": priorities}


def _infer_priority(name: str, value: str | None, origin: str) -> int:
    """Earlier formats did not record who set a tag. A value that is not part of the path came from the user."""
    if not value or (name == "source" and value == PurePosixPath(origin).stem):
        return NO_PRIORITY
    return PATTERN_PRIORITY if value in origin else USER_PRIORITY


def _convert_tag_history(files: dict[int, dict[str, Any]]) -> None:
    """Rewrite the tags that each import replaced in the format of `video_files.set_tags`, so that undo still works."""
    connection = op.get_bind()
    current_tags = {str(file_id): dict(file) for file_id, file in files.items()}
    for import_id, text in connection.exec_driver_sql("SELECT id, replaced FROM imports ORDER BY id DESC").all():
        replaced = json.loads(text)
        changes: dict[str, dict[str, list[Any]]] = {}
        for file_id, old_tags in replaced.get("tags", {}).items():
            if file := current_tags.get(file_id):
                changes[file_id] = {
                    name: [value, _infer_priority(name, value, file["origin"]), file[name]]
                    for name, value in old_tags.items()
                }
                file.update(old_tags)
        connection.exec_driver_sql(
            "UPDATE imports SET replaced = ? WHERE id = ?", (json.dumps(replaced | {"tags": changes}), import_id)
        )
