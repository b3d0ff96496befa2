"""The Python API. The command line and the HTTP API call it too."""

from ..extraction.pipeline import FileFailure
from ..scoring.compare import ComparisonResult
from ..scoring.results import VideoScore
from .client import WorkspaceClient
from .functions import analyze_labels, compare, open_workspace, score, score_table

__all__ = [
    "ComparisonResult",
    "FileFailure",
    "VideoScore",
    "WorkspaceClient",
    "analyze_labels",
    "compare",
    "open_workspace",
    "score",
    "score_table",
]
