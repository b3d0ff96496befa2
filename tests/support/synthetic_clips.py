"""Clips with known motion: a camera that moves over one picture."""

from functools import cache

import numpy as np

from clipjury.backend.video.reader import read_sample
from clipjury.backend.video.sample import MOTION_STATISTICS
from tests.support.video_files import SAMPLING, X264, load_scene, write_clip

WIDTH, HEIGHT, CLIP_FPS = 320, 180, 30
LOSSY = X264 | {"crf": "20", "g": "250"}


@cache
def load_canvas():
    return load_scene(640, 360)[0]


def make_pan(frame_count=90, speed=1.0, offsets=None):
    """Pan `speed` pixels a frame. `offsets`, shape (frame_count, 2), displaces each frame by up to 20 pixels."""
    offsets = np.zeros((frame_count, 2), int) if offsets is None else np.round(offsets).astype(int)
    corners = [(90 + down, 20 + round(index * speed) + right) for index, (down, right) in enumerate(offsets)]
    return [load_canvas()[top : top + HEIGHT, left : left + WIDTH].copy() for top, left in corners]


def scale_brightness(pictures, gains):
    return [np.clip(picture * gain, 0, 255).astype(np.uint8) for picture, gain in zip(pictures, gains, strict=True)]


def add_fades(pictures, fade_frame_count=12):
    distances = np.minimum(np.arange(len(pictures)), np.arange(len(pictures))[::-1])
    return scale_brightness(pictures, np.minimum(distances / fade_frame_count, 1))


def add_bars(pictures, top=0, bottom=0, left=0, right=0):
    return [np.pad(picture, ((top, bottom), (left, right), (0, 0))) for picture in pictures]


def repeat_pictures(pictures, hold_frame_count):
    """Lower the rate of distinct pictures, and keep the frame rate."""
    return [pictures[index - index % hold_frame_count] for index in range(len(pictures))]


def sample_pictures(directory, pictures, options=LOSSY, fps=CLIP_FPS, **keywords):
    return read_sample(write_clip(directory / "clip.mp4", pictures, options=options, fps=fps, **keywords), SAMPLING)


def get_statistics(sample):
    return dict(zip(MOTION_STATISTICS, sample.motion.tolist(), strict=True))
