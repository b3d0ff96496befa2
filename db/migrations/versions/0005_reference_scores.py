"""Reference videos and full-reference metric scores."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "video_references",
        sa.Column("video_id", sa.Integer(), sa.ForeignKey("videos.id"), primary_key=True),
        sa.Column("reference_video_id", sa.Integer(), sa.ForeignKey("videos.id"), nullable=False),
        sa.Column("offset_frames", sa.Integer(), nullable=False),
    )
    op.create_table(
        "metric_scores",
        sa.Column("video_id", sa.Integer(), sa.ForeignKey("videos.id"), primary_key=True),
        sa.Column("metric", sa.String(), primary_key=True),
        sa.Column("value", sa.Double(), nullable=False),
    )
