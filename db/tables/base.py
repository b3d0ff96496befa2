"""The declarative base and the column types that several tables use."""

from datetime import UTC, datetime
from typing import Annotated, Any, ClassVar

from sqlalchemy import JSON, ForeignKey, MetaData, false
from sqlalchemy.orm import DeclarativeBase, mapped_column

Id = Annotated[int, mapped_column(primary_key=True)]
CreationTime = Annotated[datetime, mapped_column(default=lambda: datetime.now(UTC))]
BatchId = Annotated[int, mapped_column(ForeignKey("batches.id"))]
QuestionId = Annotated[int, mapped_column(ForeignKey("questions.id"))]
RaterId = Annotated[int, mapped_column(ForeignKey("raters.id"))]
ItemId = Annotated[int, mapped_column(ForeignKey("items.id"), index=True)]
ImportId = Annotated[int | None, mapped_column()]  # of the import that added the row
DefaultFalse = Annotated[bool, mapped_column(default=False, server_default=false())]


class Base(DeclarativeBase):
    # SQLite can only alter constraints that have names.
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar = {dict[str, Any]: JSON, dict[str, str]: JSON, list[int]: JSON}
