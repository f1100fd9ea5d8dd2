"""Pickles that name the user's functions, classes and native handles by where they are found."""

from __future__ import annotations

import contextlib
import functools
import io
import marshal
import os
import pickle
import sys
import types
from typing import Callable, NamedTuple

from ._modules import Source, file_of, is_library, original_name, source_of
from ._parts import (
    MISSING,
    Anything,
    Step,
    attribute,
    attributes_of,
    holds_code,
    is_users_function,
    library_file,
)


class Place(NamedTuple):
    module: Source
    steps: tuple[Step, ...] = ()

    def then(self, step: Step) -> Place:
        return Place(self.module, (*self.steps, step))

    def __str__(self) -> str:
        return self.module.name + "".join(map(str, self.steps))


class Pickling:
    """`notice` is told of each place, module and code that a pickle depends on.

    With `reloads_script`, __main__ counts as a module that a worker can load again.
    """

    def __init__(self, reloads_script: bool, notice: Callable[[object], None]) -> None:
        self._reloads_script = reloads_script
        self._notice = notice
        self._trials: dict[int, tuple[object, bool]] = {}  # Each keeps its id taken.

    def is_loadable(self, name: object) -> bool:
        """Whether it is a module of the user's, which a worker can load from its file."""
        if is_library(name) or (name == "__main__" and not self._reloads_script):
            return False
        file = file_of(sys.modules.get(str(name)))
        return os.path.isfile(file) and (file.endswith(".py") or original_name(name) == "__main__")

    def plain(self, value: object, place: Place | None = None) -> bytes:
        """Raises for a function or class that has no place. It never names `place` itself."""
        return self._dumps(pickle.Pickler, value, place)

    def whole(self, value: object, place: Place | None = None) -> bytes:
        """The same, but such functions and classes are sent by value."""
        with contextlib.suppress(Exception):
            return self.plain(value, place)
        import cloudpickle

        if isinstance(value, types.FunctionType) and place is not None:
            value = _nameless_copy(value)
        return self._dumps(cloudpickle.CloudPickler, value, place)

    def _dumps(self, base: Anything, value: object, place: Place | None) -> bytes:
        def persistent_id(_: object, item: object) -> object:
            own = place if item is value else None
            reference = self._reference_to(item, own)
            if reference is None and base is pickle.Pickler and _is_users_code(item):
                raise pickle.PicklingError(f"{item!r} is not at the top of a file")
            # Bytes, or the reference would be searched for references too.
            return None if reference is None else pickle.dumps(reference)

        file = io.BytesIO()
        kind = type("Pickler", (base,), {"persistent_id": persistent_id})
        kind(file, protocol=4).dump(value)
        return file.getvalue()

    def _reference_to(self, item: object, own: Place | None) -> Place | bytes | None:
        if item is None or isinstance(item, (bool, int, float, str, bytes)):
            return None
        if isinstance(item, types.CodeType):
            self._notice(item)
            return marshal.dumps(item)
        place = self._place_by_name(item)
        if place is None and id(item) in self._globals and not self.can_send(item):
            place = next((other for other in self._globals[id(item)] if other != own), None)
        if place is None and library_file(item):
            raise pickle.PicklingError(f"it is a handle to {library_file(item)}")
        if place is None and isinstance(item, types.ModuleType):
            source = source_of(item)
            if source.name == "__main__" and not self._reloads_script:
                raise pickle.PicklingError("the module __main__ cannot be sent")
            self._notice(item)
            return Place(source)
        if place is None and _is_native_function(item):
            return _place_in_extension(item)
        if place is None or place == own:
            return None
        self._notice(place)
        return place

    def _place_by_name(self, item: Anything) -> Place | None:
        if not holds_code(item) or not self.is_loadable(getattr(item, "__module__", None)):
            return None
        module = sys.modules[item.__module__]
        steps = tuple(map(attribute, getattr(item, "__qualname__", "").split(".")))
        found = functools.reduce(lambda owner, step: step.get(owner), steps, module)
        return Place(source_of(module), steps) if found is item else None

    def can_send(self, item: object) -> bool:
        """Whether `plain` can make a copy of it, rather than name its place."""
        if _is_native(item) or _is_native_function(item):
            return False
        if isinstance(item, types.ModuleType):
            return True
        if id(item) not in self._trials:
            self._trials[id(item)] = item, True  # So that the trial does not name it.
            try:
                self.plain(item)
            except Exception:
                self._trials[id(item)] = item, False
        return self._trials[id(item)][1]

    @functools.cached_property
    def _globals(self) -> dict[int, list[Place]]:
        """The globals of the user's modules by id, with the functions of native ones."""
        places: dict[int, list[Place]] = {}
        for name, module in list(sys.modules.items()):
            if not self.is_loadable(name) or getattr(module, "__name__", None) != name:
                continue
            top = Place(source_of(module))
            for key, value in attributes_of(module).items():
                if key.startswith("__"):
                    continue
                place = top.then(attribute(key))
                places.setdefault(id(value), []).append(place)
                members = attributes_of(value) if _is_native(value) or library_file(value) else {}
                for member, part in members.items():
                    if callable(part) and not member.startswith("_"):
                        places.setdefault(id(part), []).append(place.then(attribute(member)))
        return places


def loads(payload: bytes, find: Callable[[Place], object]) -> Anything:
    def persistent_load(_: object, text: bytes) -> object:
        reference = pickle.loads(text)
        value = find(reference) if isinstance(reference, Place) else marshal.loads(reference)
        if value is MISSING:
            raise LookupError(f"{reference} is not there when its file is loaded again")
        return value

    kind = type("Unpickler", (pickle.Unpickler,), {"persistent_load": persistent_load})
    return kind(io.BytesIO(payload)).load()


def _is_users_code(item: object) -> bool:
    return is_users_function(item) or (isinstance(item, type) and not is_library(item.__module__))


def _is_native(value: object) -> bool:
    return (
        isinstance(value, types.ModuleType)
        and file_of(value).endswith((".so", ".pyd"))
        and not is_library(value.__name__)
    )


def _is_native_function(item: object) -> bool:
    """Its name is not enough, since an extension may have been loaded from outside the path."""
    return isinstance(item, types.BuiltinFunctionType) and not is_library(item.__module__)


def _place_in_extension(function: Anything) -> Place:
    module = sys.modules.get(function.__module__)
    if module is None or getattr(module, function.__name__, None) is not function:
        raise pickle.PicklingError(f"{function!r} is not at the top of a file")
    return Place(source_of(module), (attribute(function.__name__),))


def _nameless_copy(function: types.FunctionType) -> types.FunctionType:
    """Else cloudpickle would send only the name of a function that has taken another's place."""
    copy = types.FunctionType(
        function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
    )
    copy.__kwdefaults__ = function.__kwdefaults__
    copy.__qualname__ = f"<copy of {function.__qualname__}>"
    vars(copy).update(vars(function))
    return copy
