"""One launch of a kernel: it carries out each access safely, and logs it for the checks."""

from __future__ import annotations

from collections import defaultdict
from typing import Callable, Optional

import numpy as np

from . import barriers, bounds, program_races
from .access import Access, Kind
from .findings import Findings
from .history import History, Race
from .memory import Memory, Part, Storage
from .ordering import Ordering
from .waiting import WaitWatch

# Makes an access at these real addresses. It gives back a load's or an atomic's results.
CarryOut = Callable[[np.ndarray], Optional[np.ndarray]]


class Listener:
    """What the hooks tell of a kernel as it runs."""

    def __init__(self) -> None:
        self.memory = Memory()

    def access(self, access: Access, carry_out: CarryOut) -> None:
        """Sets `access.results` to what the kernel is to get."""
        raise NotImplementedError

    def begin_program(self, index: tuple[int, ...], grid: tuple[int, ...]) -> None:
        pass

    def barrier(self) -> None:
        pass

    def exchange(self) -> None:
        """Values pass between the elements of a block, as in a reduction."""

    def observe(self) -> None:
        """The program uses the result of an atomic or of a volatile load."""


class Launch(Listener):
    def __init__(self, kernel: str, findings: Findings) -> None:
        super().__init__()
        self._kernel, self._findings = kernel, findings
        self.log: list[Access] = []
        self._logs: dict[Storage, list[tuple[Access, Part]]] = defaultdict(list)
        self._programs: list[tuple[int, ...]] = []
        self._axes = 1
        self._barriers = self._exchanges = 0
        self._observers: set[int] = set()
        self._wait = WaitWatch(is_last_program=False)

    def begin_program(self, index: tuple[int, ...], grid: tuple[int, ...]) -> None:
        self._programs.append(index)
        self._axes = 3 if grid[2] > 1 else 2 if grid[1] > 1 else 1
        self._wait = WaitWatch(len(self._programs) == grid[0] * grid[1] * grid[2])
        self.barrier()

    def barrier(self) -> None:
        self._barriers += 1

    def exchange(self) -> None:
        self._exchanges += 1

    def observe(self) -> None:
        self._observers.add(len(self._programs) - 1)

    def access(self, access: Access, carry_out: CarryOut) -> None:
        access.number, access.program = len(self.log), len(self._programs) - 1
        access.barriers, access.exchanges = self._barriers, self._exchanges
        self.log.append(access)
        real_addresses, parts, strays, first_stray = bounds.locate(access, self.memory)
        access.results = carry_out(real_addresses)
        for part in parts:
            self._logs[part.storage].append((access, part))
        if strays is not None:
            if access.results is not None:
                access.results[strays] = bounds.poison(access.results.dtype)
            who = access.element_name(access.elements[strays[0]])
            self._findings.add(
                f"an access out of bounds at {access.line}",
                self._kernel,
                f"in {self._name_of(access.program)}, {who} {access.kind.value} {first_stray}",
            )
        self._wait.note(access, is_observed=access.program in self._observers)

    def races(self) -> list[Race]:
        """Call it once the kernel has ended."""
        histories = [
            History(storage, log)
            for storage, log in self._logs.items()
            if any(access.kind is not Kind.LOAD for access, _ in log)
        ]
        ordering = Ordering(histories, self._observers)
        races: list[Race] = []
        for history in histories:
            races += program_races.find(history, ordering, self._name_of)
            races += barriers.find(history, self._name_of)
        return races

    def _name_of(self, program: int) -> str:
        index = self._programs[program]
        return f"program {index[0] if self._axes == 1 else index[: self._axes]}"
