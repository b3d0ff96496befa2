"""Detection of brief collapses of quality, as when rate control starves or packets are lost.

Motion blur and refocusing also lower a picture's texture, but over several frames. A drop has an edge: a step from
one picture to the next that is large, and that stands out from the steps around it. Lost packets need no estimate,
because the decoder reports them. Neither does a starved H.264 encoder, whose stream states its quantizer.
"""

from collections.abc import Iterator

import numpy as np

from .sample import Fault
from .structure import Mask, Structure, compute_local_median, find_runs

MIN_DROP_SECONDS, MAX_DROP_SECONDS = 0.2, 4.0
MIN_TEXTURE_STEP = 0.2
MIN_EDGE_SIMILARITY = 0.7  # between the two pictures; a lower one is a change of content
MIN_DEPTH = 0.13
MIN_STARVED_QP, MIN_QP_RISE = 38, 14  # adaptive quantization lowers a nominal 50 to about 42
MIN_STARVED_DRIFT = 0.2  # where nothing moves, prediction keeps the picture intact at any quantizer
DAMAGE_DEPTH = 0.5  # ranks a decoding error, or a starved encoder, among the losses of texture
CONTEXT_PICTURES = 6
STEP_NOISE_FLOOR = 0.02
# Prominence is a step over the RMS of the steps around it. With two edges, each and their geometric mean must pass.
MIN_EDGE_PROMINENCE, MIN_PAIR_PROMINENCE = 2.5, 4.0
# A drop with one edge starts or ends gradually, or at an end of the video, and needs stronger evidence.
MIN_SINGLE_EDGE_PROMINENCE, MIN_SINGLE_EDGE_STEP = 6.0, 0.6
MAX_BOUNDARY_DROP_FRACTION = 0.3  # of the duration, for a drop at an end of the video


def find_drops(structure: Structure) -> list[Fault]:
    """Return the drops, worst first. They do not overlap."""
    detector = _DropDetector(structure)
    candidates = [*sorted(detector.pair_edges(), reverse=True), *sorted(detector.extend_edges(), reverse=True)]
    is_taken = structure.is_black | structure.is_fade
    severities: dict[Fault, float] = {}
    for start, stop in find_runs((structure.signals.damage > 0) | _mark_starved_pictures(structure)):
        fault = structure.create_fault("drop", start, stop)
        is_taken[start:stop] = True
        severities[fault] = DAMAGE_DEPTH * (fault.end - fault.start)
    for _, start, stop in candidates:
        fault = structure.create_fault("drop", start, stop)
        duration, depth = fault.end - fault.start, detector.measure_depth(start, stop)
        if MIN_DROP_SECONDS <= duration <= MAX_DROP_SECONDS and depth >= MIN_DEPTH and not is_taken[start:stop].any():
            is_taken[start:stop] = True
            severities[fault] = depth * duration
    return sorted(severities, key=severities.__getitem__, reverse=True)


def _mark_starved_pictures(structure: Structure) -> Mask:
    """Mark brief runs whose quantizer is high, and far above that of the second before and after them."""
    pictures = structure.signals
    is_starved = np.zeros_like(structure.is_black)
    for start, stop in find_runs(compute_local_median(pictures.quantizer, radius=2) >= MIN_STARVED_QP):
        start_seconds, end_seconds = pictures.start[start], pictures.end[stop - 1]
        first, last = np.searchsorted(pictures.start, [start_seconds - 1, end_seconds + 1])
        sides = [side for side in (pictures.quantizer[first:start], pictures.quantizer[stop:last]) if len(side)]
        rise = np.median(pictures.quantizer[start:stop]) - max(map(np.median, sides), default=np.inf)
        is_brief = MIN_DROP_SECONDS <= end_seconds - start_seconds <= MAX_DROP_SECONDS
        is_moving = pictures.drift[start:stop].mean() >= MIN_STARVED_DRIFT
        is_starved[start:stop] = is_brief and is_moving and rise >= MIN_QP_RISE
    return is_starved


class _DropDetector:
    """Proposes drops as (prominence, start, stop), in picture indices."""

    def __init__(self, structure: Structure) -> None:
        self._pictures, self._texture = structure.signals, structure.signals.texture
        is_blank = structure.is_black | structure.is_fade
        is_edit = structure.is_cut | is_blank | np.append(False, is_blank[:-1])
        self._steps = np.where(is_edit, 0, np.diff(self._texture, prepend=self._texture[0]))
        self._edges = [
            index
            for index in np.flatnonzero(np.abs(self._steps) >= MIN_TEXTURE_STEP).tolist()
            if structure.signals.similarity[index] >= MIN_EDGE_SIMILARITY
        ]

    def pair_edges(self) -> Iterator[tuple[float, int, int]]:
        rises = np.array([index for index in self._edges if self._steps[index] > 0], int)
        rise_times = self._pictures.start[rises]
        for start in (index for index in self._edges if self._steps[index] < 0):
            limits = np.searchsorted(rise_times, self._pictures.start[start] + np.array([1e-6, MAX_DROP_SECONDS]))
            for stop in rises[slice(*limits)].tolist():
                prominences = self._measure_prominence(start, stop), self._measure_prominence(stop, start)
                mean_prominence = (prominences[0] * prominences[1]) ** 0.5
                if min(prominences) >= MIN_EDGE_PROMINENCE and mean_prominence >= MIN_PAIR_PROMINENCE:
                    yield mean_prominence, start, stop

    def extend_edges(self) -> Iterator[tuple[float, int, int]]:
        """Follow each strong edge on its low side, to where the texture has regained most of the step."""
        for index in self._edges:
            step, prominence = self._steps[index], self._measure_prominence(index, index)
            if abs(step) < MIN_SINGLE_EDGE_STEP or prominence < MIN_SINGLE_EDGE_PROMINENCE:
                continue
            is_low = self._texture < self._texture[index - 1 : index + 1].max() - 0.3 * abs(step)
            low_side = is_low[index:] if step < 0 else is_low[:index][::-1]
            length = int(np.append(low_side, False).argmin())
            start, stop = (index, index + length) if step < 0 else (index - length, index)
            fraction = self._pictures.duration[start:stop].sum() / self._pictures.duration.sum()
            if length < len(low_side) or fraction <= MAX_BOUNDARY_DROP_FRACTION:
                yield prominence, start, stop

    def measure_depth(self, start: int, stop: int) -> float:
        """Return how far most of the texture from `start` to `stop` lies below that on both sides."""
        sides = self._texture[:start][-CONTEXT_PICTURES:], self._texture[stop:][:CONTEXT_PICTURES]
        normal_texture = min(np.median(side) for side in sides if len(side))
        return float(normal_texture - np.quantile(self._texture[start:stop], 0.7))

    def _measure_prominence(self, index: int, other_edge: int) -> float:
        context = range(max(index - CONTEXT_PICTURES, 0), min(index + CONTEXT_PICTURES + 1, len(self._steps)))
        steps = self._steps[[neighbor for neighbor in context if neighbor not in (index, other_edge)]]
        return float(abs(self._steps[index]) / (np.sqrt(steps @ steps / max(len(steps), 1)) + STEP_NOISE_FLOOR))
