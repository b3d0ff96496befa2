"""Whole-video motion statistics, computed over distinct pictures and their time on screen."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .faults import mark_faults
from .sample import MOTION_STATISTICS, Fault, Floats
from .scan import FrameSignals
from .structure import Mask, Structure

SMOOTH_HOLD_SECONDS = 1 / 60
DEFAULT_HOLD_SECONDS = 1 / 30  # assumed where too little moves to tell
MIN_EVIDENCE_FRACTION = 0.25  # of the duration
# A longer hold is a static scene, unless clear motion bounds it. Beyond the second limit it is always a pause.
MAX_HOLD_SECONDS, MAX_CLEAR_HOLD_SECONDS = 0.55, 2.1
MIN_HOLD_CHANGE, MIN_CLEAR_CHANGE = 0.4, 4.0
RESAMPLING_RATE = 120  # per second
SMOOTHING_SECONDS = 0.12  # the Gaussian σ that separates shake and flicker from pans and changes of light
# What an encoder's refinements and keyframes change in a frozen picture
FROZEN_DRIFT, FROZEN_RESIDUAL = 0.05, 12


def compute_motion_statistics(frames: FrameSignals, structure: Structure, faults: Sequence[Fault]) -> Floats:
    """Return MOTION_STATISTICS. Faults, fades, black frames and the steps across cuts do not count."""
    values = dict.fromkeys(MOTION_STATISTICS, 0.0)
    if len(frames.start) > 1:
        is_normal = ~(structure.is_black | structure.is_fade | mark_faults(faults, structure.signals.start))
        is_normal_frame = is_normal[structure.find_pictures(frames.start)]
        # Each picture's signals describe the step from its predecessor.
        is_step = np.append(False, is_normal[1:] & is_normal[:-1] & ~structure.is_cut[1:])
        values |= _measure_change(frames, is_normal_frame if is_normal_frame.any() else ~is_normal_frame)
        values |= _measure_holds(structure.signals, is_normal, is_step)
        values |= _measure_steps(structure.signals, is_step) if is_step.any() else {}
    return np.array([values[name] for name in MOTION_STATISTICS], np.float32)


def _measure_change(frames: FrameSignals, mask: Mask) -> dict[str, float]:
    drift, durations = frames.drift[mask], frames.duration[mask] + 1e-9
    typical_drift = _compute_quantile(drift, durations, 0.5)
    residual = _compute_quantile(frames.residual[mask], durations, 0.97)
    capped_drift = np.minimum(drift, _compute_quantile(drift, durations, 0.8))  # without the cuts
    return {
        "activity": float(np.log1p(np.average(capped_drift, weights=durations))),
        "frozen": float(np.exp(-((typical_drift / FROZEN_DRIFT) ** 4) - (residual / FROZEN_RESIDUAL) ** 4)),
    }


def _measure_holds(pictures: FrameSignals, is_normal: Mask, is_step: Mask) -> dict[str, float]:
    durations = np.maximum(pictures.duration, 1e-4)
    entry_change = np.where(is_step, pictures.change, np.nan)
    bounding_change = np.nan_to_num(np.fmin(entry_change, np.append(entry_change[1:], np.nan)))
    max_duration = np.where(bounding_change >= MIN_CLEAR_CHANGE, MAX_CLEAR_HOLD_SECONDS, MAX_HOLD_SECONDS)
    weights = durations * (is_normal & (bounding_change >= MIN_HOLD_CHANGE) & (durations <= max_duration))
    default_weight = max(MIN_EVIDENCE_FRACTION * durations[is_normal].sum() - weights.sum(), 1e-9)
    log_holds = np.log(np.maximum(np.append(durations, DEFAULT_HOLD_SECONDS) / SMOOTH_HOLD_SECONDS, 1))
    pair_weights = np.where(np.minimum(weights[1:], weights[:-1]) > 0, (weights[1:] + weights[:-1]) / 2, 0)
    irregularity = np.abs(np.diff(log_holds[:-1]))
    return {
        "hold": float(np.average(log_holds, weights=np.append(weights, default_weight))),
        "stutter": float(pair_weights @ irregularity / (weights.sum() + default_weight)),
    }


def _measure_steps(pictures: FrameSignals, is_step: Mask) -> dict[str, float]:
    step_seconds = np.maximum(np.diff(pictures.start, prepend=0)[is_step], 1e-4)
    x, y, brightness = (
        _split_trajectory(steps[is_step], step_seconds) for steps in (pictures.shift_x, pictures.shift_y, pictures.gain)
    )
    speed = np.hypot(np.diff(x[0]), np.diff(y[0])).mean() * RESAMPLING_RATE
    return {
        "shake": float(np.log1p(np.hypot(x[1], y[1]).mean() / 0.001)),  # in thousandths of the picture
        "pan": float(np.log1p(speed / 0.02)),
        "flicker": float(np.log1p(np.abs(brightness[1]).mean() / 0.005)),
        "temporal_information": float(np.average(pictures.difference_std[is_step], weights=step_seconds)),
    }


def _split_trajectory(
    steps: Floats, step_seconds: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Integrate `steps` over time, and return the smooth part and the remainder at RESAMPLING_RATE."""
    times = np.append(0, np.cumsum(step_seconds))
    grid = np.linspace(0, times[-1], round(times[-1] * RESAMPLING_RATE) + 2)
    trajectory = np.interp(grid, times, np.append(0, np.cumsum(steps, dtype=np.float64)))
    radius = round(3 * SMOOTHING_SECONDS * RESAMPLING_RATE)
    kernel = np.exp(-0.5 * np.linspace(-3, 3, 2 * radius + 1) ** 2)
    # Odd reflection continues a steady pan past both ends.
    smooth = np.convolve(np.pad(trajectory, radius, "reflect", reflect_type="odd"), kernel / kernel.sum(), "valid")
    return smooth, trajectory - smooth


def _compute_quantile(values: Floats, weights: NDArray[np.float64], quantile: float) -> float:
    return float(np.quantile(values, quantile, weights=weights, method="inverted_cdf"))
