"""Writes a file from which a worker can load a function of this process."""

from __future__ import annotations

import functools
import os
import pickle
import sys
import traceback
import types
from pathlib import Path
from typing import Any, Callable

Function = Callable[..., Any]

_LOADED = "loaded_by_ctc_conform"  # The __name__ of the function's own file, while it is loaded.


def is_being_loaded() -> bool:
    """A script that checks its own function is run again by whatever loads that function."""
    names = (frame.f_globals.get("__name__") for frame, _ in traceback.walk_stack(None))
    return "ctc_conform_worker" in sys.modules or _LOADED in names


def write_loader(function: Function, folder: Path) -> str:
    """Returns the backend's name.

    The file and the function are named as the originals are, so that a known finding that was
    accepted for `-b python:FILE.py:FUNCTION` holds here too.
    """
    module = sys.modules.get(getattr(function, "__module__", None) or "")
    source = Path(getattr(module, "__file__", None) or "function").absolute()
    name = getattr(function, "__name__", "")
    name = name if name.isidentifier() else "function"

    lines = ['"""Loads the function that ctc_conform.check was given."""', ""]
    if isinstance(getattr(module, "torch", None), types.ModuleType):
        lines.append("import torch  # First, so that it is loaded once for all workers.")
    lines += [
        "import functools, importlib, operator, pickle, runpy, sys, types",
        f"sys.path[:] = {[os.path.abspath(entry) for entry in sys.path]!r}",
        f"if __name__ == {source.stem!r}: del sys.modules[__name__]  # The original has this name.",
        f"_function = {_by_name(function, module, source) or _by_value(function)}",
    ]
    # It may have been declared elsewhere than in the function's own file.
    if hasattr(function, "ctc_conform"):
        lines += [
            "_function = functools.wraps(_function)(functools.partial(_function))",
            f"_function.ctc_conform = pickle.loads({pickle.dumps(function.ctc_conform)!r})",
        ]
    file = folder / f"{source.stem}.py"
    file.write_text("\n".join([*lines, f"{name} = _function", ""]), encoding="utf-8")
    return f"python:{file}:{name}@{sys.executable}"


def _by_name(function: Function, module: types.ModuleType | None, source: Path) -> str | None:
    """Code that imports the function, if it can. Unlike a pickle, that picks up a later fix."""
    path = getattr(function, "__qualname__", "")
    found: object = functools.reduce(
        lambda owner, name: getattr(owner, name, None), path.split("."), module
    )
    if module is None or found is not function or not source.is_file():
        return None
    is_in_package = module.__name__ != "__main__" and source.with_name("__init__.py").exists()
    if is_in_package or source.suffix != ".py":
        owner = f"importlib.import_module({module.__name__!r})"
    else:
        owner = f"types.SimpleNamespace(**runpy.run_path({str(source)!r}, None, {_LOADED!r}))"
    return f"operator.attrgetter({path!r})({owner})"


def _by_value(function: Function) -> str:
    import cloudpickle

    try:
        return f"pickle.loads({cloudpickle.dumps(function)!r})"
    except Exception as error:
        raise TypeError(
            f"{function!r} cannot be sent to a worker ({error}); define it at the top of a file"
        ) from error
