"""Ends a program that waits for a later one, which the interpreter would never start."""

from __future__ import annotations

from .access import Access
from .interpreter_errors import CannotInterpretError
from .source_lines import Line

_MOST_REPEATS = 1000


class WaitWatch:
    def __init__(self, is_last_program: bool) -> None:
        # All the others have ended by then, so the last program would wait for ever on a GPU too.
        self._is_last_program = is_last_program
        self._polls: dict[Line, bytes] = {}
        self._repeats = 0

    def note(self, access: Access, is_observed: bool) -> None:
        """A program waits if it does nothing but the same atomics, with the same results."""
        if not (access.semantics.is_atomic and is_observed) or access.results is None:
            self._repeats = 0
            return
        poll = access.addresses.tobytes() + access.results.tobytes()
        self._repeats = self._repeats + 1 if self._polls.get(access.line) == poll else 0
        self._polls[access.line] = poll
        if self._repeats > _MOST_REPEATS and not self._is_last_program:
            raise CannotInterpretError(
                "a program waits there for a later one, and it runs them one at a time"
            )
