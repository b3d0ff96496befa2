from dataclasses import asdict, replace

import av
import numpy as np
import pytest
from sqlalchemy import update

from clipjury.backend.library.demo import DEMO_DIRECTORY
from clipjury.backend.library.file_refresh import refresh_files
from clipjury.backend.workspace.jobs import Progress
from clipjury.db.tables import Video
from tests.support.encodes import add_directory, list_entries
from tests.support.workspaces import OWNER, seed_feature_cache


def add_audio_track(source_path, destination):
    """Remux `source_path` with two seconds of uncompressed audio, and return the video packets' size."""
    with av.open(source_path) as source, av.open(destination, "w") as output:
        video, audio = output.add_stream_from_template(source.streams.video[0]), output.add_stream("pcm_s16le", 48000)
        packets = [packet for packet in source.demux(video=0) if packet.size]
        video_bytes = sum(packet.size for packet in packets)
        for packet in packets:
            packet.stream = video
            output.mux(packet)
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 192000), np.int16), format="s16", layout="stereo")
        frame.sample_rate, frame.pts = 48000, 0
        output.mux([*audio.encode(frame), *audio.encode(None)])
    return video_bytes


def test_a_stored_bitrate_that_includes_audio_is_corrected_once_the_file_is_readable(workspace, tmp_path):
    video_bytes = add_audio_track(DEMO_DIRECTORY / "toy_crf39.mp4", path := tmp_path / "with_audio.mov")
    add_directory(workspace, seed_feature_cache(workspace, path))
    (entry,) = list_entries(workspace)
    features, old_info = workspace.feature_cache.load(entry.hash), replace(entry.info, stream_bytes=None)
    workspace.feature_cache.save(entry.hash, replace(features, info=old_info))
    with workspace.write_transaction() as session:
        session.execute(
            update(Video).values(info=asdict(old_info), kilobits=old_info.size_bytes / 125 / old_info.seconds)
        )

    def refresh_bitrate():
        refresh_files(workspace, OWNER, Progress())
        with workspace.sessions() as session:
            return session.get_one(Video, entry.video_id).kilobits

    hidden_path = path.rename(tmp_path / "hidden")
    assert refresh_bitrate() is None
    hidden_path.rename(path)
    assert refresh_bitrate() == pytest.approx(video_bytes / 125 / old_info.seconds)
