import av
import numpy as np
import pytest
import torch
from PIL import Image

import clipjury
from clipjury.backend.api.frames import open_as_file

FRAMES = np.random.default_rng(0).integers(0, 256, (3, 17, 31, 3), np.uint8)


def decode_frames(path):
    with av.open(path) as container:
        frames = list(container.decode(video=0))
    return np.stack([frame.to_ndarray(format="rgb24") for frame in frames]), [frame.time for frame in frames]


@pytest.mark.parametrize(
    "video",
    [
        FRAMES,
        FRAMES / 255,
        np.asfortranarray(FRAMES),
        list(FRAMES),
        [Image.fromarray(frame) for frame in FRAMES],
        torch.from_numpy(FRAMES),
        list(torch.from_numpy(FRAMES)),
        (torch.from_numpy(FRAMES) / 255).requires_grad_(),
    ],
)
def test_every_kind_of_frames_is_encoded_losslessly_at_its_rate(video):
    with open_as_file(video, {"fps": 8}) as path:
        pixels, timestamps = decode_frames(path)
    assert np.array_equal(pixels, FRAMES)
    assert timestamps == pytest.approx([0, 0.125, 0.25])
    assert not path.exists()


@pytest.mark.parametrize(
    ("video", "fps", "message"),
    [
        (FRAMES.transpose(0, 3, 1, 2), 30, "channels last"),
        (FRAMES[:0], 30, "got shape"),
        (FRAMES[..., 0], 30, "got shape"),
        (None, 30, "got shape"),
        ([], 30, "got shape"),
        (FRAMES.astype(np.int64), 30, "got int64"),
        (FRAMES.astype(np.float32), 30, "got 0 to 255"),
        (FRAMES / 127.5 - 1, 30, "got -1 to 1"),
        (FRAMES * np.nan, 30, "got nan"),
        ([FRAMES[0], FRAMES[1, 1:]], 30, "one size"),
        (["a.mp4", "b.mp4"], 30, "score_table"),
        (FRAMES, 0, "fps must be"),
    ],
)
def test_invalid_frames_are_rejected_with_the_cause(workspace, video, fps, message):
    with pytest.raises(clipjury.ClipJuryError, match=message):
        clipjury.score(video, fps=fps, workspace=workspace.persistent_directory)


def test_frames_score_within_a_tenth_of_their_file(workspace, clips):
    frames, timestamps = decode_frames(path := clips / "toy_crf24.mp4")
    fps = (len(frames) - 1) / (timestamps[-1] - timestamps[0])
    with clipjury.open_workspace(workspace.persistent_directory) as client:
        result = client.compare(torch.from_numpy(frames), path, fps=fps)
    assert result.a.score == pytest.approx(result.b.score, abs=0.1)
    assert (result.a.file, result.verdict) == ("<frames>", "similar")
