"""Tells an error of the kernel from one that may be the interpreter's own.

The interpreter fails on much that compiles: a loop's counter is a Python int there, with no `.to`,
and libdevice's functions give None. So an error counts against the kernel only if a GPU would give
it too. Any other is an obstacle: the call is skipped, and the run is incomplete.
"""

from __future__ import annotations

import linecache
import os
import traceback
from typing import NamedTuple

from .source_lines import Line, is_machinery, path_in_triton

# The interpreter's own functions that check what the kernel has asserted.
_ASSERTIONS = {"create_assert", "create_assume", "_new_static_assert"}
_MOST_CHARACTERS = 300


class CannotInterpretError(Exception):
    """The interpreter would hang here, or give a wrong value. The text calls it "it"."""


class Obstacle(NamedTuple):
    summary: str
    code: str  # The user's line.


def obstacle_in_launch(error: Exception) -> Obstacle | None:
    """None if the error is the kernel's."""
    cause: BaseException = error
    while type(cause).__name__ == "InterpreterError" and cause.__cause__:
        cause = cause.__cause__
    frames = traceback.extract_tb(cause.__traceback__)
    if cause is not error and _is_the_kernels(cause, frames[-1]):
        return None
    line = _users_line([*traceback.extract_stack(), *frames])
    if isinstance(cause, CannotInterpretError):
        return _obstacle(line, f"Triton's interpreter cannot run {line}: {cause}")
    text = f"{type(cause).__name__}: {cause}".partition("\n")[0][:_MOST_CHARACTERS]
    words = f"Triton's interpreter stopped at {line} with an error that may be its own"
    return _obstacle(line, f"{words} ({text})")


def want_of_a_gpu(error: Exception, is_interpreting: bool) -> Obstacle | None:
    """For a launch outside the interpreter, or host code that asks Triton about the device."""
    frames = traceback.extract_tb(error.__traceback__)
    if path_in_triton(frames[-1].filename) != "runtime/driver.py":
        return None
    line = _users_line(frames)
    advice = "even in its interpreter" if is_interpreting else "unless TRITON_INTERPRET=1 is set"
    return _obstacle(line, f"Triton finds no GPU, and needs one at {line} {advice}")


def _is_the_kernels(error: BaseException, innermost: traceback.FrameSummary) -> bool:
    # The compiler makes these same checks, of shapes, types and the like.
    if path_in_triton(innermost.filename).startswith("language/"):
        return isinstance(error, (AssertionError, NotImplementedError, ValueError))
    if is_machinery(innermost.filename):
        return innermost.name in _ASSERTIONS
    return _is_users(innermost) and isinstance(error, (AssertionError, NameError))


def _is_users(frame: traceback.FrameSummary) -> bool:
    is_library = f"{os.sep}numpy{os.sep}" in frame.filename or frame.filename.startswith("<")
    is_standard = os.path.dirname(frame.filename) == os.path.dirname(traceback.__file__)
    return not (is_machinery(frame.filename) or is_library or is_standard)


def _users_line(frames: list[traceback.FrameSummary]) -> Line:
    frame = next(filter(_is_users, reversed(frames)))
    return Line(frame.filename, frame.lineno or 0)


def _obstacle(line: Line, summary: str) -> Obstacle:
    return Obstacle(summary, linecache.getline(*line).strip())
