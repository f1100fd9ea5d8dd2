"""What the checks have found during one call."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from ..invocation import Invocation
    from .interpreter_errors import Obstacle

_SECONDS_UNASKED = 0.5
# The main program grants a call only a few requests for time, so we make one, for all its launches.
_SECONDS_TO_ASK = 60


class Findings:
    # Nobody reads the one that is current between calls, as when a file warms its kernel up.
    current: ClassVar[Findings]

    def __init__(self, invocation: Invocation | None = None) -> None:
        self._invocation = invocation
        self.faults: dict[str, dict[str, object]] = {}  # By site, as Reply.source_faults has them.
        self.obstacle: Obstacle | None = None
        self._own_seconds = 0.0
        self._has_asked = False

    def add(self, site: str, kernel: str, details: str, cause: str = "") -> None:
        """Keeps the first fault at each site. A kernel's faults with one `cause` are one bug."""
        phase = "backward" if self._invocation and self._invocation.in_backward() else "forward"
        message = f"has {site}, in {kernel}: {details}"
        origin = f"{cause} in {kernel}" if cause else site
        self.faults.setdefault(
            site, {"site": site, "message": message, "phase": phase, "origins": [origin]}
        )

    @contextlib.contextmanager
    def own_time(self, most_seconds: float) -> Iterator[None]:
        """For the checks' own work, which must not make the kernel time out."""
        needs_more = self._own_seconds + most_seconds > _SECONDS_UNASKED
        if self._invocation and needs_more and not self._has_asked:
            self._has_asked = True
            self._invocation.ask_for_time(_SECONDS_TO_ASK + 8 * most_seconds)
        start = time.monotonic()
        yield
        self._own_seconds += time.monotonic() - start


Findings.current = Findings()
