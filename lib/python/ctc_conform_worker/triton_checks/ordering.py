"""Which accesses of different programs are ordered by atomics, as in PTX's memory model."""

from __future__ import annotations

import bisect
import functools
from collections import defaultdict
from collections.abc import Iterable

from .access import Access, Kind
from .history import History


class Ordering:
    """A clock is a set of atomics, held in an integer. Each atomic has two bits.

    One bit says that it has been seen, which orders that atomic alone. The other says that it has
    been acquired as a release, which also orders all that its program did before.
    """

    def __init__(self, histories: Iterable[History], observers: set[int]) -> None:
        """`observers` are the programs that used the result of an atomic or of a volatile load.

        The rest cannot tell who ran before them, so nothing is ordered by what they acquire. That
        matters because tl.atomic_add acquires by default, even where it only sums a gradient.
        """
        self._histories, self._observers = histories, observers

    def orders(self, earlier: Access, later: Access) -> bool:
        if later.program not in self._observers:
            return False
        numbers, clocks, bits_of_programs = self._clocks
        last = bisect.bisect_left(numbers, later.number) - 1
        if last < 0 or clocks[last][0] != later.program:
            return False
        known = clocks[last][1] & bits_of_programs[earlier.program]
        first = bisect.bisect_left(numbers, earlier.number)
        from_then_on = known >> 2 * first
        was_seen = numbers[first : first + 1] == [earlier.number] and from_then_on & 1
        return bool(was_seen or from_then_on & self._release_bits)

    @functools.cached_property
    def _release_bits(self) -> int:
        return int("10" * len(self._clocks[0]), 2)

    @functools.cached_property
    def _clocks(self) -> tuple[list[int], list[tuple[int, int]], dict[int, int]]:
        """Each atomic's number; its program, with that program's clock; and each program's bits."""
        cells_of: dict[Access, list[tuple[History, int]]] = defaultdict(list)
        for history in self._histories:
            for touch in history.touches:
                if touch.access.semantics.spans_programs:
                    cells_of[touch.access] += [(history, cell) for cell in touch.cells.tolist()]
        atomics = sorted(cells_of, key=lambda access: access.number)

        seen: dict[tuple[History, int], int] = defaultdict(int)
        released: dict[tuple[History, int], int] = defaultdict(int)
        clock_of: dict[int, int] = defaultdict(int)
        bits_of_programs: dict[int, int] = defaultdict(int)
        clocks = []
        for index, access in enumerate(atomics):
            program, cells = access.program, cells_of[access]
            if access.kind is not Kind.STORE and program in self._observers:
                for cell in cells:
                    clock_of[program] |= seen[cell]
                    clock_of[program] |= released[cell] if access.semantics.acquires else 0
            if access.kind is not Kind.LOAD:
                for cell in cells:
                    seen[cell] |= 1 << 2 * index
                    if access.semantics.releases:
                        released[cell] |= clock_of[program] | 2 << 2 * index
            bits_of_programs[program] |= 3 << 2 * index
            clocks.append((program, clock_of[program]))
        return [access.number for access in atomics], clocks, bits_of_programs
