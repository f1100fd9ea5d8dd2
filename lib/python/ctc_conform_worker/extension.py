"""Builds what --extension names, and makes it a module that the user's code can import."""

from __future__ import annotations

import ctypes
import importlib.machinery
import shlex
import sys
from collections.abc import Sequence

from .contract import UnavailableError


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


def add_extension(name: str, files: Sequence[str], flags: dict[str, list[str]]) -> None:
    """`flags` has those for the files of `cuda`, for those of the `host`, and to `link`."""
    import torch
    from torch.utils import cpp_extension

    quoted = {use: list(map(shlex.quote, words)) for use, words in flags.items()}  # For a shell.
    try:
        library = cpp_extension.load(
            name.rpartition(".")[2],
            list(files),
            extra_cflags=quoted["host"],
            extra_cuda_cflags=quoted["cuda"],
            extra_ldflags=quoted["link"],
            is_python_module=False,
        )
    except UnavailableError as error:
        raise UnavailableError(f"--extension {name}: {error}", error.remedy) from None
    except (OSError, RuntimeError) as error:
        lacks_gpu = any(file.endswith(".cu") for file in files) and not torch.cuda.is_available()
        remedy = "to build CUDA with no GPU, add --emulate-cuda" if lacks_gpu else ""
        raise UnavailableError(f"--extension {name}: {error}", remedy) from None
    sys.meta_path.insert(0, _Finder(name, library))
