"""Raters' resume tokens and exclusion, playback statistics, and a study's references and practice trials."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("raters", sa.Column("resume_token", sa.String()))
    op.add_column("raters", sa.Column("excluded", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("raters", sa.Column("reviewed", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("raters", sa.Column("watched_until", sa.Double()))
    op.add_column("trials", sa.Column("requested_at", sa.Double()))
    op.add_column("trials", sa.Column("playback", sa.JSON()))
    op.add_column("studies", sa.Column("reference_ids", sa.JSON(), nullable=False, server_default="{}"))
    op.add_column("studies", sa.Column("practice_trials", sa.JSON(), nullable=False, server_default="[]"))
    connection = op.get_bind()
    for (rater_id,) in connection.exec_driver_sql("SELECT id FROM raters JOIN studies USING (batch_id)").all():
        token = secrets.token_urlsafe(16)
        connection.exec_driver_sql("UPDATE raters SET resume_token = ? WHERE id = ?", (token, rater_id))
    op.execute(
        "UPDATE studies SET design = json_set(design, '$.order', 'spread') "
        "WHERE json_extract(design, '$.order') = 'informative'"
    )
    # A page that is open during the upgrade has already loaded its clips, and will not request them again.
    op.execute("UPDATE trials SET requested_at = 0")
    op.execute(
        "UPDATE raters SET excluded = 1 WHERE id IN (SELECT rater_id FROM trials "
        "WHERE kind = 'check' AND outcome IN ('answered', 'failed') "
        "GROUP BY rater_id HAVING 10 * sum(outcome = 'failed') >= count(*))"
    )
