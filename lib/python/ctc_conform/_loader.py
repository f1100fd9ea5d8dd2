"""Writes a file from which a worker can load a function of this process."""

from __future__ import annotations

import json
import os
import pickle
import sys
import traceback
import types
from pathlib import Path
from typing import Any, Callable

from ._state import Restoration, take_snapshot

Function = Callable[..., Any]

_STATE_FILE = "function.pickle"
_CHANGES_FILE = ".changes.json"  # Hidden, or `run` would take it for a case.


def is_being_loaded() -> bool:
    """A script that checks its own function is run again by whatever loads that function."""
    codes = (frame.f_code for frame, _ in traceback.walk_stack(None))
    return "ctc_conform_worker" in sys.modules or load_function.__code__ in codes


def file_of_function(function: Function) -> Path:
    module = sys.modules.get(getattr(function, "__module__", None) or "")
    return Path(getattr(module, "__file__", None) or "function").absolute()


def write_loader(function: Function, folder: Path) -> str:
    """Returns the backend's name.

    The file and the function are named as the originals are, so that a known finding that was
    accepted for `-b python:FILE.py:FUNCTION` holds here too.
    """
    module = sys.modules.get(getattr(function, "__module__", None) or "")
    stem = file_of_function(function).stem
    name = getattr(function, "__name__", "")
    name = name if name.isidentifier() else "function"
    (folder / _STATE_FILE).write_bytes(take_snapshot(function))

    lines = ['"""Loads the function that ctc_conform.check was given."""', ""]
    if isinstance(getattr(module, "torch", None), types.ModuleType):
        lines.append("import torch  # First, so that it is loaded once for all workers.")
    lines += [
        "import functools, os, pickle, sys",
        f"sys.path[:] = {[os.path.abspath(entry) for entry in sys.path]!r}",
        f"if __name__ == {stem!r}: del sys.modules[__name__]  # The original has this name.",
        "from ctc_conform._loader import load_function",
        "_function = load_function(os.path.dirname(os.path.realpath(__file__)))",
    ]
    # A library's function is sent by its name alone.
    if hasattr(function, "ctc_conform"):
        lines += [
            "_function = functools.wraps(_function)(functools.partial(_function))",
            f"_function.ctc_conform = pickle.loads({pickle.dumps(function.ctc_conform)!r})",
        ]
    file = folder / f"{stem}.py"
    file.write_text("\n".join([*lines, f"{name} = _function", ""]), encoding="utf-8")
    return f"python:{file}:{name}@{sys.executable}"


def load_function(folder: str) -> Function:
    """The first load notes what the test had changed. Later ones set only that, to see a fix."""
    notes = Path(folder, _CHANGES_FILE)
    changed = json.loads(notes.read_bytes()) if notes.exists() else None
    restoration = Restoration(pickle.loads(Path(folder, _STATE_FILE).read_bytes()), changed)
    function = restoration.function()
    if changed is None:
        draft = notes.with_suffix(f".{os.getpid()}")
        draft.write_text(json.dumps(sorted(restoration.changed)))
        draft.replace(notes)
    return function
