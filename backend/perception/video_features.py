"""The features that are cached for a video after the frozen models have run on it."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import save

from ..files import write_atomically
from ..video.metrics import METRICS
from ..video.sample import MOTION_STATISTICS, Fault, Floats, VideoInfo

Float16Array = NDArray[np.float16]
# These field names are also the tensor keys of a cache file.
PRIOR_ARRAYS = ("prior", "states", "mosaic_embedding")
SEGMENT_ARRAYS = ("seconds", "weights", "spatial", "slowfast", "detail", "metrics")
ARRAYS = ("signature", "motion", "whole_frame", "embedding", *PRIOR_ARRAYS, *SEGMENT_ARRAYS)


@dataclass(frozen=True)
class VideoFeatures:
    info: VideoInfo
    faults: tuple[Fault, ...]
    signature: Floats  # identifies the scene, whatever its quality
    motion: Floats  # MOTION_STATISTICS
    whole_frame: Float16Array  # (tokens, width): SigLIP's layers on the whole frame
    embedding: Float16Array  # (width,): its pooled output, which can be compared with text

    # Empty in a profile without a language model, and for a synthetic distortion, since the ranker doesn't read them
    prior: Floats  # q_b and u_b
    states: Float16Array  # (5, width): the language model's last layer, at the answer and over four picture bands
    mosaic_embedding: Float16Array  # (width,): SigLIP's pooled output on a mosaic

    # One row for each segment
    seconds: Floats  # the time of the key frame
    weights: Floats  # the fraction of the duration that the segment represents
    spatial: Float16Array  # (segments, tokens, width): SigLIP's layers on the mosaics
    slowfast: Float16Array  # (segments, 256), or (segments, 0) in a profile without SlowFast
    detail: Floats  # (segments, screens × bands)
    metrics: Floats  # (segments, metrics.METRICS)

    @property
    def activity(self) -> float:
        """The amount of motion; 0 for a still."""
        return self.get_motion_statistic("activity")

    def get_motion_statistic(self, name: str) -> float:
        return float(self.motion[MOTION_STATISTICS.index(name)])

    def get_low_level_metrics(self) -> dict[str, float]:
        """Return LMM-PVQA's nine metrics."""
        picture_metrics = dict(zip(METRICS, self.metrics.mean(axis=0).tolist(), strict=True))
        return picture_metrics | {name: self.get_motion_statistic(name) for name in ("flicker", "temporal_information")}

    def copy_prior_from(self, source: "VideoFeatures") -> "VideoFeatures":
        return replace(self, **{name: getattr(source, name) for name in PRIOR_ARRAYS})

    def split_segments(self) -> list["VideoFeatures"]:
        """Return each segment as a video of its own, without the faults."""
        return [
            replace(self, faults=(), **{name: getattr(self, name)[[index]] for name in SEGMENT_ARRAYS})
            for index in range(len(self.seconds))
        ]

    def save(self, path: Path) -> None:
        arrays = {name: np.ascontiguousarray(getattr(self, name)) for name in ARRAYS}
        metadata = {"info": asdict(self.info), "faults": [asdict(fault) for fault in self.faults]}
        with write_atomically(path) as temporary_path:
            temporary_path.write_bytes(save(arrays, {"video": json.dumps(metadata)}))

    @staticmethod
    def load(path: Path) -> "VideoFeatures":
        with safe_open(path, "numpy") as file:
            metadata = json.loads(file.metadata()["video"])
            faults = tuple(Fault(**fault) for fault in metadata["faults"])
            arrays = {name: file.get_tensor(name) for name in ARRAYS}
            return VideoFeatures(VideoInfo(**metadata["info"]), faults, **arrays)
