"""Takes apart the values that a pickle cannot stand for, such as functions and native handles."""

from __future__ import annotations

import argparse
import copyreg
import ctypes
import dis
import functools
import itertools
import os
import types
from collections.abc import Iterator
from typing import Any, NamedTuple

from ._modules import is_library, original_name

Anything = Any  # A value of the user's, of whatever type.
MISSING = object()

_WRAPPED = ("__wrapped__", "fn")  # Where decorators keep a function. Triton's use the second.
_FIXED_PARTS: dict[type, tuple[str, ...]] = {
    classmethod: ("__func__",),
    staticmethod: ("__func__",),
    property: ("fget",),
    types.MethodType: ("__func__", "__self__"),
    functools.partial: ("func", "args", "keywords"),
}


class Step(NamedTuple):
    """From a value to one of its parts."""

    how: str  # "attribute", "item" or "cell"
    key: Any

    def get(self, owner: Anything) -> Anything:
        try:
            if self.how == "cell":
                return owner.__closure__[self.key].cell_contents
            if self.how == "item":
                return (
                    MISSING
                    if isinstance(owner, dict) and self.key not in owner
                    else owner[self.key]
                )
            own = attributes_of(owner)
            return own[self.key] if self.key in own else getattr(owner, self.key)
        except (AttributeError, LookupError, TypeError, ValueError):
            return MISSING

    def set(self, owner: Anything, value: Anything) -> None:
        if self.how == "cell":
            owner.__closure__[self.key].cell_contents = value
        elif self.how == "item":
            owner[self.key] = value
        else:
            (type if isinstance(owner, type) else object).__setattr__(owner, self.key, value)

    def __str__(self) -> str:
        return {"attribute": ".{}", "item": "[{!r}]", "cell": ".__closure__[{}]"}[self.how].format(
            self.key
        )


def attribute(name: str) -> Step:
    return Step("attribute", name)


def attributes_of(value: object) -> dict[str, Any]:
    try:
        return dict(vars(value))
    except TypeError:
        return {}


def is_users_function(value: object) -> bool:
    return isinstance(value, types.FunctionType) and not is_library(
        value.__globals__.get("__name__")
    )


def holds_code(value: object) -> bool:
    """A pickle may hold only the name of such a value, which says nothing of its state."""
    if isinstance(value, type):
        return not is_library(value.__module__)
    return isinstance(value, (types.FunctionType, types.CodeType, types.ModuleType)) or (
        callable(value) and any(name in attributes_of(value) for name in _WRAPPED)
    )


def parts_of(value: Anything) -> list[Step]:
    own = attributes_of(value)
    if is_users_function(value):
        cells = [Step("cell", index) for index in range(len(value.__closure__ or ()))]
        return [*map(attribute, ["__code__", "__defaults__", "__kwdefaults__", *own]), *cells]
    if isinstance(value, (type, types.ModuleType)):
        return [attribute(name) for name in own if name[:2] != "__" or is_users_function(own[name])]
    if type(value) in _FIXED_PARTS:
        return list(map(attribute, _FIXED_PARTS[type(value)]))
    steps = []
    if isinstance(value, (dict, list, tuple)):
        keys = value if isinstance(value, dict) else range(len(value))
        steps = [Step("item", key) for key in keys]
    if isinstance(value, (types.SimpleNamespace, argparse.Namespace)) or not is_library(
        type(value).__module__
    ):
        slots = copyreg._slotnames(type(value))  # type: ignore[attr-defined]
        return [*steps, *map(attribute, [*own, *slots])]
    # The rest of a library's object may hold descriptors and addresses of this process.
    settings = [
        name
        for name, part in own.items()
        if name in _WRAPPED or (name[0] != "_" and isinstance(part, (bool, int, float, str)))
    ]
    return [*steps, *map(attribute, settings)]


def kind_of(value: Anything) -> object:
    """What it is, apart from its parts. It is equal in each process that makes the same value."""
    if isinstance(value, types.CodeType):
        constants = [
            kind_of(item) if isinstance(item, types.CodeType) else _text(item)
            for item in value.co_consts
        ]
        return value.co_code, value.co_names, value.co_varnames, value.co_freevars, constants
    if isinstance(value, types.FunctionType):
        return original_name(value.__globals__.get("__name__")), value.__code__.co_name
    names = []
    if isinstance(value, types.ModuleType):
        names = [original_name(value.__name__)]
    elif callable(value):
        names = [original_name(getattr(value, name, "")) for name in ("__module__", "__name__")]
    size = len(value) if isinstance(value, (list, tuple)) else 0
    return type(value).__qualname__, names, size


def library_file(value: object) -> str:
    """The shared library behind a handle or a function of ctypes, if it is one."""
    if isinstance(value, ctypes._CFuncPtr):  # type: ignore[attr-defined, unused-ignore]
        value = (getattr(value, "_objects", None) or {}).get("0")
    return os.path.realpath(value._name or "") if isinstance(value, ctypes.CDLL) else ""


def _text(constant: object) -> str:
    return repr(sorted(map(repr, constant)) if isinstance(constant, frozenset) else constant)


def names_in(code: types.CodeType) -> Iterator[str]:
    """All that it may look up, also as with getattr(settings, "FAST")."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from names_in(constant)
        elif isinstance(constant, str) and constant.isidentifier():
            yield constant


def modules_imported_by(code: types.CodeType, package: str | None) -> Iterator[str]:
    """The names that its import statements may stand for."""
    for item in dis.get_instructions(code):
        if item.opname == "IMPORT_NAME":
            yield from (item.argval, item.argval.partition(".")[0])
            parents = itertools.accumulate((package or "").split("."), "{}.{}".format)
            yield from (f"{parent}.{item.argval}".rstrip(".") for parent in parents)
        elif isinstance(item.argval, types.CodeType):
            yield from modules_imported_by(item.argval, package)


def names_filled_by(code: types.CodeType) -> set[str]:
    """The variables and dicts that it both reads and assigns, as code does that fills a cache."""
    instructions = [item for item in dis.get_instructions(code) if "FAST" not in item.opname]
    read, stored = (
        {str(item.argval) for item in instructions if item.opname.startswith(start)}
        for start in ("LOAD_", "STORE_")
    )
    if "setdefault" in read or any(item.opname == "STORE_SUBSCR" for item in instructions):
        stored |= {f"{name}[]" for name in read}
    return (
        set()
        if code.co_name == "__init__"
        else {name for name in stored if name.rstrip("[]") in read}
    )
