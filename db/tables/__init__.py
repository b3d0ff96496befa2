"""The tables, one module for each subject. A schema change needs a migration; a test compares the two."""

from .base import Base
from .labels import Batch, Import, ImportedMos, ImportedScore, Item, Question, Rater, Rating, Vote
from .references import MetricScore, VideoReference
from .scores import ActiveScorer, Score, ScorerRecord
from .settings import Setting
from .studies import Study, Trial
from .videos import TAG_COLUMNS, Video, VideoFile

__all__ = [
    "TAG_COLUMNS",
    "ActiveScorer",
    "Base",
    "Batch",
    "Import",
    "ImportedMos",
    "ImportedScore",
    "Item",
    "MetricScore",
    "Question",
    "Rater",
    "Rating",
    "Score",
    "ScorerRecord",
    "Setting",
    "Study",
    "Trial",
    "Video",
    "VideoFile",
    "VideoReference",
    "Vote",
]
