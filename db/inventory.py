"""An inventory of the user data in a database, for checking that one database contains another."""

from collections import Counter
from typing import Any

from sqlalchemy import Select, select
from sqlalchemy.orm import Session, aliased

from .tables import Batch, ImportedMos, ImportedScore, Item, Question, Rater, Rating, Study, Video, VideoFile, Vote

type Inventory = dict[str, Counter[tuple[Any, ...]]]


def load_inventory(session: Session) -> Inventory:
    """Return a multiset of rows for each kind of data. Rows hold names and values, since ids differ by database."""
    item_b = aliased(Item)
    queries: dict[str, Select[*tuple[Any, ...]]] = {
        "ratings": select(Rating.value, Question.name, Rater.name, Item.name)
        .join_from(Rating, Question)
        .join_from(Rating, Rater)
        .join_from(Rating, Item),
        "votes": select(Vote.value, Question.name, Rater.name, Item.name, item_b.name)
        .join_from(Vote, Question)
        .join_from(Vote, Rater)
        .join(Item, Item.id == Vote.a_item_id)
        .join(item_b, item_b.id == Vote.b_item_id),
        "MOS labels": select(ImportedMos.value, Question.name, Item.name)
        .join_from(ImportedMos, Question)
        .join_from(ImportedMos, Item),
        "imported scores": select(ImportedScore.value, ImportedScore.model, Item.name).join_from(ImportedScore, Item),
        "studies": select(Batch.name).join_from(Study, Batch),
        "videos": select(Video.hash).where(~Video.demo),
    }
    inventory = {kind: Counter(map(tuple, session.execute(query))) for kind, query in queries.items()}
    # A tag that was given another value was edited, not lost.
    files = session.scalars(select(VideoFile).where(~VideoFile.demo))
    return inventory | {"tags": Counter({(file.name, tag_name) for file in files for tag_name in file.tags})}
