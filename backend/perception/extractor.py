"""Running all of a profile's frozen models on a sample."""

__lazy_modules__ = ["clipjury.backend.perception.slowfast", "clipjury.backend.perception.verbalizer"]

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import batched

import numpy as np
import torch
from torch import Tensor

from ..devices import select_inference_dtype
from ..video.sample import Floats, Sample
from .parallel import run_inference_tasks
from .profile import MosaicConfig, Profile
from .signature import compute_scene_signature
from .slowfast import SlowFast
from .spatial import SpatialEncoder
from .verbalizer import Verbalizer
from .video_features import Float16Array, VideoFeatures

ACCELERATOR_BATCH_SIZE = 8  # segments; it bounds the memory of a long video
SEGMENTS_PER_WHOLE_FRAME = 5
MAX_CONCURRENT_PARAMETERS = 400e6  # a larger language model takes most of the time, and needs all threads

type _Outputs = dict[str | MosaicConfig, Tensor]  # by field of `VideoFeatures`, except that `spatial` is by view


class FeatureExtractor:
    def __init__(self, profile: Profile, device: torch.device) -> None:
        dtype = select_inference_dtype(device)
        self.slowfast = SlowFast(device) if profile.slowfast else None
        self.verbalizer = Verbalizer(profile.prior, device, dtype) if profile.prior else None
        self.spatial = SpatialEncoder(profile, device, dtype)
        self._views = profile.mosaic_views
        is_small = not self.verbalizer or self.verbalizer.parameter_count <= MAX_CONCURRENT_PARAMETERS
        self._is_concurrent = device.type == "cpu" and is_small
        self._batch_size = 1 if device.type == "cpu" else ACCELERATOR_BATCH_SIZE

    def __call__(self, sample: Sample) -> VideoFeatures:
        """A batch holds views of one video only: rounding depends on the batch, and a score must not."""
        segments = sample.segments
        weights = np.array([segment.weight for segment in segments], np.float32)
        results = run_inference_tasks(self._list_tasks(sample, weights), self._is_concurrent)
        keys = {key for result in results for key in result}
        outputs = {key: torch.cat([result[key] for result in results if key in result]) for key in keys}
        has_prior = "prior" in outputs
        return VideoFeatures(
            info=sample.info,
            faults=sample.faults,
            signature=compute_scene_signature(sample.thumbnail),
            motion=sample.motion,
            whole_frame=_to_float16_array(outputs["whole_frame"].mean(dim=0)),
            embedding=_to_float16_array(outputs["embedding"].mean(dim=0)),
            prior=outputs.get("prior", torch.zeros(0)).cpu().numpy(),
            states=_to_float16_array(outputs.get("states", torch.zeros(0, 0))),
            mosaic_embedding=_to_float16_array(
                outputs["mosaic_embedding"].mean(dim=0) if has_prior else torch.zeros(0)
            ),
            seconds=np.array([segment.seconds for segment in segments], np.float32),
            weights=weights,
            spatial=_to_float16_array(torch.cat([outputs[view] for view in self._views], dim=1)),
            slowfast=_to_float16_array(outputs.get("slowfast", torch.zeros(len(segments), 0))),
            detail=np.stack([segment.detail for segment in segments]),
            metrics=np.stack([segment.metrics for segment in segments]),
        )

    def _list_tasks(self, sample: Sample, weights: Floats) -> list[Callable[[], _Outputs]]:
        """Return the forward passes, the longest kind first. Each loads its own segments, which may be on disk."""
        whole_frame_indices = select_representative_indices(weights, math.ceil(len(weights) / SEGMENTS_PER_WHOLE_FRAME))
        tasks: list[Callable[[], _Outputs]] = []
        if verbalizer := self.verbalizer if sample.needs_prior else None:
            tasks.append(partial(_run_verbalizer, verbalizer, sample, weights))
        batches = list(batched(range(len(weights)), self._batch_size))
        if self.slowfast:
            tasks += [partial(_run_slowfast, self.slowfast, sample, indices) for indices in batches]
        for indices in batched(whole_frame_indices, self._batch_size):
            tasks.append(partial(self._encode_whole_frames, sample, indices))
        for view in self._views:
            embedded_indices = whole_frame_indices if verbalizer and view == self._views[0] else []
            tasks += [partial(self._encode_mosaics, sample, view, indices, embedded_indices) for indices in batches]
        return tasks

    def _encode_whole_frames(self, sample: Sample, indices: Sequence[int]) -> _Outputs:
        tokens, embeddings = self.spatial.encode_whole_frames(np.stack([sample.segments[i].whole for i in indices]))
        return {"whole_frame": tokens, "embedding": embeddings}

    def _encode_mosaics(
        self, sample: Sample, view: MosaicConfig, indices: Sequence[int], embedded_indices: Sequence[int]
    ) -> _Outputs:
        mosaics = np.stack([sample.segments[index].mosaics for index in indices])
        embedded_rows = [row for row, index in enumerate(indices) if index in embedded_indices]
        tokens, embeddings = self.spatial.encode_mosaics(mosaics, view, embedded_rows)
        return {view: tokens, "mosaic_embedding": embeddings}


def _run_slowfast(slowfast: "SlowFast", sample: Sample, indices: Sequence[int]) -> _Outputs:
    runs = [sample.segments[index].run for index in indices]
    return {"slowfast": slowfast(runs, sample.info.width / sample.info.height)}


def _run_verbalizer(verbalizer: "Verbalizer", sample: Sample, weights: Floats) -> _Outputs:
    indices = select_representative_indices(weights, verbalizer.config.frame_count)
    output = verbalizer([sample.segments[index].whole for index in indices])
    return {"prior": torch.stack([output.prior.score, output.prior.confidence]), "states": output.states}


def select_representative_indices(weights: Floats, count: int) -> list[int]:
    """Return up to `count` segments, evenly spaced over the duration. Segments of low weight are passed over."""
    candidates = np.flatnonzero(weights >= 0.7 * np.median(weights))
    return sorted(set(candidates[(2 * np.arange(count) + 1) * len(candidates) // (2 * count)].tolist()))


@lru_cache(maxsize=1)
def load_feature_extractor(profile: Profile, device: torch.device) -> FeatureExtractor:
    return FeatureExtractor(profile, device)


def _to_float16_array(values: Tensor) -> Float16Array:
    max_value = torch.finfo(torch.float16).max
    return values.clamp(-max_value, max_value).half().cpu().numpy()
