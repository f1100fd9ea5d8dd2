"""Runs the ctc-conform program."""

from __future__ import annotations

import importlib.util
import os
import shutil
import subprocess
from pathlib import Path


def find_program() -> str:
    """The one that CTC_CONFORM_PROGRAM names, or else the wheel's own, or else the PATH's."""
    wheel = importlib.util.find_spec("ctc_conform_program")
    folders = [str(Path(wheel.origin).parent / "bin")] if wheel and wheel.origin else []
    name = os.environ.get("CTC_CONFORM_PROGRAM") or "ctc-conform"
    program = shutil.which(name, path=os.pathsep.join([*folders, *os.get_exec_path()]))
    if program is None:
        raise FileNotFoundError(
            f"the program {name} was not found; install it with `pip install .` at the top of its "
            "checkout, or set CTC_CONFORM_PROGRAM to a built one"
        )
    return os.path.abspath(program)


def run_program(*arguments: object) -> subprocess.CompletedProcess[str]:
    command = [find_program(), *map(str, arguments)]
    return subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace"
    )


def error_of(finished: subprocess.CompletedProcess[str]) -> Exception:
    """For a run that gave no answer."""
    said = finished.stderr.strip() or f"ctc-conform ended with status {finished.returncode}"
    return (ValueError if finished.returncode == 2 else RuntimeError)(said)
