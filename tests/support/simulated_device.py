"""An accelerator that computes on the CPU, but rejects what CUDA rejects: mixed devices, and conversion to NumPy.

As a pytest plugin (`-p tests.support.simulated_device`), it becomes the device that ClipJury selects. torch can't
unregister a backend, so it needs a process of its own.
"""

from functools import partial

import pytest
import torch
from torch.utils import _pytree as pytree
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

from clipjury.backend import devices

_setup_privateuseone_for_python_backend("simulated")
DEVICE, CPU = torch.device("simulated", 0), torch.device("cpu")
aten = torch.ops.aten
INDEXING_OPERATORS = (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)  # which accept CPU indices
operator_count = 0


class DeviceTensor(torch.Tensor):
    @staticmethod
    def __new__(cls, values):
        with torch.inference_mode(values.is_inference()):
            tensor = torch.Tensor._make_wrapper_subclass(
                cls, values.shape, values.stride(), values.storage_offset(), dtype=values.dtype, device=DEVICE
            )
        tensor.cpu_values = values
        return tensor

    def __repr__(self):
        return f"DeviceTensor({self.cpu_values})"

    def tolist(self):
        return self.cpu_values.tolist()

    __torch_function__ = torch._C._disabled_torch_function_impl

    @classmethod
    def __torch_dispatch__(cls, operator, types, args=(), kwargs=None):
        if torch._C._dispatch_has_kernel_for_dispatch_key(operator.name(), "CompositeImplicitAutograd"):
            return operator.decompose(*args, **kwargs or {})  # inference mode skips this, for example for `to`
        return _run_operator(operator, *args, **kwargs or {})


def _run_operator(operator, *args, **kwargs):
    global operator_count
    operator_count += 1
    tensors = [leaf for leaf in pytree.tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
    checked = [] if operator is aten.copy_.default else tensors
    if operator.overloadpacket in INDEXING_OPERATORS:
        checked = [leaf for leaf in (args[0], *args[2:3]) if isinstance(leaf, torch.Tensor)]
    if any(tensor.dim() and not isinstance(tensor, DeviceTensor) for tensor in checked):
        raise RuntimeError(f"{operator} expects all tensors on {DEVICE}, but one is on the CPU")
    is_output_on_cpu = kwargs.get("device") == CPU
    if kwargs.get("device"):
        kwargs["device"] = CPU
    args, kwargs = pytree.tree_map_only(DeviceTensor, lambda tensor: tensor.cpu_values, (args, kwargs))
    outputs = operator(*args, **kwargs)
    if is_output_on_cpu:
        return outputs
    mutated = tensors if operator._schema.is_mutable else []
    for tensor in mutated:
        if isinstance(tensor, DeviceTensor) and tensor.shape != tensor.cpu_values.shape:  # an `out` tensor was resized
            tensor.data = DeviceTensor(tensor.cpu_values)
    originals = {id(getattr(tensor, "cpu_values", tensor)): tensor for tensor in mutated}
    return pytree.tree_map_only(
        torch.Tensor, lambda values: originals[id(values)] if id(values) in originals else DeviceTensor(values), outputs
    )


def pytest_sessionfinish(session):
    if not operator_count:
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


_library = torch.library.Library("_", "IMPL")
_library.fallback(_run_operator, "PrivateUse1")
# `torch.tensor` bypasses both the subclass and the fallback.
_aten_library = torch.library.Library("aten", "IMPL")
for _operator in (
    aten.empty_strided.default,
    aten.empty.memory_format,
    aten.copy_.default,
    aten._local_scalar_dense.default,
):
    _aten_library.impl(_operator, partial(_run_operator, _operator), "PrivateUse1")
devices.select_device = lambda: DEVICE
