"""GELU's tanh approximation, computed through a sigmoid, which takes less than half the time on a CPU."""

import math

import torch
from torch import Tensor, nn
from transformers.activations import GELUTanh

LINEAR_COEFFICIENT = 2 * math.sqrt(2 / math.pi)
CUBIC_COEFFICIENT = 0.044715 * LINEAR_COEFFICIENT


class SigmoidGelu(nn.Module):
    """Uses (1 + tanh z) / 2 = sigmoid 2z. It is for float32 inference: each step would round in bfloat16."""

    def forward(self, inputs: Tensor) -> Tensor:
        slopes = torch.addcmul(inputs.new_tensor(LINEAR_COEFFICIENT), inputs, inputs, value=CUBIC_COEFFICIENT)
        return slopes.mul_(inputs).sigmoid_().mul_(inputs)


def replace_tanh_gelu(model: nn.Module) -> None:
    for name, module in list(model.named_modules()):
        if isinstance(module, GELUTanh):
            model.set_submodule(name, SigmoidGelu())
