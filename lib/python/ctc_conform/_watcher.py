"""Decides which of a training run's bad calls are saved, and under what names."""

from __future__ import annotations

import collections
import contextlib
import itertools
import logging
import os
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ._context import rank

REASONS = {
    "non-finite-loss": "the loss was not finite",
    "non-finite-gradient": "the gradient was not finite",
    "hidden-sample": "zero_infinity hid a sample whose loss is infinite",
    "raised": "the call raised",
    "invalid": "a label, a length or the blank was out of range",
    "not-normalised": "the log_probs were not normalised",
}

# Not warnings, which a training run may have turned into errors.
log = logging.getLogger("ctc_conform")


class Cause(NamedTuple):
    reason: str
    detail: str = ""  # What tells it from the reason's other causes.

    def __str__(self) -> str:
        return REASONS[self.reason] + (f" ({self.detail})" if self.detail else "")


def watch(
    folder: str | os.PathLike[str] = "ctc-cases",
    *,
    limit: int = 5,
    copy_first: bool = False,
    reasons: Iterable[str] = tuple(REASONS),
) -> Watcher:
    """From now on, saves each of PyTorch's CTC calls that goes wrong.

    This process saves up to `limit` for each cause, so that a common one cannot crowd out the
    NaN that comes hours later.

    `copy_first` copies each call's arguments to the host beforehand. That costs time, but after a
    device assertion they cannot be read. A later `watch` replaces this one.
    """
    try:
        from . import _torch_hook
    except ModuleNotFoundError as error:
        raise ImportError("watch needs PyTorch; in another framework, call save") from error
    watcher = Watcher(Path(folder).absolute(), limit, copy_first, set(reasons))
    _torch_hook.install(watcher)
    return watcher


class Watcher:
    """Use it in a `with` statement, or call `stop`, to watch for a while only."""

    def __init__(self, folder: Path, limit: int, copy_first: bool, reasons: set[str]) -> None:
        if limit < 0:
            raise ValueError(f"the limit is {limit}, but must be 0 or more")
        if not reasons <= set(REASONS):
            raise ValueError(f"{sorted(reasons - set(REASONS))} are not among {list(REASONS)}")
        # Now, and not hours later when there is a case to lose.
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.copy_first = folder, copy_first
        self.saved: list[Path] = []
        self._limit, self._reasons = limit, reasons
        self._seen: collections.Counter[Cause] = collections.Counter()
        self._calls = itertools.count()
        self._lock = threading.Lock()
        self._complaints: set[str] = set()

    def stop(self) -> None:
        from . import _torch_hook

        _torch_hook.remove(self)

    def __enter__(self) -> Watcher:
        return self

    def __exit__(self, *_error: object) -> None:
        self.stop()

    @contextlib.contextmanager
    def _harmless(self, doing: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if doing not in self._complaints:
                self._complaints.add(doing)
                hint = "" if self.copy_first else "; after a device error, copy_first=True helps"
                log.warning("ctc_conform could not %s: %r%s", doing, error, hint)

    def _wants(self, cause: Cause) -> bool:
        """A new cause is wanted whatever the limit, for the log."""
        return cause.reason in self._reasons and self._seen[cause] < max(self._limit, 1)

    def _reserve_file(self, cause: Cause, step: int | None, call: int) -> Path | None:
        """A name that no other process or earlier run has, or None at the limit."""
        with self._lock:
            if not self._wants(cause):
                return None
            self._seen[cause] += 1
        if self._limit == 0:
            log.warning("ctc_conform: %s; it is not saved, as the limit is 0", cause)
            return None
        stem = f"rank{rank()}-" + (f"call{call}" if step is None else f"step{step}")
        for suffix in itertools.chain([""], (f"-{number}" for number in itertools.count(2))):
            file = self.folder / f"{stem}{suffix}.json"
            with contextlib.suppress(FileExistsError):
                if not file.with_suffix(".npz").exists():
                    file.with_suffix(".npy").touch(exist_ok=False)
                    break
        return file
