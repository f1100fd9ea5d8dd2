"""Tells whether a load that races can change what the kernel does.

A right kernel may load a value that it has no use for, and drop it with tl.where. So the launch is
run again, with other values for the loads that race. It touches no memory: every other load gets
its value from the log, and every access is compared with the log.
"""

from __future__ import annotations

import contextlib
from typing import Callable

import numpy as np

from .access import Access, Kind, bits
from .bounds import SINK_ADDRESS
from .history import Race
from .launch import CarryOut, Listener


class _Decided(BaseException):
    """Ends the replay. The interpreter would catch an Exception."""


def does_harm(race: Race, log: list[Access], run: Callable[[Listener], None]) -> bool:
    """`run` launches the kernel again."""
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
            else:  # An integer may count a loop, so it changes by little.
                results[entries] += np.array(self._direction).astype(results.dtype)


def _is_same(access: Access, logged: Access) -> bool:
    if access.kind is not logged.kind or not np.array_equal(access.elements, logged.elements):
        return False
    if access.kind is not Kind.LOAD:
        assert access.operands is not None and logged.operands is not None
        if not np.array_equal(bits(access.operands), bits(logged.operands)):
            return False
    return np.array_equal(access.addresses, logged.addresses)
