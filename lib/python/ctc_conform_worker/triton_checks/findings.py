"""What the checks have found during one call."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from ..invocation import Invocation
    from .interpreter_errors import Obstacle


class Findings:
    # A launch outside any call, as when a file warms its kernel up, reports to one that nobody reads.
    current: ClassVar[Findings]

    def __init__(self, invocation: Invocation | None = None) -> None:
        self._invocation = invocation
        self.faults: dict[str, dict[str, str]] = {}  # By site, as Reply.source_faults has them.
        self.obstacle: Obstacle | None = None
        self._spare_seconds = 0.0

    def add(self, site: str, kernel: str, details: str) -> None:
        """Keeps the first fault at each site."""
        phase = "backward" if self._invocation and self._invocation.in_backward() else "forward"
        message = f"has {site}, in {kernel}: {details}"
        self.faults.setdefault(site, {"site": site, "message": message, "phase": phase})

    @contextlib.contextmanager
    def own_time(self, most_seconds: float) -> Iterator[None]:
        """For the checks' own work, which must not make the kernel time out.

        What is left over serves the next launch, so a host that launches for ever still times out.
        """
        if self._invocation and self._spare_seconds < most_seconds:
            self._invocation.ask_for_time(most_seconds - self._spare_seconds)
            self._spare_seconds = most_seconds
        start = time.monotonic()
        yield
        self._spare_seconds -= time.monotonic() - start


Findings.current = Findings()
