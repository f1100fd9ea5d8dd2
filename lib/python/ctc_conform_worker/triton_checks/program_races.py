"""Check: no program touches what another program of the launch writes, unless atomics order them.

Two atomics do not race. Nor do two stores of the same value.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Callable

import numpy as np

from .access import Kind
from .history import History, Race, Touch
from .ordering import Ordering
from .source_lines import Line


class _Writers:
    """For each cell, the last of `indices` that wrote it, and the value."""

    def __init__(self, history: History, indices: Iterable[int], are_atomic: bool) -> None:
        self.are_atomic = are_atomic
        self.touch = np.zeros(history.cell_count, np.int32)  # Its index, plus 1.
        self.value = np.zeros(history.cell_count, history.value_type)
        for index in indices:
            touch = history.touches[index]
            self.touch[touch.cells], self.value[touch.cells] = index + 1, touch.values


def find(history: History, ordering: Ordering, name_of: Callable[[int], str]) -> Iterable[Race]:
    """Holds each access against the first and the last writer of each of its cells.

    A writer in between has its own turn, so its races are found too.
    """
    touches = history.touches
    if touches[0].access.program == touches[-1].access.program:
        return ()
    programs = np.array([-1, *(touch.access.program for touch in touches)])
    all_writers = []
    for are_atomic in (False, True):
        writes = [
            index
            for index, (access, *_) in enumerate(touches)
            if access.kind is not Kind.LOAD and access.semantics.spans_programs == are_atomic
        ]
        if writes:
            all_writers += [_Writers(history, way, are_atomic) for way in (writes[::-1], writes)]

    races: dict[tuple[Line, Line, bool], Race] = {}
    last_to_store = np.zeros(history.cell_count, np.int32)  # The program, plus 1.
    for touch in touches:
        access = touch.access
        for writers in all_writers:
            if writers.are_atomic and access.semantics.spans_programs:
                continue
            rivals = writers.touch[touch.cells]
            racing = (rivals > 0) & (programs[rivals] != access.program)
            if not racing.any():
                continue
            # Whichever program stores a value last, it is still the one that this program stored.
            is_own_value = writers.value[touch.cells] == touch.values
            if access.kind is not Kind.STORE:
                is_own_value &= access.kind is Kind.LOAD
                is_own_value &= last_to_store[touch.cells] == access.program + 1
            for index in np.unique(rivals[racing]):
                rival = touches[index - 1]
                with_rival = racing & (rivals == index)
                if rival.access.kind is Kind.STORE:
                    with_rival &= ~is_own_value
                pair = sorted((access, rival.access), key=lambda access: access.number)
                if not with_rival.any() or ordering.orders(*pair):
                    continue
                key = access.line, rival.access.line, access.kind is Kind.LOAD
                if key not in races:
                    races[key] = _race(history, touch, rival, touch.cells[with_rival][0], name_of)
                if access.kind is Kind.LOAD:
                    races[key].add_load(touch, with_rival)
        if access.kind is Kind.STORE:
            last_to_store[touch.cells] = access.program + 1
    return races.values()


def _race(
    history: History, touch: Touch, rival: Touch, cell: int, name_of: Callable[[int], str]
) -> Race:
    one, other = touch.access, rival.access
    lines = " and ".join(map(str, sorted({one.line, other.line})))
    verb = other.kind.value
    if one.kind is Kind.STORE and other.kind is Kind.STORE:
        verb = "stores another value to"
    details = (
        f"{name_of(one.program)} {one.kind.value} {history.describe(cell)} at {one.line}, "
        f"and {name_of(other.program)} {verb} it at {other.line}, with nothing to order them"
    )
    if any(side.semantics.is_atomic and not side.semantics.spans_programs for side in (one, other)):
        details += '; the scope "cta" is atomic only within a program'
    return Race(f"a race between programs at {lines}", details)
