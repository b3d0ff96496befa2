"""The operations that only the command line needs."""

__lazy_modules__ = ["clipjury.backend.library.videos"]

from collections.abc import Callable

from ..errors import UnreadableVideoError
from ..library.videos import add_videos
from ..scoring.registry import select_scorer
from ..scoring.score_files import list_score_warnings
from .client import WorkspaceClient
from .frames import StrPath
from .scoring_client import list_paths


class CommandClient(WorkspaceClient):
    def create_score_gate(
        self, threshold: float, *, question: str | None = None, scorer: str | None = None
    ) -> Callable[[float], bool]:
        """Return a predicate for whether a score is at least as good as `threshold`, whichever way its scale runs."""
        higher_is_better = select_scorer(self._workspace, question, scorer).scale.higher_is_better
        return lambda score: score >= threshold if higher_is_better else score <= threshold

    def list_score_warnings(self, scored_count: int, unfamiliar_count: int) -> list[str]:
        """Return the caveats that the command line prints after a run with these counts."""
        return list_score_warnings(self._workspace, scored_count, unfamiliar_count)

    def create_player_query(self, a: StrPath, b: StrPath) -> str:
        """Add two files to the library, and return the URL query that opens them in the web app's player."""
        paths = list_paths([a, b])
        result = add_videos(self._workspace, self._role, paths, self._progress, infer_layout=False)
        if result.failures:
            raise UnreadableVideoError(" ".join(failure.error for failure in result.failures))
        return "?a={}&b={}".format(*(result.videos_by_path[path].hash for path in paths))
