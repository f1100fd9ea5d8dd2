"""Tells the user's modules from libraries, and loads them again in another process."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
import types
from pathlib import Path
from typing import NamedTuple

_SCRIPT = "loaded_by_ctc_conform"  # The name of __main__ where it is loaded again.

# Their state is their own affair. Any other package may be the one under test.
_LIBRARIES = {
    *("cupy", "flax", "jax", "jaxlib", "keras", "llvmlite", "numba", "numpy", "openvino", "optax"),
    *("paddle", "scipy", "tensorflow", "torch", "triton"),
    *("_pytest", "cffi", "cloudpickle", "ctc_conform", "ctc_conform_worker", "pytest"),
}
_STANDARD_FOLDER = os.path.dirname(os.__file__) + os.sep


class Source(NamedTuple):
    """Where a module comes from. One with no file can be imported."""

    name: str
    file: str = ""
    package: str | None = None


def original_name(name: object) -> str:
    return "__main__" if name == _SCRIPT else str(name)


def is_library(name: object) -> bool:
    if not isinstance(name, str) or name.partition(".")[0] in _LIBRARIES:
        return True
    if name == "__main__" or name not in sys.modules:
        return False
    file = file_of(sys.modules[name])
    return not file or (file.startswith(_STANDARD_FOLDER) and "-packages" not in file)


def file_of(module: object) -> str:
    file = getattr(module, "__dict__", {}).get("__file__")
    return os.path.abspath(file) if isinstance(file, str) else ""


def source_of(module: types.ModuleType) -> Source:
    name, file = original_name(module.__name__), file_of(module)
    is_in_package = name != "__main__" and (Path(file).parent / "__init__.py").exists()
    if sys.modules.get(name) is module and (is_library(name) or is_in_package):
        return Source(name)
    return Source(name, file, module.__package__)


def load(source: Source) -> types.ModuleType:
    name = _SCRIPT if source.name == "__main__" else source.name
    if not source.file:
        return importlib.import_module(name)
    if name in sys.modules and file_of(sys.modules[name]) == source.file:
        return sys.modules[name]
    spec = importlib.util.spec_from_file_location(name, source.file)
    module = importlib.util.module_from_spec(spec) if spec else types.ModuleType(name)
    module.__file__ = source.file
    module.__package__ = source.package
    sys.modules[name] = module
    if spec and spec.loader and not source.file.endswith(".py"):
        spec.loader.exec_module(module)
    else:
        # Not from byte code, which may be stale just after a fix.
        code = compile(Path(source.file).read_bytes(), source.file, "exec", dont_inherit=True)
        exec(code, vars(module))
    return module
