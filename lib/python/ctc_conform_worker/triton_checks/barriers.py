"""Check: a barrier lies between two elements' accesses to one place, if either of them writes.

A GPU spreads a block's elements over threads, and Triton adds no barrier for global memory. We take
it that an element with the same index is on the same thread in every block, and that a scalar is
stored by the thread of element 0.

A site names only the line of the write, which is where the barrier belongs, however many loads
depend on it.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import Callable, NamedTuple

import numpy as np

from .access import Kind
from .history import History, Race, Touch
from .source_lines import Line

_SEVERAL = -1  # For an element: more than one has written there.


class _Conflict(NamedTuple):
    own: int  # The index of the touch.
    rival: int  # The index of a touch that writes.
    racing: np.ndarray  # Which of the touch's cells.
    rival_elements: np.ndarray  # For each of the touch's cells.
    harms_only_blocks: bool = False


class _Writers:
    """For each cell: the latest write of a sweep, its element, and its value."""

    def __init__(self, history: History) -> None:
        self.touch = np.zeros(history.cell_count, np.int32)  # Its index, plus 1.
        self.element = np.zeros(history.cell_count, np.int32)
        self.value = np.zeros(history.cell_count, history.value_type)


def find(history: History, name_of: Callable[[int], str]) -> Iterable[Race]:
    touches = history.touches
    writers = {is_atomic: _Writers(history) for is_atomic in (False, True)}
    races: dict[tuple[object, ...], Race] = {}
    for _, group in itertools.groupby(range(len(touches)), lambda i: touches[i].access.barriers):
        stretch = list(group)
        kinds = {touches[index].access.kind for index in stretch}
        conflicts = _sweep(touches, stretch, writers) if kinds != {Kind.LOAD} else ()
        if Kind.LOAD in kinds and len(kinds) > 1:
            conflicts = itertools.chain(conflicts, _sweep(touches, stretch[::-1], writers, True))
        for conflict in conflicts:
            touch, rival = touches[conflict.own], touches[conflict.rival]
            is_load, is_before = touch.access.kind is Kind.LOAD, conflict.own < conflict.rival
            # A reduction, say, has waited for every element's load before it gave its result.
            if is_before and touch.access.exchanges < rival.access.exchanges:
                continue
            lines = touch.access.line, rival.access.line
            key = *lines, is_load, is_before, conflict.harms_only_blocks
            if key not in races and (is_load or not _is_overwritten(history, conflict)):
                races[key] = _race(history, conflict, name_of)
            if is_load:
                races[key].add_load(touch, conflict.racing)
    return races.values()


def _sweep(
    touches: list[Touch],
    indices: list[int],
    all_writers: dict[bool, _Writers],
    only_loads: bool = False,
) -> Iterator[_Conflict]:
    """Holds each of some touches against the latest writes, in the order of `indices`."""
    writes: dict[bool, list[Touch]] = {}  # By whether they are atomic.
    for index in indices:
        access, cells, _, values = touch = touches[index]
        is_atomic, is_load = access.semantics.is_atomic, access.kind is Kind.LOAD
        elements = touch.elements
        for are_atomic in writes if is_load or not only_loads else ():
            writers = all_writers[are_atomic]
            rivals = writers.touch[cells]
            if (is_atomic and are_atomic) or not rivals.any():
                continue
            theirs = writers.element[cells]
            racing = (rivals > 0) & (theirs != elements)
            if access.kind is Kind.STORE and not are_atomic:
                racing &= writers.value[cells] != values
            elif is_load and not (are_atomic or only_loads) and _SEVERAL in theirs[racing]:
                racing &= (theirs != _SEVERAL) | ~_is_among(touch, writes[False])
            for rival in np.unique(rivals[racing]).tolist() if racing.any() else ():
                yield _Conflict(index, rival - 1, racing & (rivals == rival), theirs)
            # Every thread loads a scalar for itself.
            if is_load and access.is_scalar and not racing.any():
                yield _Conflict(index, int(rivals.max()) - 1, rivals > 0, theirs, True)
        if is_load:
            continue

        writes.setdefault(is_atomic, []).append(touch)
        writers = all_writers[is_atomic]
        is_shared = (writers.touch[cells] > 0) & (writers.element[cells] != elements)
        writers.touch[cells], writers.element[cells] = index + 1, elements
        writers.value[cells] = values
        theirs = writers.element[cells]  # Where a cell is there twice, the later element's.
        writers.element[cells[is_shared | (theirs != elements)]] = _SEVERAL
        if not (is_atomic or only_loads) and (racing := writers.value[cells] != values).any():
            yield _Conflict(index, index, racing, theirs)
    for are_atomic, made in writes.items():
        all_writers[are_atomic].touch[np.concatenate([touch.cells for touch in made])] = 0


def _is_among(touch: Touch, others: list[Touch]) -> np.ndarray:
    """For each of its cells, whether the same element has touched that cell in one of `others`."""
    own, *theirs = (item.cells << 32 | item.elements for item in (touch, *others))
    found: np.ndarray = np.isin(own, np.concatenate(theirs))
    return found


def _is_overwritten(history: History, conflict: _Conflict) -> bool:
    """Whether the program overwrites those cells after a barrier, before anything reads them."""
    own = history.touches[conflict.own]
    cells = own.cells[conflict.racing]
    for index in range(conflict.own + 1, len(history.touches)):
        access, later_cells, *_ = history.touches[index]
        is_touched = np.isin(cells, later_cells)
        if access.program != own.access.program or (
            access.kind is not Kind.STORE and is_touched.any()
        ):
            break
        if access.barriers > own.access.barriers:
            cells = cells[~is_touched]
        if not cells.size:
            return True
    return False


def _race(history: History, conflict: _Conflict, name_of: Callable[[int], str]) -> Race:
    touch, rival = history.touches[conflict.own], history.touches[conflict.rival]
    first = int(np.argmax(conflict.racing))
    place, program = history.describe(touch.cells[first]), name_of(touch.access.program)
    one, other = touch.access, rival.access
    who = one.element_name(touch.elements[first])
    element = conflict.rival_elements[first]
    who_else = "another element" if element == _SEVERAL else other.element_name(element)
    if one is other:
        details = f"in {program}, {who} and {who_else} store different values to {place}"
        return Race(f"a race within a block at {one.line}", details)

    if conflict.harms_only_blocks:
        who = "every thread, for a scalar that a block uses,"
    steps: list[tuple[str, Kind, Line]] = [
        (who_else, other.kind, other.line),
        (who, one.kind, one.line),
    ]
    is_before = conflict.own < conflict.rival
    (who, kind, line), (who_next, next_kind, next_line) = steps[::-1] if is_before else steps
    details = (
        f"in {program}, {who} {kind.value} {place} at {line}, and {who_next} {next_kind.value} it "
        f"at {next_line}, with no tl.debug_barrier() between"
    )
    race = Race(_site(other.line, is_before), details, harms_only_blocks=conflict.harms_only_blocks)
    race.cause = "missing barriers"
    between = (access for access, *_ in history.touches[conflict.own + 1 : conflict.rival])
    race.mended_with = {_site(access.line) for access in between if access.kind is not Kind.LOAD}
    return race


def _site(write: Line, is_before: bool = False) -> str:
    return f"a missing barrier {'before' if is_before else 'after'} {write}"
