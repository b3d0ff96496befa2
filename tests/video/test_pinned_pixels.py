"""The heads were trained on these pixels, so a decoder upgrade must not change them.

The fixture is `segments[0].whole` of the call below, decoded with PyAV 18.1.1 and saved as PNG.
"""

from pathlib import Path

import numpy as np
from PIL import Image

from clipjury.backend.library.demo import DEMO_DIRECTORY
from clipjury.backend.video.reader import read_sample
from clipjury.backend.video.sample import Sampling

EXPECTED_IMAGE = Path(__file__).with_name("pinned") / "toy_106p_whole.png"


def test_a_decoded_sample_matches_the_pinned_pixels():
    actual = read_sample(DEMO_DIRECTORY / "toy_106p.mp4", Sampling(8, 128)).segments[0].whole
    with Image.open(EXPECTED_IMAGE) as expected:
        np.testing.assert_allclose(actual, np.asarray(expected), atol=1)  # SIMD rounding differs between processors
