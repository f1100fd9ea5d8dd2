"""Finds the user's line among the frames of Python's stack."""

from __future__ import annotations

import functools
import os
import sys
import types
from typing import NamedTuple

_CHECKS = os.path.dirname(__file__) + os.sep


class Line(NamedTuple):
    file: str
    number: int

    def __str__(self) -> str:
        return f"{os.path.basename(self.file)}:{self.number}"


def path_in_triton(file: str) -> str:
    """Such as "language/core.py". Empty for a file that is not Triton's."""
    triton = getattr(sys.modules.get("triton"), "__file__", None)
    folder = os.path.dirname(triton) + os.sep if triton else None
    return file[len(folder) :] if folder and file.startswith(folder) else ""


@functools.lru_cache(maxsize=None)
def is_machinery(file: str) -> bool:
    """Whether the file is Triton's, or one of these checks."""
    return file.startswith(_CHECKS) or bool(path_in_triton(file))


def running_line() -> Line:
    """The innermost line of the user's that is running."""
    frame: types.FrameType = sys._getframe(1)
    while frame.f_back and is_machinery(frame.f_code.co_filename):
        frame = frame.f_back
    return Line(frame.f_code.co_filename, frame.f_lineno)
