"""The expected values were computed by pytorchvideo 0.1.5's `slowfast_r50`, with the same weights and input."""

import zlib

import pytest
import torch

from clipjury.backend.perception.slowfast import build_fast_pathway, select_fast_weights

EXPECTED_FEATURES = [3.6516, 0.0, 0.0, 1.2687, 1.0746, 0.0, 1.4595, 1.2212]


def make_wave(shape, phase):
    """Deterministic values in [-1, 1] that do not depend on a random number generator."""
    return (
        torch.sin(torch.arange(torch.Size(shape).numel(), dtype=torch.float64) ** 2 * 0.37 + phase)
        .reshape(shape)
        .float()
    )


def make_weight(checkpoint_key, shape):
    wave = make_wave(shape, zlib.crc32(checkpoint_key.encode()) % 1000)
    if len(shape) == 5:
        return wave / wave[0].numel() ** 0.5
    return 1 + wave / 4 if checkpoint_key.endswith(("weight", "running_var")) else wave / 4


def test_the_fast_pathway_loads_published_keys_and_matches_the_reference_implementation():
    pathway = build_fast_pathway().eval()
    shapes = {f"blocks.{k[0]}.multipathway_blocks.1{k[1:]}": value.shape for k, value in pathway.state_dict().items()}
    shapes["blocks.0.multipathway_blocks.0.conv.weight"] = (64, 3, 1, 7, 7)  # the slow pathway is ignored
    pathway.load_state_dict(select_fast_weights({key: make_weight(key, shape) for key, shape in shapes.items()}))
    with torch.inference_mode():
        features = pathway(make_wave((1, 3, 8, 64, 64), 0)).mean(dim=(2, 3, 4))[0]
    assert features[::32].tolist() == pytest.approx(EXPECTED_FEATURES, abs=1e-3)
