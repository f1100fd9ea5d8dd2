"""What one launch did to one storage, in the form that the checks for races read."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .access import Access, Kind
from .memory import Part, Storage


class Touch(NamedTuple):
    """An access's part in the storage. Each array has an item for each cell that it touches."""

    access: Access
    cells: np.ndarray
    entries: np.ndarray  # The index into the access's arrays.
    values: np.ndarray  # The bits that it stored, or else those that it got.

    @property
    def elements(self) -> np.ndarray:
        elements: np.ndarray = self.access.elements[self.entries]
        return elements


class History:
    """A cell is as wide as the narrowest access, since a kernel may cast a pointer."""

    def __init__(self, storage: Storage, log: list[tuple[Access, Part]]) -> None:
        self._storage = storage
        self._cell_size = min(access.size for access, _ in log)
        self.cell_count = storage.size // self._cell_size
        self.value_type = np.dtype(f"u{self._cell_size}")
        self.touches = [self._touch(access, part) for access, part in log]

    def describe(self, cell: int) -> str:
        return self._storage.describe(int(cell) * self._cell_size, self._cell_size)

    def _touch(self, access: Access, part: Part) -> Touch:
        entries = np.arange(access.elements.size, dtype=np.int32)[part.entries]
        cells = (access.addresses[part.entries] - part.start) // self._cell_size
        values = access.operands if access.kind is Kind.STORE else access.results
        assert values is not None
        width = access.size // self._cell_size
        if width > 1:
            cells, entries = (cells[:, None] + np.arange(width)).ravel(), entries.repeat(width)
        return Touch(access, cells, entries, values[part.entries].view(self.value_type))


@dataclass(eq=False)
class Race:
    """All that two lines have between them in one storage."""

    site: str
    details: str  # Of the first time.
    # If one side is a load: the entries that may get another value, by the access's number. Such a
    # race is harmless if the kernel throws those values away.
    loaded: dict[int, list[np.ndarray]] = field(default_factory=dict)
    # The load is a scalar, and the first thread made the store. So that thread gets the right
    # value, and the race can only harm what a block does with it.
    harms_only_blocks: bool = False
    cause: str = ""  # If given, the kernel's other races with this cause are the same bug.
    # The sites of other races whose barrier would mend this one too.
    mended_with: set[str] = field(default_factory=set)

    def add_load(self, load: Touch, racing: np.ndarray) -> None:
        self.loaded.setdefault(load.access.number, []).append(load.entries[racing])
