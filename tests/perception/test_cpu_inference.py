"""The optimizations for a CPU leave the models' outputs unchanged."""

import copy
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from transformers import SiglipVisionConfig, SiglipVisionModel

from clipjury.backend.library.demo import DEMO_DIRECTORY
from clipjury.backend.perception.activation import SigmoidGelu, replace_tanh_gelu
from clipjury.backend.perception.extractor import load_feature_extractor
from clipjury.backend.perception.parallel import compute_worker_count, run_inference_tasks
from clipjury.backend.perception.profile import COMPACT
from clipjury.backend.perception.upcast import upcast_model
from clipjury.backend.perception.video_features import ARRAYS
from clipjury.backend.video.reader import read_sample


@pytest.fixture
def set_thread_count():
    original_count = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(original_count)


def test_a_converted_model_computes_what_its_float32_copy_does():
    torch.manual_seed(0)
    sizes = {"hidden_size": 24, "intermediate_size": 48, "num_hidden_layers": 2, "vision_use_head": False}
    model = SiglipVisionModel(SiglipVisionConfig(**sizes)).bfloat16().eval().requires_grad_(False)
    pixels = torch.randn(1, 3, 224, 224)
    expected = copy.deepcopy(model).float()(pixels).last_hidden_state
    upcast_model(model)
    replace_tanh_gelu(model)
    assert model.dtype == torch.float32
    assert isinstance(model.encoder.layers[0].mlp.activation_fn, SigmoidGelu)
    assert model.encoder.layers[0].mlp.fc1.stored_weight.dtype == torch.bfloat16
    torch.testing.assert_close(model(pixels).last_hidden_state, expected, atol=1e-5, rtol=1e-4)


def test_buffers_are_converted_too():
    model = torch.nn.Sequential(torch.nn.Linear(3, 3), torch.nn.BatchNorm1d(3)).bfloat16().eval()
    expected = copy.deepcopy(model).float()(torch.eye(3))
    upcast_model(model)
    assert torch.equal(model(torch.eye(3)), expected)


def test_the_sigmoid_form_of_gelu_holds_at_extreme_inputs():
    inputs = torch.cat([torch.linspace(-20, 20, 401), torch.tensor([-1e10, 1e10])])
    torch.testing.assert_close(SigmoidGelu()(inputs), torch.nn.functional.gelu(inputs, approximate="tanh"))


@pytest.mark.parametrize(
    ("thread_count", "task_count", "expected"), [(1, 9, 1), (2, 2, 1), (2, 3, 2), (6, 9, 3), (7, 9, 1), (16, 9, 4)]
)
def test_workers_share_the_threads_evenly(thread_count, task_count, expected):
    assert compute_worker_count(thread_count, task_count) == expected


def test_concurrent_tasks_get_their_share_of_threads_and_later_threads_get_all(set_thread_count):
    set_thread_count(4)
    barrier = threading.Barrier(2, timeout=60)

    def get_state():
        return torch.get_num_threads(), torch.is_inference_mode_enabled()

    assert run_inference_tasks([barrier.wait, barrier.wait, get_state], is_concurrent=True)[2] == (2, True)
    with pytest.raises(ZeroDivisionError):
        run_inference_tasks([get_state, lambda: 1 / 0, get_state], is_concurrent=True)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(get_state).result() == get_state() == (4, False)


def test_features_do_not_depend_on_the_thread_count(set_thread_count):
    extractor = load_feature_extractor(COMPACT, torch.device("cpu"))
    sample, results = read_sample(DEMO_DIRECTORY / "toy_106p.mp4", COMPACT.sampling), []
    for thread_count in (1, 2):
        set_thread_count(thread_count)
        results.append(extractor(sample))
    for name in ARRAYS:
        np.testing.assert_allclose(*(getattr(result, name) for result in results), atol=0.02, rtol=0.02, err_msg=name)
