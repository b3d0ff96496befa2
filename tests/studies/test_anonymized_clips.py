"""A rater's copy of a clip has the same frames as the owner's, and no metadata that could reveal its system."""

import av
import pytest

from clipjury.backend.library import media, videos
from clipjury.backend.video.media import open_media
from clipjury.backend.workspace.jobs import Progress
from tests.support.video_files import ALL_WRITERS, make_indexed_frames, remux_clip, write_clip
from tests.support.workspaces import OWNER, seed_feature_cache


def write_tagged_clip(path, frames):
    with av.open(write_clip(path.with_name("source.mp4"), frames)) as source, av.open(path, "w") as destination:
        stream = destination.add_stream_from_template(source.streams.video[0])
        destination.metadata["title"] = stream.metadata["handler_name"] = "secret system"
        for packet in source.demux(video=0):
            if packet.size:
                packet.stream = stream
                destination.mux(packet)
    return path


def write_trimmed_clip(path, frames):
    return remux_clip(write_clip(path.with_name("whole.mp4"), frames), path, skip_seconds=0.2)


def decode_clip(path):
    with open_media(path) as reader:
        frames = reader.decode_frames()
        contents = [(frame.rotation, frame.colorspace, frame.to_ndarray().tobytes()) for frame in frames]
        return reader.times.round(3).tolist(), reader.pixel_aspect, contents


WRITERS = ALL_WRITERS | {"tagged.mp4": write_tagged_clip, "trimmed.mp4": write_trimmed_clip}


@pytest.mark.parametrize(
    "name",
    [
        *("h264.mkv", "vp9.webm", "av1.mp4", "rotated-90.mp4", "bt709.mp4", "open-gop.mp4", "non-square.mp4"),
        *("hevc.mp4", "tagged.mp4", "trimmed.mp4"),
    ],
)
def test_an_anonymized_clip_has_the_same_frames_and_no_metadata(workspace, tmp_path, name):
    path = seed_feature_cache(workspace, WRITERS[name](tmp_path / name, make_indexed_frames()[:30]))
    video = videos.add_videos(workspace, OWNER, [path], Progress()).videos_by_path[path]
    anonymized_path = media.get_anonymized_file(workspace, video).path
    assert decode_clip(anonymized_path) == decode_clip(media.get_browser_file(workspace, video).path)
    assert not [text for text in (b"x264", b"crf=", b"secret", b"Lavc") if text in anonymized_path.read_bytes()]
