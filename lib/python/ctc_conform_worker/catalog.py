"""From the worker's arguments to a backend."""

from __future__ import annotations

import argparse
import importlib
import importlib.util
import sys
import types
from typing import TYPE_CHECKING

from . import user_code
from .contract import UnavailableError

if TYPE_CHECKING:
    from .invocation import Backend

# A user's file may import these. They start no device, so a process can be forked afterwards.
_SAFE_BEFORE_FORK = {"jax", "numpy", "optax", "scipy", "tensorflow", "torch", "triton"}


def parse_arguments(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    parser.add_argument("backend")
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--setup")
    parser.add_argument("--file")
    parser.add_argument("--function")
    return parser.parse_args(words)


def preload(arguments: argparse.Namespace) -> None:
    """Does the slow imports that every worker begins with. It runs none of the user's code."""
    if first_file := arguments.setup or arguments.file:
        for package in user_code.opening_imports(first_file):
            if package in _SAFE_BEFORE_FORK:
                importlib.import_module(package)
            elif package not in getattr(sys, "stdlib_module_names", sys.modules):
                break  # An unknown package may change how the next ones load.
    else:
        _adapter(arguments.backend)
    if "torch" in sys.modules:
        # The first backward pass of a recent PyTorch imports this, and SymPy with it.
        importlib.import_module("torch.fx.experimental.symbolic_shapes")


def load_backend(arguments: argparse.Namespace) -> Backend:
    name = arguments.backend
    if name != "python":
        _require(name, f"run scripts/install-backend {name}, or give {name}@PATH of another Python")
    _require("numpy", f"run {sys.executable} -m pip install numpy")
    if arguments.setup:
        user_code.run_file(arguments.setup)
    function = (user_code.run_file(arguments.file), arguments.function) if arguments.file else ()
    backend: Backend = _adapter(name).make_backend(arguments.threads, *function)
    if arguments.setup or arguments.file:
        backend.info.pace = user_code.guess_pace(backend.info)
    return backend


def _adapter(name: str) -> types.ModuleType:
    return importlib.import_module(f".backends.{name}.adapter", __package__)


def _require(package: str, remedy: str) -> None:
    if package not in sys.modules and importlib.util.find_spec(package) is None:
        raise UnavailableError(f"{sys.executable} has no package {package}", remedy)
