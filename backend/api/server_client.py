"""The operations that only the HTTP API needs."""

from dataclasses import replace
from pathlib import Path

from ..library.guest_uploads import extract_upload_features
from ..scoring.compare import ComparisonResult, compare_videos
from ..scoring.questions import OVERALL_QUESTION
from ..scoring.registry import select_scorer
from ..scoring.results import VideoScore, score_video
from ..workspace.roles import Role
from .client import WorkspaceClient

PRIVATE_QUESTION = "(private)"


class ServerClient(WorkspaceClient):
    """Also scores uploaded files, which unlike the server's own files are open to visitors."""

    def score_upload(self, path: Path, *, question: str | None = None, scorer: str | None = None) -> VideoScore:
        """Score a file that the server has received. A visitor may call this, and nothing of their file is kept."""
        self._require_selection_allowed(question, scorer)
        selected_scorer = select_scorer(self._workspace, question, scorer)
        (extracted,) = extract_upload_features(self._workspace, self._role, [path], self._progress)
        return self._redact_question(score_video(selected_scorer, extracted, path.name).display_score)

    def compare_uploads(
        self, a: Path, b: Path, *, question: str | None = None, scorer: str | None = None
    ) -> ComparisonResult:
        """Compare two files that the server has received, under the rules of `score_upload`."""
        self._require_selection_allowed(question, scorer)
        selected_scorer = select_scorer(self._workspace, question, scorer)
        sides = extract_upload_features(self._workspace, self._role, [a, b], self._progress)
        result = compare_videos(selected_scorer, sides, [a.name, b.name]).to_result()
        return replace(result, a=self._redact_question(result.a), b=self._redact_question(result.b))

    def _require_selection_allowed(self, question: str | None, scorer: str | None) -> None:
        if question is not None or scorer is not None:
            self._role.require(Role.OWNER, "choose a question or a scorer")

    def _redact_question(self, score: VideoScore) -> VideoScore:
        """Hide the wording of the owner's own question from a visitor."""
        is_visible = self._role == Role.OWNER or score.question == OVERALL_QUESTION
        return score if is_visible else replace(score, question=PRIVATE_QUESTION)
