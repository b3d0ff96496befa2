"""Running a profile's frozen models, which are downloaded and loaded on the first cache miss."""

__lazy_modules__ = ["clipjury.backend.devices", "clipjury.backend.perception.extractor"]

import threading
from functools import lru_cache, partial
from pathlib import Path

from ..devices import select_device
from ..hub.environment import is_zerogpu
from ..perception.extractor import load_feature_extractor
from ..perception.profile import Profile
from ..perception.video_features import VideoFeatures
from ..video.sample import Sample
from ..workspace.feature_cache import FeatureCache
from ..workspace.jobs import Progress, Status
from .tasks import ExtractedVideo, ExtractionResult, FileFailure


class ModelRunner:
    """Serialises the use of one profile's models, which are not thread-safe."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._lock = threading.Lock()
        self.is_loaded = False
        self.has_accelerator = False  # unknown, and so False, until the models are loaded

    def load(self, progress: Progress) -> None:
        """On ZeroGPU the GPU's copy is loaded at startup, and the CPU's only if a call is refused."""
        if not (self.is_loaded or is_zerogpu()):
            with self._lock:
                self._load_models(progress)

    def run(self, sample: Sample, progress: Progress) -> VideoFeatures:
        with self._lock:
            if is_zerogpu():
                from ..hub.zerogpu import extract_on_zerogpu  # needs `spaces`, which only a Space has

                if features := extract_on_zerogpu(self._profile, sample):
                    return features
            self._load_models(progress)
            return load_feature_extractor(self._profile, select_device())(sample)

    def _load_models(self, progress: Progress) -> None:
        if self.is_loaded:
            return
        previous_status = progress.status
        for checkpoint in self._profile.checkpoints:
            checkpoint.resolve_directory(partial(_report_download, progress, checkpoint.name))
        progress.report(Status("Loading the models"))
        load_feature_extractor(self._profile, device := select_device())
        self.is_loaded, self.has_accelerator = True, device.type != "cpu"
        progress.report(previous_status)


@lru_cache
def get_model_runner(profile: Profile) -> ModelRunner:
    """The weights take gigabytes, so all workspaces and Dask tasks of a process share one runner per profile."""
    return ModelRunner(profile)


def run_models(
    path: Path, key: str, sample: Sample | FileFailure, runner: ModelRunner, cache: FeatureCache, progress: Progress
) -> ExtractionResult:
    """Extract and cache the features of a decoded sample. A decoding failure is passed through."""
    if isinstance(sample, FileFailure):
        return sample
    features = runner.run(sample, progress)
    cache.save(key, features)
    return ExtractedVideo(path, key, features)


def _report_download(progress: Progress, name: str, completed_bytes: int, total_bytes: int) -> None:
    progress.report(Status(f"Downloading {name}, in MB", completed_bytes // 10**6, max(total_bytes // 10**6, 1)))
