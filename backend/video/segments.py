"""From a key picture to the views and metrics of its Segment."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from . import metrics, views
from .sample import SCREEN_LINES, Pixels, Sampling, Segment


def build_segment(
    picture: Pixels, sampling: Sampling, seed: int, seconds: float = 0.0, run: Sequence[Pixels] = ()
) -> Segment:
    """Build a Segment of weight 1 from an RGB key picture without bars. `seed` positions the mosaics' patches."""
    image = Image.fromarray(picture)
    whole = views.resize_whole_frame(image, sampling.whole_side)
    mosaics = np.stack([views.build_mosaic(image, lines, seed) for lines in SCREEN_LINES])
    run_views = [views.resize_whole_frame(Image.fromarray(frame), views.VIEW_SIDE) for frame in run]
    return Segment(
        seconds=seconds,
        weight=1.0,
        whole=whole,
        mosaics=mosaics,
        run=np.array(run_views, np.uint8).reshape(-1, views.VIEW_SIDE, views.VIEW_SIDE, 3),
        detail=metrics.compute_detail_spectrum(mosaics),
        metrics=metrics.compute_metrics(picture, whole, mosaics),
    )
