"""Motion, faults and causes beside each score, and what an upgrade needs to know about each scorer."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

CAUSES = ("blur", "noise", "compression", "resolution", "exposure", "shake", "stutter")
COMPACT_FINGERPRINT = "7a71561ca3a01318"  # in every earlier release


def upgrade() -> None:
    op.add_column("scores", sa.Column("faults", sa.JSON(), nullable=False, server_default="[]"))
    for name in ("motion", *(f"{cause}_loss" for cause in CAUSES)):
        op.add_column("scores", sa.Column(name, sa.Double(), nullable=False, server_default="0"))
    op.add_column("scorers", sa.Column("profile_name", sa.String()))
    op.add_column("scorers", sa.Column("built_in_digest", sa.String()))
    op.execute(f"UPDATE scorers SET profile_name = 'compact' WHERE profile = '{COMPACT_FINGERPRINT}'")
