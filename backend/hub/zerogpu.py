"""Feature extraction on ZeroGPU, which allocates a GPU for one call at a time, on the requesting visitor's quota.

Import this module only if `environment.is_zerogpu()`: on the main thread, before CUDA starts and the app launches.
"""

import logging

import spaces
import torch
from gradio.context import LocalContext
from spaces.config import Config

from ..errors import UserError
from ..perception.extractor import FeatureExtractor
from ..perception.profile import Profile
from ..perception.video_features import VideoFeatures
from ..video.sample import Sample
from .gpu_backoff import GpuBackoff

logger = logging.getLogger(__name__)

GPU_DURATION_SECONDS = 15  # also the smallest remaining quota that admits a call

# `spaces` reports a GPU to torch, but the GPU is usable only in the forked process, where `spaces` reverts its patches.
torch.cuda.is_available = lambda: False
# At launch `spaces` deletes the downloaded weights that match this pattern, but the CPU fallback still reads them.
Config.zerogpu_mmap_autoprune_pattern = "/no-pruning"

_gpu_extractors: dict[Profile, FeatureExtractor] = {}  # module-level, so that the forked process inherits them
_backoff = GpuBackoff()


def preload_models(profile: Profile) -> None:
    """Place the models on `cuda` before launch, so that no visitor's quota is spent on loading them."""
    try:
        _gpu_extractors[profile] = FeatureExtractor(profile, torch.device("cuda"))
    except UserError as error:  # rating needs no model, so the app still starts
        logger.warning("Features will be extracted on the CPU: %s", error)


@spaces.GPU(duration=GPU_DURATION_SECONDS)  # type: ignore[untyped-decorator]
def _extract_in_gpu_process(profile: Profile, sample: Sample) -> VideoFeatures:
    torch.set_num_threads(1)  # the parent's thread pool does not survive the fork
    return _gpu_extractors[profile](sample)


def extract_on_zerogpu(profile: Profile, sample: Sample) -> VideoFeatures | None:
    """Return None if no GPU is available to this request, in which case the caller uses the CPU."""
    request = LocalContext.request.get(None)
    if request is None or profile not in _gpu_extractors:  # a background job has no quota
        return None
    client_address = request.headers.get("x-forwarded-for", "").partition(",")[0]
    if _backoff.is_active(client_address):
        return None
    try:
        features: VideoFeatures = _extract_in_gpu_process(profile, sample)
    except Exception as error:
        is_quota_error = "quota" in getattr(error, "title", "")
        _backoff.record_refusal(client_address if is_quota_error else None)
        logger.warning("Extracting features on the CPU, because ZeroGPU refused: %s", error)
        return None
    return features
