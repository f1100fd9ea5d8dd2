"""Check: each access lies within the tensor that its pointer came from."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .access import Access
from .memory import Memory, Part

# An entry that is out of bounds is sent here, where it can do no harm.
_SINK = np.zeros(1, np.uint64)
SINK_ADDRESS: int = _SINK.ctypes.data


class Located(NamedTuple):
    real_addresses: np.ndarray
    parts: list[Part]  # Of the entries that are within bounds.
    strays: np.ndarray | None = None  # The other entries, if there are any.
    first_stray: str = ""  # Where the first of them points.


def locate(access: Access, memory: Memory) -> Located:
    if whole := memory.part_holding(access):
        return Located(access.addresses + (whole.storage.address - whole.start), [whole])
    real = np.full_like(access.addresses, SINK_ADDRESS)
    near, within = memory.parts_of(access), []
    for storage, start, entries in near:
        offsets = access.addresses[entries] - start
        fits = (offsets >= 0) & (offsets <= storage.size - access.size)
        if fits.any():
            within.append(Part(storage, start, np.arange(real.size)[entries][fits]))
            real[within[-1].entries] = offsets[fits] + storage.address
    strays = np.flatnonzero(real == SINK_ADDRESS)
    if not strays.size:
        return Located(real, within)
    place = "an address that is in no tensor"
    for storage, start, entries in near:
        if strays[0] in np.arange(real.size)[entries]:
            place = storage.describe(int(access.addresses[strays[0]]) - start, access.size)
    return Located(real, within, strays, place)


def poison(dtype: np.dtype) -> np.ndarray:
    """What a stray load gives. As a length, -1 starts no long loop; as bfloat16, it is a NaN."""
    return np.array(np.nan if dtype.kind == "f" else -1).astype(dtype)
