"""The temporal features that can only lower a score. Each lies between 0 and 1, which bounds its cost."""

from typing import get_args

import numpy as np

from ..video.sample import FaultKind, Floats
from .video_features import VideoFeatures

# Motion statistic → the threshold up to which it is ordinary, and the scale of its excess over that.
MOTION_FAULT_SCALES = {
    "frozen": (0.5, 0.1),
    "hold": (0.75, 3.0),
    "stutter": (0.05, 0.6),
    "shake": (0.6, 3.0),
    "flicker": (0.4, 2.5),
}
FAULT_KINDS: tuple[FaultKind, ...] = get_args(FaultKind)


def compute_motion_faults(video: VideoFeatures) -> Floats:
    values = np.array([video.get_motion_statistic(name) for name in MOTION_FAULT_SCALES])
    thresholds, scales = np.array(list(MOTION_FAULT_SCALES.values())).T
    return np.asarray(np.tanh(np.maximum(values - thresholds, 0) / scales), np.float32)


def compute_fault_coverage(video: VideoFeatures) -> Floats:
    """Return the fraction of the duration that each of FAULT_KINDS covers."""
    seconds = [sum(fault.end - fault.start for fault in video.faults if fault.kind == kind) for kind in FAULT_KINDS]
    return np.asarray(np.minimum(np.array(seconds) / video.info.seconds, 1), np.float32)
