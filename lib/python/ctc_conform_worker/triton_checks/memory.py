"""The tensors of one launch, and the addresses by which its kernel knows them.

The kernel never sees a real address. Each storage gets a made-up one, 2^50 bytes from the next. So
a pointer shows which tensor it came from, however the kernel has shifted, cast or selected it, and
an overrun cannot land in a neighbour and pass.
"""

from __future__ import annotations

import functools
import gc
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Union

import numpy as np

from .access import Access
from .interpreter_errors import CannotInterpretError

_SPACING_BITS = 50
_HALF_SPACING = 1 << (_SPACING_BITS - 1)  # More than any real address.

Selection = Union[slice, np.ndarray]  # Of an access's entries.


@dataclass(eq=False)
class Storage:
    """Views share one. A kernel may reach all of it, as it may the padding before a view."""

    address: int
    size: int
    parameters: list[str] = field(default_factory=list)
    is_viewed: bool = False  # A parameter is only a part of it.

    def describe(self, offset: int, size: int) -> str:
        """The place `offset` bytes from its start, in values of `size` bytes."""
        name = " and ".join(self.parameters) or "a tensor that is no argument"
        name = f"the storage of {name}" if self.is_viewed else name
        return f"index {offset // size} of the {self.size // size} in {name}"


class Part(NamedTuple):
    """The entries of an access that belong to one storage, whether or not they lie within it."""

    storage: Storage
    start: int  # The storage's address, as the kernel has it.
    entries: Selection


class Memory:
    def __init__(self) -> None:
        self._storages: list[Storage] = []  # The first has the address 2^50.
        self._arguments: dict[int, int] = {}  # From a tensor's id to its made-up address.

    def add(self, parameter: str, tensor: Any) -> None:  # noqa: ANN401
        base = getattr(tensor, "base", tensor)  # As of triton.reinterpret.
        memory = base.untyped_storage()
        storage = self._storage_at(memory.data_ptr(), memory.nbytes())
        if parameter not in storage.parameters:
            storage.parameters.append(parameter)
        storage.is_viewed |= base.numel() * base.element_size() != storage.size
        start = (self._storages.index(storage) + 1) << _SPACING_BITS
        self._arguments[id(tensor)] = start + base.storage_offset() * base.element_size()

    def address_of(self, tensor: object) -> int:
        return self._arguments[id(tensor)]

    def part_holding(self, access: Access) -> Part | None:
        """The quick way, for an access that lies wholly within one argument."""
        least, most = int(access.addresses.min()), int(access.addresses.max())
        number = least >> _SPACING_BITS
        if not 1 <= number <= len(self._storages):
            return None
        storage, start = self._storages[number - 1], number << _SPACING_BITS
        fits = most + access.size <= start + storage.size
        return Part(storage, start, slice(None)) if fits else None

    def parts_of(self, access: Access) -> list[Part]:
        """An entry that is nowhere near a tensor is in none of them."""
        addresses = access.addresses
        numbers = (addresses + _HALF_SPACING) >> _SPACING_BITS
        parts = [
            Part(storage, number << _SPACING_BITS, np.flatnonzero(numbers == number))
            for number, storage in enumerate(self._storages, 1)
        ]
        # A real address, which the host took from data_ptr(), may be that of any tensor.
        if (numbers == 0).any():
            for address, (size, is_on_host) in self._live_storages.items():
                entries = np.flatnonzero((addresses >= address) & (addresses < address + size))
                if entries.size and not is_on_host:
                    raise CannotInterpretError("it cannot follow a pointer into a GPU's memory")
                if entries.size:
                    parts.append(Part(self._storage_at(address, size), address, entries))
        return [part for part in parts if addresses[part.entries].size]

    def _storage_at(self, address: int, size: int) -> Storage:
        for storage in self._storages:
            if size and (storage.address, storage.size) == (address, size):
                return storage
        self._storages.append(Storage(address, size))
        return self._storages[-1]

    @functools.cached_property
    def _live_storages(self) -> dict[int, tuple[int, bool]]:
        import torch

        found = {}
        for tensor in gc.get_objects():
            if (
                type(tensor) in (torch.Tensor, torch.nn.Parameter)
                and tensor.layout == torch.strided
            ):
                memory = tensor.untyped_storage()
                found[memory.data_ptr()] = memory.nbytes(), tensor.is_cpu
        return found
