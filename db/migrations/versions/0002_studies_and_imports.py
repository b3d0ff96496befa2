"""Studies, imports that can be undone, other models' scores, and removal."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def _off(name: str) -> "sa.Column[bool]":
    return sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())


def _id() -> "sa.Column[int]":
    return sa.Column("id", sa.Integer(), primary_key=True)


def _link(name: str, table: str, nullable: bool = False) -> "sa.Column[int]":
    return sa.Column(name, sa.Integer(), sa.ForeignKey(f"{table}.id"), nullable=nullable)


def upgrade() -> None:
    _add_columns()
    _add_tables()
    op.execute("DELETE FROM scores")  # made again from the percepts, now with `unfamiliar`
    op.execute("UPDATE batches SET uid = 'b' || lower(hex(randomblob(8)))")
    op.execute(
        "UPDATE videos SET kilobits = json_extract(info, '$.size_bytes') * 0.008 / json_extract(info, '$.seconds') "
        "WHERE json_extract(info, '$.frames') > 1"
    )
    op.execute(
        "INSERT INTO imports (id, name, added, changed, batch_ids, replaced, created) "
        "SELECT id, name, 0, 0, json_array(id), '{}', created FROM batches WHERE kind = 'import'"
    )
    for table, item in (("ratings", "item_id"), ("votes", "a_item_id"), ("imported_mos", "item_id")):
        op.execute(
            f"UPDATE {table} SET import_id = "
            f"(SELECT imports.id FROM imports JOIN items ON items.batch_id = imports.id WHERE items.id = {item})"
        )
        op.execute(f"UPDATE imports SET added = added + (SELECT count(*) FROM {table} WHERE import_id = imports.id)")


def _add_columns() -> None:
    op.add_column("videos", sa.Column("prompt", sa.String()))
    op.add_column("videos", sa.Column("kilobits", sa.Double()))
    op.add_column("videos", _off("removed"))
    op.create_index("ix_videos_removed", "videos", ["id"], sqlite_where=sa.text("removed = 1"))
    op.add_column("batches", sa.Column("uid", sa.String(), nullable=False, server_default=""))
    op.add_column("batches", _off("removed"))
    op.add_column("items", sa.Column("facts", sa.JSON()))
    op.add_column("raters", sa.Column("key", sa.String()))
    op.create_index("ix_raters_key", "raters", ["key"])
    op.add_column("votes", _off("sighted"))
    op.add_column("scores", _off("unfamiliar"))
    for table in ("ratings", "votes", "imported_mos"):
        op.add_column(table, sa.Column("import_id", sa.Integer()))


def _add_tables() -> None:
    op.create_table(
        "imported_scores",
        _id(),
        sa.Column("model", sa.String(), nullable=False),
        sa.Column("higher_is_better", sa.Boolean(), nullable=False),
        _link("item_id", "items"),
        sa.Column("value", sa.Double(), nullable=False),
        sa.Column("import_id", sa.Integer()),
        sa.UniqueConstraint("model", "item_id"),
    )
    op.create_index("ix_imported_scores_item_id", "imported_scores", ["item_id"])
    op.create_table(
        "imports",
        _id(),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("added", sa.Integer(), nullable=False),
        sa.Column("changed", sa.Integer(), nullable=False),
        sa.Column("batch_ids", sa.JSON(), nullable=False),
        sa.Column("replaced", sa.JSON(), nullable=False),
        sa.Column("created", sa.DateTime(), nullable=False),
    )
    op.create_table(
        "studies",
        sa.Column("batch_id", sa.Integer(), sa.ForeignKey("batches.id"), primary_key=True),
        sa.Column("link", sa.String(), unique=True),
        sa.Column("design", sa.JSON(), nullable=False),
        sa.Column("question_ids", sa.JSON(), nullable=False),
    )
    op.create_table(
        "trials",
        _id(),
        sa.Column("key", sa.String(), nullable=False, unique=True),
        _link("rater_id", "raters"),
        sa.Column("kind", sa.String(), nullable=False),
        _link("a_video_id", "videos"),
        _link("b_video_id", "videos", nullable=True),
        sa.Column("wrecked", sa.String()),
        sa.Column("outcome", sa.String()),
    )
    op.create_index("ix_trials_rater_id", "trials", ["rater_id"])
    op.create_table(
        "settings", sa.Column("name", sa.String(), primary_key=True), sa.Column("value", sa.String(), nullable=False)
    )
