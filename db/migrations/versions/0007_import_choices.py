"""Import ids that are never reused, a count of removed labels, and the file that each batch was read from."""

import ast
import re

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

# The key of an imported batch was: the question or model, the kind, the path as a Python literal, and a counter.
PATH_IN_KEY = re.compile(r""" (?:mos|ratings|votes|scores) ('.*'|".*") \d+(?: \w+)?$""")


def upgrade() -> None:
    with op.batch_alter_table("imports", recreate="always", table_kwargs={"sqlite_autoincrement": True}) as imports:
        imports.add_column(sa.Column("removed", sa.Integer(), nullable=False, server_default="0"))
    op.drop_column("batches", "digest")
    op.add_column("batches", sa.Column("path", sa.String()))
    op.add_column("batches", sa.Column("file_signature", sa.String()))
    connection = op.get_bind()
    for batch_id, key in connection.exec_driver_sql("SELECT id, key FROM batches WHERE kind = 'import'").all():
        if match := PATH_IN_KEY.search(key):
            path = ast.literal_eval(match[1]).encode(errors="replace").decode()
            connection.exec_driver_sql("UPDATE batches SET path = ? WHERE id = ?", (path, batch_id))
