"""One load, store or atomic of a whole block, as a launch logs it."""

from __future__ import annotations

import enum
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .source_lines import Line


class Kind(enum.Enum):
    """Each value is the verb for a message."""

    LOAD = "loads"
    STORE = "stores to"
    UPDATE = "atomically updates"


class Semantics(NamedTuple):
    """The default is that of a plain load or store."""

    is_atomic: bool = False  # A volatile load is too, as in PTX.
    spans_programs: bool = False  # It is atomic, and its scope is wider than "cta".
    acquires: bool = False
    releases: bool = False


VOLATILE = Semantics(is_atomic=True, spans_programs=True)


@dataclass(eq=False)
class Access:
    kind: Kind
    semantics: Semantics
    line: Line
    shape: tuple[int, ...]  # The block's.
    size: int  # Of one value, in bytes.
    # These have an entry for each element of the block that the mask lets through.
    elements: np.ndarray  # Its index in the flattened block.
    addresses: np.ndarray  # As the kernel sees them; see Memory.
    operands: np.ndarray | None  # What a store or an atomic was given.
    results: np.ndarray | None = None  # What a load or an atomic gave back.

    # The launch fills these in. Each counts from its start, in the order of the interpreter.
    number: int = 0
    program: int = 0
    barriers: int = 0  # The start of a program counts as one.
    exchanges: int = 0  # Operations that pass values between elements, such as tl.sum.

    @property
    def is_scalar(self) -> bool:
        return max(self.shape, default=1) == 1

    def element_name(self, element: int) -> str:
        if self.is_scalar:
            return "a scalar operation"
        index = [int(number) for number in np.unravel_index(element, self.shape)]
        return f"element {index[0] if len(index) == 1 else index} of the block"


def bits(values: np.ndarray) -> np.ndarray:
    """For comparing values, since a NaN does not equal itself."""
    return values.view(f"u{values.itemsize}")
