"""Names that tell apart videos whose files have the same name."""

from collections.abc import Sequence

from sqlalchemy.orm import Session

from ...db import video_files
from ...db.tables import Video


def format_display_name(name: str, system: str | None, source: str | None) -> str:
    """Return a name such as "dog_crf24.mp4 (x264, dog)"."""
    tags = [tag for tag in (system, source) if tag]
    return f"{name} ({', '.join(tags)})" if tags else name


def load_display_names(session: Session, videos: Sequence[Video]) -> dict[int, str]:
    """Return each video's display name by id. Content that several systems produced is named with all of them."""
    systems: dict[int, dict[str, None]] = {video.id: {} for video in videos}
    for file in video_files.list_files_of_videos(session, systems):
        if file.system and not file.removed:
            systems[file.video_id][file.system] = None
    return {
        video.id: format_display_name(video.name, " = ".join(systems[video.id]) or video.system, video.source)
        for video in videos
    }
