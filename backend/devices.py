"""Selecting the device and the precision for inference."""

import os

import torch


def select_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def select_inference_dtype(device: torch.device) -> torch.dtype:
    """Return bfloat16 only if the hardware supports it, because emulated bfloat16 is slower than float32."""
    if os.environ.get("CLIPJURY_FLOAT32"):
        return torch.float32
    if device.type == "cuda":
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has_bfloat16 = device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.bfloat16 if has_bfloat16 else torch.float32
