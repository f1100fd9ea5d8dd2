"""Registers `toy`, a PyTorch device with no kernels: every operator falls back to the CPU.

A port starts out like this, in C++. The memory here is the host's, under another name.
It leans on PyTorch's experimental support for devices in Python, as of 2.14.
"""

from __future__ import annotations

import torch
from torch.utils._pytree import tree_map, tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

_setup_privateuseone_for_python_backend("toy")

aten = torch.ops.aten
CPU = torch._C.DispatchKeySet(torch._C.DispatchKey.CPU)


def upload(values: torch.Tensor) -> torch.Tensor:
    """A tensor on the device that shares the memory of `values`."""
    memory = values.untyped_storage()
    storage = torch._C._construct_storage_from_data_pointer(
        memory.data_ptr(), torch.device("toy:0"), memory.nbytes()
    )
    storage.memory = memory
    tensor = torch._C._acc.create_empty_tensor((0,), values.dtype)
    layout = values.storage_offset(), values.shape, values.stride()
    return aten.set_.source_Storage_storage_offset.redispatch(CPU, tensor, storage, *layout)


def download(tensor: torch.Tensor) -> torch.Tensor:
    if tensor.device.type != "toy":
        return tensor
    layout = tensor.storage_offset(), tensor.shape, tensor.stride()
    return torch.empty(0, dtype=tensor.dtype).set_(tensor.untyped_storage().memory, *layout)


def on_the_host(item: object) -> object:
    if isinstance(item, torch.Tensor):
        return download(item)
    return torch.device("cpu") if isinstance(item, torch.device) else item


def fall_back(operator: torch._ops.OpOverload, *arguments: object, **named: object) -> object:
    if operator.is_view:
        return operator.redispatch(CPU, *arguments, **named)
    result = operator(*tree_map(on_the_host, arguments), **tree_map(on_the_host, named))
    if operator._schema.is_mutable:
        return named.get("out", arguments[0])
    return tree_map_only(torch.Tensor, upload, result)


def copy(source: torch.Tensor, target: torch.Tensor, non_blocking: bool = False) -> torch.Tensor:
    aten.copy_(download(target), download(source))
    return target


fallback = torch.library.Library("_", "IMPL")
fallback.fallback(fall_back, "PrivateUse1")
kernels = torch.library.Library("aten", "IMPL", "PrivateUse1")
kernels.impl("_copy_from", copy)
