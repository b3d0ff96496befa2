"""A pair as the Compare page shows it: the verdict, its details and people's labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlalchemy.orm import Session

from ...db import reference_scores
from ...db.tables import Video
from ..causes import CAUSES
from ..extraction.pipeline import require_all_extracted
from ..extraction.tasks import ExtractedVideo
from ..library import media
from ..library.display_names import load_display_names
from ..library.guest_uploads import GuestUpload
from ..library.media import PlaybackSource
from ..scoring.compare import Comparison, compare_videos
from ..scoring.registry import load_active_scorer
from ..scoring.results import VideoScore
from ..scoring.score_files import collect_score_warnings
from ..scoring.score_store import extract_library_features
from ..scoring.verdict_reason import MIN_CAUSE_POINTS
from ..video.sample import VideoInfo
from ..workspace.jobs import Progress
from ..workspace.roles import Role
from ..workspace.workspace import Workspace
from .pair_labels import PairLabels, load_pair_labels

LINK_PREFIX_LENGTH = 16
GUEST_WARNING = "These videos are unlike anything that the model was calibrated on, so the intervals are wide."


@dataclass(frozen=True)
class PairSide:
    label: str  # "A" or "B"
    name: str  # with its system and source
    score: VideoScore
    playback: PlaybackSource
    info: VideoInfo
    metrics: dict[str, float]


@dataclass(frozen=True)
class PairReference:
    name: str
    playback: PlaybackSource  # a playback copy is made when the player first requests it
    offsets_seconds: list[float]  # the time in the reference at which A and B start


@dataclass(frozen=True)
class PairView:
    comparison: Comparison
    sides: list[PairSide]
    warnings: list[str]
    link: tuple[str, ...] = ()  # two hash prefixes, or the tokens of a guest's uploads
    is_shareable: bool = True  # whether `link` works in another browser
    prompt: str | None = None
    labels: PairLabels | None = None  # only for the owner
    reference: PairReference | None = None  # only for the owner
    vote_question: str | None = None  # None if the role may not vote on this pair
    index: int | None = None  # among the pairs that match the filter
    pair_count: int = 0

    @property
    def notable_causes(self) -> list[str]:
        """The causes that cost either video at least MIN_CAUSE_POINTS, the largest first."""
        points = {cause: max(side.score.causes[cause] for side in self.sides) for cause in CAUSES}
        min_points = MIN_CAUSE_POINTS * abs(self.comparison.scale.unit)
        return sorted((cause for cause in CAUSES if points[cause] >= min_points), key=lambda cause: -points[cause])


def build_library_view(
    workspace: Workspace, role: Role, pair: Sequence[Video], progress: Progress, names: list[str] | None = None
) -> PairView:
    """`names` override the display names, for uploads whose content the library has under other names."""
    playbacks = [media.prepare_playback(workspace, video) for video in progress.track("Preparing playback", pair, 2)]
    extracted_videos = require_all_extracted(extract_library_features(workspace, pair, progress))
    a, b = pair
    view = _build_view(workspace, extracted_videos, names or [a.name, b.name], playbacks)
    view = replace(view, link=tuple(video.hash[:LINK_PREFIX_LENGTH] for video in pair))
    if role < Role.OWNER:
        return _redact_for_guest(view)
    with workspace.sessions() as session:
        display_names, labels = load_display_names(session, pair), load_pair_labels(session, a.id, b.id)
        reference = _load_reference(session, pair)
    if not names:
        view = replace(
            view,
            sides=[replace(side, name=display_names[video.id]) for side, video in zip(view.sides, pair, strict=True)],
        )
    vote_question = view.sides[0].score.question if a.id != b.id else None
    return replace(view, prompt=a.prompt, labels=labels, reference=reference, vote_question=vote_question)


def _load_reference(session: Session, pair: Sequence[Video]) -> PairReference | None:
    """Return the pair's reference, unless it has none or two different ones."""
    references = reference_scores.get_references(session, [video.id for video in pair])
    reference_ids = {reference.reference_video_id for reference in references.values()}
    if len(reference_ids) != 1:
        return None
    video = session.get_one(Video, reference_ids.pop())
    info = VideoInfo(**video.info)
    offsets_frames = [references[side.id].offset_frames if side.id in references else 0 for side in pair]
    offsets_seconds = [frame_count / info.fps if info.fps else 0.0 for frame_count in offsets_frames]
    playback = PlaybackSource(media.get_media_url(video), info.frames == 1, media.needs_copy(video))
    return PairReference(video.name, playback, offsets_seconds)


def build_guest_view(workspace: Workspace, uploads: Sequence[GuestUpload], tokens: tuple[str, ...]) -> PairView:
    view = _build_view(
        workspace,
        [upload.extracted for upload in uploads],
        [upload.video.name for upload in uploads],
        [upload.playback for upload in uploads],
    )
    return replace(_redact_for_guest(view), link=tokens, is_shareable=False)


def _redact_for_guest(view: PairView) -> PairView:
    """The scorer's description names the owner's question and labels, and the warnings are addressed to the owner."""
    comparison = replace(view.comparison, scorer="this app's model")
    return replace(view, comparison=comparison, warnings=[GUEST_WARNING] if view.warnings else [])


def _build_view(
    workspace: Workspace, extracted_videos: list[ExtractedVideo], names: list[str], playbacks: list[PlaybackSource]
) -> PairView:
    comparison = compare_videos(load_active_scorer(workspace), extracted_videos, names)
    sides = []
    for label, video, playback in zip("AB", (comparison.a, comparison.b), playbacks, strict=True):
        features = video.extracted.features
        metrics = features.get_low_level_metrics()
        sides.append(PairSide(label, video.display_score.file, video.display_score, playback, features.info, metrics))
    return PairView(comparison, sides, collect_score_warnings(workspace, [side.score for side in sides]))
