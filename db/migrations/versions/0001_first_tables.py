"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "batches",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("digest", sa.String(), nullable=True),
        sa.Column("created", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_batches")),
        sa.UniqueConstraint("key", name=op.f("uq_batches_key")),
    )
    op.create_table(
        "questions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("low", sa.Double(), nullable=False),
        sa.Column("high", sa.Double(), nullable=False),
        sa.Column("higher_is_better", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_questions")),
        sa.UniqueConstraint("name", name=op.f("uq_questions_name")),
    )
    op.create_table(
        "videos",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("hash", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("path", sa.String(), nullable=False),
        sa.Column("stamp", sa.String(), nullable=False),
        sa.Column("source", sa.String(), nullable=True),
        sa.Column("system", sa.String(), nullable=True),
        sa.Column("replaced", sa.Boolean(), nullable=False),
        sa.Column("demo", sa.Boolean(), nullable=False),
        sa.Column("info", sa.JSON(), nullable=False),
        sa.Column("created", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_videos")),
        sa.UniqueConstraint("hash", name=op.f("uq_videos_hash")),
    )
    op.create_index(op.f("ix_videos_path"), "videos", ["path"], unique=False)
    op.create_index(op.f("ix_videos_source"), "videos", ["source"], unique=False)
    op.create_table(
        "items",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("batch_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("video_id", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(["batch_id"], ["batches.id"], name=op.f("fk_items_batch_id")),
        sa.ForeignKeyConstraint(["video_id"], ["videos.id"], name=op.f("fk_items_video_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_items")),
        sa.UniqueConstraint("batch_id", "name", name=op.f("uq_items_batch_id_name")),
    )
    op.create_index(op.f("ix_items_video_id"), "items", ["video_id"], unique=False)
    op.create_table(
        "raters",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("batch_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["batch_id"], ["batches.id"], name=op.f("fk_raters_batch_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_raters")),
        sa.UniqueConstraint("batch_id", "name", name=op.f("uq_raters_batch_id_name")),
    )
    op.create_table(
        "scorers",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("profile", sa.String(), nullable=False),
        sa.Column("ranker", sa.String(), nullable=True),
        sa.Column("starter", sa.String(), nullable=True),
        sa.Column("calibration", sa.String(), nullable=True),
        sa.Column("question_id", sa.Integer(), nullable=True),
        sa.Column("created", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["question_id"], ["questions.id"], name=op.f("fk_scorers_question_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_scorers")),
    )
    op.create_table(
        "active_scorers",
        sa.Column("profile", sa.String(), nullable=False),
        sa.Column("scorer_id", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["scorer_id"], ["scorers.id"], name=op.f("fk_active_scorers_scorer_id")),
        sa.PrimaryKeyConstraint("profile", name=op.f("pk_active_scorers")),
    )
    op.create_table(
        "imported_mos",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("question_id", sa.Integer(), nullable=False),
        sa.Column("item_id", sa.Integer(), nullable=False),
        sa.Column("value", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["item_id"], ["items.id"], name=op.f("fk_imported_mos_item_id")),
        sa.ForeignKeyConstraint(["question_id"], ["questions.id"], name=op.f("fk_imported_mos_question_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_imported_mos")),
        sa.UniqueConstraint("question_id", "item_id", name=op.f("uq_imported_mos_question_id_item_id")),
    )
    op.create_index(op.f("ix_imported_mos_item_id"), "imported_mos", ["item_id"], unique=False)
    op.create_table(
        "ratings",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("question_id", sa.Integer(), nullable=False),
        sa.Column("rater_id", sa.Integer(), nullable=False),
        sa.Column("item_id", sa.Integer(), nullable=False),
        sa.Column("repeat", sa.Integer(), nullable=False),
        sa.Column("value", sa.Double(), nullable=False),
        sa.Column("created", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["item_id"], ["items.id"], name=op.f("fk_ratings_item_id")),
        sa.ForeignKeyConstraint(["question_id"], ["questions.id"], name=op.f("fk_ratings_question_id")),
        sa.ForeignKeyConstraint(["rater_id"], ["raters.id"], name=op.f("fk_ratings_rater_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_ratings")),
        sa.UniqueConstraint(
            "question_id", "rater_id", "item_id", "repeat", name=op.f("uq_ratings_question_id_rater_id_item_id_repeat")
        ),
    )
    op.create_index(op.f("ix_ratings_item_id"), "ratings", ["item_id"], unique=False)
    op.create_table(
        "scores",
        sa.Column("scorer_id", sa.String(), nullable=False),
        sa.Column("video_id", sa.Integer(), nullable=False),
        sa.Column("quality", sa.Double(), nullable=False),
        sa.Column("deviation", sa.Double(), nullable=False),
        sa.Column("mos_deviation", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["scorer_id"], ["scorers.id"], name=op.f("fk_scores_scorer_id")),
        sa.ForeignKeyConstraint(["video_id"], ["videos.id"], name=op.f("fk_scores_video_id")),
        sa.PrimaryKeyConstraint("scorer_id", "video_id", name=op.f("pk_scores")),
    )
    op.create_index(op.f("ix_scores_scorer_id_quality"), "scores", ["scorer_id", "quality"], unique=False)
    op.create_table(
        "votes",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("question_id", sa.Integer(), nullable=False),
        sa.Column("rater_id", sa.Integer(), nullable=False),
        sa.Column("a_item_id", sa.Integer(), nullable=False),
        sa.Column("b_item_id", sa.Integer(), nullable=False),
        sa.Column("repeat", sa.Integer(), nullable=False),
        sa.Column("value", sa.Double(), nullable=False),
        sa.Column("created", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["a_item_id"], ["items.id"], name=op.f("fk_votes_a_item_id")),
        sa.ForeignKeyConstraint(["b_item_id"], ["items.id"], name=op.f("fk_votes_b_item_id")),
        sa.ForeignKeyConstraint(["question_id"], ["questions.id"], name=op.f("fk_votes_question_id")),
        sa.ForeignKeyConstraint(["rater_id"], ["raters.id"], name=op.f("fk_votes_rater_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_votes")),
        sa.UniqueConstraint(
            "question_id",
            "rater_id",
            "a_item_id",
            "b_item_id",
            "repeat",
            name=op.f("uq_votes_question_id_rater_id_a_item_id_b_item_id_repeat"),
        ),
    )
    op.create_index(op.f("ix_votes_a_item_id"), "votes", ["a_item_id"], unique=False)
    op.create_index(op.f("ix_votes_b_item_id"), "votes", ["b_item_id"], unique=False)
