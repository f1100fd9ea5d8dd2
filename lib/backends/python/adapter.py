"""The user's function. It is on NumPy arrays or like PyTorch's, as it or its signature says."""

from __future__ import annotations

import functools
import importlib.util
import inspect
import sys
import types
from typing import Any

from ctc_conform_worker.contract import UnavailableError
from ctc_conform_worker.invocation import Backend

from .declaration import declaration_of
from .numpy_function import NumPyFunctionBackend

_SIGNATURES = (
    "write f(logits, labels, input_lengths, label_lengths, blank) on NumPy arrays, or "
    "f(log_probs, targets, input_lengths, target_lengths, blank, reduction, zero_infinity) "
    "on tensors"
)


def make_backend(threads: int, module: types.ModuleType, name: str) -> Backend:
    try:
        function: Any = functools.reduce(getattr, name.split("."), module)
    except AttributeError:
        names = [
            key
            for key, value in vars(module).items()
            if callable(value) and getattr(value, "__module__", "") == module.__name__
        ]
        remedy = f"it defines {', '.join(names)}" if names else _SIGNATURES
        raise UnavailableError(f"{module.__file__} has no function {name}", remedy) from None
    if not callable(function):
        raise UnavailableError(f"{name} is not a function but a {type(function).__name__}")
    try:
        signature = inspect.signature(function)
    except ValueError:  # As for an extension's function.
        signature = inspect.signature(lambda *arguments, **options: None)

    arrays = declaration_of(function).get("arrays")
    if arrays == "torch" or (arrays is None and _is_like_pytorch(signature)):
        if importlib.util.find_spec("torch") is None:
            raise UnavailableError(
                f"{name} looks like a function on tensors, and {sys.executable} has no PyTorch",
                f'if it takes NumPy arrays, declare it: {name}.ctc_conform = {{"arrays": "numpy"}}',
            )
        from .torch_function import TorchFunctionBackend

        return TorchFunctionBackend(function, signature, threads)
    try:
        return NumPyFunctionBackend(function, signature)
    except TypeError as error:
        raise UnavailableError(f"{name}{signature} does not fit: {error}", _SIGNATURES) from None


def _is_like_pytorch(signature: inspect.Signature) -> bool:
    names = list(signature.parameters)
    if names[:1] == ["logits"] and len(names) == 5:
        return False
    if {"reduction", "zero_infinity"} & set(names):
        return True
    passes_on = any(item.kind == item.VAR_POSITIONAL for item in signature.parameters.values())
    return "torch" in sys.modules and (names[:1] == ["log_probs"] or passes_on)
