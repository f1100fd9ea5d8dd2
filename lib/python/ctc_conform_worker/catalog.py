"""From the worker's arguments to a backend."""

from __future__ import annotations

import argparse
import importlib
import importlib.util
import sys
from typing import TYPE_CHECKING

from . import user_code
from .contract import UnavailableError

if TYPE_CHECKING:
    from .invocation import Backend

FRAMEWORKS = ("torch", "tensorflow", "optax", "keras")

# Importing these starts no device and does no work, so a process can be forked afterwards.
_SAFE_BEFORE_FORK = {*FRAMEWORKS, "jax", "numpy", "scipy", "triton"} - {"keras"}


def parse_arguments(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    parser.add_argument("backend", choices=(*FRAMEWORKS, "python"))
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--setup")
    parser.add_argument("--file")
    parser.add_argument("--function")
    return parser.parse_args(words)


def preload(arguments: argparse.Namespace) -> None:
    """Does the slow imports that every worker begins with. It runs none of the user's code."""
    first_file = arguments.setup or arguments.file
    if first_file is None:
        importlib.import_module(f".{arguments.backend}_backend", __package__)
    for package in [] if first_file is None else user_code.opening_imports(first_file):
        if package in _SAFE_BEFORE_FORK:
            importlib.import_module(package)
        elif package not in getattr(sys, "stdlib_module_names", sys.modules):
            break  # It may prepare for the next one.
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
    if name == "python":
        module = user_code.run_file(arguments.file)
        from .function_backend import function_backend

        return function_backend(module, arguments.function, arguments.threads)
    adapter = importlib.import_module(f".{name}_backend", __package__)
    backend: Backend = adapter.make_backend(arguments.threads)
    return backend


def _require(package: str, remedy: str) -> None:
    if package not in sys.modules and importlib.util.find_spec(package) is None:
        raise UnavailableError(f"{sys.executable} has no package {package}", remedy)
