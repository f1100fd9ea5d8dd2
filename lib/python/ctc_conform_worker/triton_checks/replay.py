"""Tells whether a load that races can change what the kernel does.

A right kernel may load a value that it has no use for, and drop it with tl.where. So the launch is
run again, with other values for the loads that race. It touches no memory: every other load gets
its value from the log, and every access is compared with the log.
"""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Callable

import numpy as np

from .access import Access, Kind, bits
from .bounds import SINK_ADDRESS
from .history import Race
from .launch import CarryOut, Listener


class _Decided(BaseException):
    """Ends the replay. The interpreter would catch an Exception."""


def harmful(
    races: list[Race], log: list[Access], run: Callable[[Listener], None], known: Iterable[str]
) -> Iterator[Race]:
    """The first at each site that does harm, unless the site is known. `run` launches again."""
    sites = set(known)
    # A right kernel may have many harmless races, so they are first tried together.
    for harms_only_blocks in (False, True):
        loads = [
            race for race in races if race.loaded and race.harms_only_blocks == harms_only_blocks
        ]
        together = Race("", "", defaultdict(list), harms_only_blocks)
        for race in loads:
            for number, entries in race.loaded.items():
                together.loaded[number] += entries
        if len(loads) > 1 and not _does_harm(together, log, run):
            races = [race for race in races if race not in loads]
    for race in sorted(races, key=lambda race: bool(race.mended_with)):
        if sites.isdisjoint({race.site, *race.mended_with}) and _does_harm(race, log, run):
            sites.add(race.site)
            yield race


def _does_harm(race: Race, log: list[Access], run: Callable[[Listener], None]) -> bool:
    if not race.loaded:
        return True
    # Both ways, since tl.maximum or tl.minimum would drop one of them.
    for direction in (1, -1):
        replay = _Replay(race, log, direction)
        try:
            with contextlib.suppress(_Decided), np.errstate(all="ignore"):
                run(replay)
        except Exception:  # The first run had none.
            return not race.harms_only_blocks
        if replay.shows_harm():
            return True
    return False


class _Replay(Listener):
    def __init__(self, race: Race, log: list[Access], direction: int) -> None:
        super().__init__()
        self._race, self._log, self._direction = race, log, direction
        self._last_program = log[max(race.loaded)].program
        self._program = -1
        self._done = 0  # How many accesses have matched the log.
        self._block_differs = self._path_differs = False

    def shows_harm(self) -> bool:
        is_cut_short = self._done < len(self._log) and self._log[self._done].program == min(
            self._program, self._last_program
        )
        differs = self._path_differs or is_cut_short
        return self._block_differs or (differs and not self._race.harms_only_blocks)

    def begin_program(self, index: tuple[int, ...], grid: tuple[int, ...]) -> None:
        if self._program == self._last_program or self.shows_harm():
            raise _Decided
        self._program += 1

    def access(self, access: Access, carry_out: CarryOut) -> None:
        logged = self._log[self._done] if self._done < len(self._log) else None
        if not logged or (logged.program, logged.line) != (self._program, access.line):
            self._path_differs = True
            raise _Decided
        if not _is_same(access, logged):
            self._block_differs = not access.is_scalar
            self._path_differs = True
            if self.shows_harm() or not np.array_equal(access.elements, logged.elements):
                raise _Decided
        self._done += 1
        carry_out(np.full_like(access.addresses, SINK_ADDRESS))
        access.results = logged.results
        if logged.results is not None and logged.number in self._race.loaded:
            access.results = results = logged.results.copy()
            entries = np.concatenate(self._race.loaded[logged.number])
            if results.dtype.kind == "f":
                results[entries] = self._direction * np.inf
            else:
                # An integer may count a loop, so it changes by little. Two loads in a row change
                # by different amounts, since the kernel may only compare them.
                change = self._direction * (1 + logged.number % 3)
                results[entries] += np.array(change).astype(results.dtype)


def _is_same(access: Access, logged: Access) -> bool:
    if access.kind is not logged.kind or not np.array_equal(access.elements, logged.elements):
        return False
    if access.kind is not Kind.LOAD:
        assert access.operands is not None and logged.operands is not None
        if not np.array_equal(bits(access.operands), bits(logged.operands)):
            return False
    return bool(np.array_equal(access.addresses, logged.addresses))
