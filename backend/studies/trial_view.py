"""What a rater's browser receives for one trial. It contains no file name, tag or score."""

import time
from dataclasses import dataclass
from typing import Any

from sqlalchemy.orm import Session

from ...db import reference_scores, studies
from ...db.tables import Question, Study, Trial, Video
from ..errors import UserError
from ..library import media
from ..library.media import MediaFile, PlaybackSource
from ..scoring.questions import OVERALL_QUESTION
from ..workspace.workspace import Workspace
from .config import ANSWERS, StudyConfig, format_question, is_about_prompt

ROUTE = "study"
OWNER_WATCH_SECONDS = 2
SIDES = ("a", "b")


@dataclass(frozen=True)
class TrialView:
    key: str
    practice: bool
    clips: list[PlaybackSource]
    captions: list[str]
    questions: list[str]
    answers: dict[str, float]
    prompt: str | None
    same_size: bool
    watch_seconds: float
    offset_seconds: float  # by which the second clip is ahead of the first

    def to_dict(self) -> dict[str, Any]:
        return {
            "key": self.key,
            "practice": self.practice,
            "clips": [{"url": clip.url, "still": clip.still} for clip in self.clips],
            "captions": self.captions,
            "questions": self.questions,
            "answers": self.answers,
            "prompt": self.prompt,
            "same_size": self.same_size,
            "watch_seconds": self.watch_seconds,
            "offset_seconds": self.offset_seconds,
        }


def get_study_path(study: Study) -> str:
    return f"{ROUTE}/{study.link}"


def require_trial(session: Session, study: Study, key: str, rater_id: int | None = None) -> Trial:
    trial = studies.find_trial(session, study.batch_id, key)
    if trial is None or rater_id not in (None, trial.rater_id):
        raise UserError("That clip is no longer part of the study. Reload the page.")
    return trial


def get_trial_protocol(config: StudyConfig, trial: Trial) -> str:
    return "pairs" if trial.kind == "check" else config.protocol


def get_rated_videos(session: Session, trial: Trial) -> list[Video]:
    return [session.get_one(Video, video_id) for video_id in (trial.a_video_id, trial.b_video_id) if video_id]


def get_displayed_videos(session: Session, study: Study, trial: Trial) -> list[Video]:
    """Return the videos from left to right. A DCR trial has its reference on the left."""
    rated_videos = get_rated_videos(session, trial)
    if get_trial_protocol(StudyConfig.from_stored(study.config), trial) == "dcr":
        return [session.get_one(Video, study.reference_ids[str(trial.a_video_id)]), *rated_videos]
    return rated_videos


def build_trial_view(session: Session, study: Study, trial: Trial) -> TrialView:
    config, is_check = StudyConfig.from_stored(study.config), trial.kind == "check"
    protocol, trial_videos = get_trial_protocol(config, trial), get_displayed_videos(session, study, trial)
    questions = [session.get_one(Question, question_id).name for question_id in study.question_ids]
    shows_prompt = config.show_prompt or any(map(is_about_prompt, questions))
    return TrialView(
        key=trial.key,
        practice=trial.kind == "practice",
        clips=[
            PlaybackSource(f"{get_study_path(study)}/{trial.key}/{side}", video.info["frames"] == 1)
            for side, video in zip(SIDES, trial_videos, strict=False)
        ],
        captions={"pairs": ["A", "B"], "dcr": ["Reference", "Rate this one"]}.get(protocol, []),
        questions=[format_question(name, protocol) for name in ([OVERALL_QUESTION] if is_check else questions)],
        answers=ANSWERS[protocol],
        prompt=trial_videos[-1].prompt if shows_prompt else None,
        same_size=config.same_size or is_check,
        watch_seconds=OWNER_WATCH_SECONDS if config.whole_library else config.watch_seconds,
        offset_seconds=_get_alignment_offset(session, *trial_videos) if protocol == "dcr" else 0,
    )


def _get_alignment_offset(session: Session, reference: Video, video: Video) -> float:
    """Return the offset in seconds that was measured when `reference` was added for `video`, or 0."""
    link = reference_scores.get_references(session, [video.id]).get(video.id)
    if link is None or link.reference_video_id != reference.id:
        return 0
    return float(-link.offset_frames * reference.info["seconds"] / reference.info["frames"])


def get_trial_media(workspace: Workspace, study: Study, trial_key: str, side: str, frame_times: bool) -> MediaFile:
    """Return the anonymized clip on `side`, or its `frame_times`, and record when a clip was first requested."""
    with workspace.sessions() as session:
        trial = require_trial(session, study, trial_key)
        video = dict(zip(SIDES, get_displayed_videos(session, study, trial), strict=False)).get(side)
    if video is None or video.removed or video.replaced:
        raise UserError(f"The trial has no video on side {side!r}.")
    if frame_times:
        return media.get_frame_times_file(workspace, video)
    if trial.requested_at is None:
        with workspace.write_transaction() as session:
            trial = require_trial(session, study, trial_key)
            trial.requested_at = trial.requested_at or time.time()
    return media.get_anonymized_file(workspace, video, trial.degraded_side == side)
