"""Builds what --extension names, and makes it a module that the user's code can import."""

from __future__ import annotations

import ctypes
import importlib.machinery
import os
import shlex
import sys
from collections.abc import Sequence

from .contract import UnavailableError

# A C++ compiler knows these. The other flags may be for nvcc alone.
_FOR_EVERY_FILE = ("-D", "-U", "-I", "-O", "-std=", "-isystem")
_FOR_THE_LINKER = ("-l", "-L", "-Wl,")


class _Finder:
    """Comes before any module of that name that setup.py has built, which would need a GPU."""

    def __init__(self, name: str, library: str) -> None:
        self._name, self._library = name, library

    def find_spec(self, name: str, *_others: object) -> importlib.machinery.ModuleSpec | None:
        if name != self._name:
            return None
        # One that only registers operators has no module of its own, and has been loaded already.
        if not hasattr(ctypes.PyDLL(self._library), f"PyInit_{name.rpartition('.')[2]}"):
            return importlib.machinery.ModuleSpec(name, None, is_package=True)
        loader = importlib.machinery.ExtensionFileLoader(name, self._library)
        return importlib.machinery.ModuleSpec(name, loader, origin=self._library)


def add_extension(name: str, files: Sequence[str], flags: Sequence[str]) -> None:
    from torch.utils import cpp_extension

    # PyTorch builds in a folder of its own, and gives the flags to a shell.
    flags = [
        flag[:2] + os.path.abspath(flag[2:]) if flag.startswith(("-I", "-L")) else flag
        for flag in flags
    ]
    for_linker = [
        flag for flag in flags if flag.startswith(_FOR_THE_LINKER) and flag != "-lineinfo"
    ]
    try:
        library = cpp_extension.load(
            name.rpartition(".")[2],
            list(files),
            extra_cflags=[shlex.quote(flag) for flag in flags if flag.startswith(_FOR_EVERY_FILE)],
            extra_cuda_cflags=[shlex.quote(flag) for flag in flags if flag not in for_linker],
            extra_ldflags=list(map(shlex.quote, for_linker)),
            is_python_module=False,
        )
    except UnavailableError as error:
        raise UnavailableError(f"--extension {name}: {error}", error.remedy) from None
    except (OSError, RuntimeError) as error:
        remedy = "to build CUDA with no GPU, add --emulate-cuda"
        raise UnavailableError(f"--extension {name}: {error}", remedy) from None
    sys.meta_path.insert(0, _Finder(name, library))
