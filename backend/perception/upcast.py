"""Computing in float32 with a model whose weights are stored in 16 bits, without a float32 copy of them."""

from torch import Tensor, nn


class UpcastLinear(nn.Module):
    """Converts its weight at each call. The stored weight stays memory-mapped, so loading it takes no time."""

    stored_weight: Tensor

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        # A buffer, because transformers takes a model's dtype from its parameters.
        self.register_buffer("stored_weight", linear.weight.detach())
        self.bias = linear.bias

    @property
    def weight(self) -> Tensor:
        return self.stored_weight.float()

    def forward(self, inputs: Tensor) -> Tensor:
        return nn.functional.linear(inputs, self.weight, self.bias)


def upcast_model(model: nn.Module) -> None:
    """Make `model` compute exactly what its float32 copy would."""
    buffers = [buffer for buffer in model.buffers() if buffer.is_floating_point()]
    for name, module in list(model.named_modules()):
        if type(module) is nn.Linear:
            model.set_submodule(name, UpcastLinear(module))
    for tensor in (*model.parameters(), *buffers):
        tensor.data = tensor.data.float()
