"""Records a function with all the state that it reaches, and brings that back in a worker.

The worker loads the user's files again, so that it has their native extensions and a replay sees a
fix. It then compares each recorded value with its own, and replaces the ones that differ.
"""

from __future__ import annotations

import contextlib
import functools
import os
import pickle
import sys
import time
import types
from typing import Any, Callable, NamedTuple

from ._modules import file_of, is_library, load, source_of
from ._parts import (
    MISSING,
    Anything,
    attribute,
    attributes_of,
    holds_code,
    is_users_function,
    kind_of,
    library_file,
    modules_imported_by,
    names_filled_by,
    names_in,
    parts_of,
)
from ._pickling import Pickling, Place, loads


class Value(NamedTuple):
    place: Place
    payload: bytes | None  # None if it cannot be sent.
    why_not: str = ""
    kind: object = None  # None if the payload says it all. If not, its parts follow it.
    library: str = ""
    keys: tuple[Any, ...] | None = None  # Of a dict.


class Snapshot(NamedTuple):
    function: bytes
    values: list[Value]
    caches: list[set[str]]  # For each function, the names that it fills itself.
    reloads_script: bool
    time: float


def take_snapshot(function: object) -> bytes:
    """The pickle of a Snapshot.

    A script is run again only for a function at its top, or one that needs its native code.
    """
    if getattr(function, "__module__", None) != "__main__" or "<" in _qualified_name(function):
        with contextlib.suppress(Exception):
            return pickle.dumps(_Walk(reloads_script=False).snapshot(function))
    try:
        return pickle.dumps(_Walk(reloads_script=True).snapshot(function))
    except Exception as error:
        raise TypeError(
            f"{function!r} cannot be sent to a worker ({error}); define it at the top of a file"
        ) from error


def _qualified_name(function: object) -> str:
    return getattr(function, "__qualname__", "<none>")


class _Walk:
    """Follows each name in the function's code into each module that the function can see."""

    def __init__(self, reloads_script: bool) -> None:
        self._reloads_script = reloads_script
        self._pickling = Pickling(reloads_script, self._notice)
        self._names: set[str] = set()
        self._modules: dict[str, types.ModuleType] = {}
        self._wanted: list[Place] = []
        self._values: dict[Place, Value] = {}
        self._opened: dict[int, object] = {}
        self._caches: list[set[str]] = []

    def snapshot(self, function: object) -> Snapshot:
        payload = self._pickling.whole(function)
        while places := [place for place in self._places() if place not in self._values]:
            for place in places:
                self._record(place, place.steps[0].get(sys.modules[place.module.name]))
        values = list(self._values.values())
        return Snapshot(payload, values, self._caches, self._reloads_script, time.time())

    def _notice(self, item: object) -> None:
        if isinstance(item, Place):
            self._wanted.append(Place(item.module, item.steps[:1]))
        elif isinstance(item, types.CodeType):
            self._names.update(names_in(item))
            self._caches.append(names_filled_by(item))
            for name in modules_imported_by(item, None):
                self._notice(sys.modules.get(name))
        elif isinstance(item, types.ModuleType) and sys.modules.get(item.__name__) is item:
            self._modules[item.__name__] = item

    def _places(self) -> list[Place]:
        count = -1
        while count < (count := len(self._modules)):
            for module in list(self._modules.values()):
                for name, value in attributes_of(module).items():
                    if name in self._names and isinstance(value, types.ModuleType):
                        self._notice(value)
        places = list(self._wanted)
        for name, module in self._modules.items():
            is_own = self._pickling.is_loadable(name)
            places += [
                Place(source_of(module), (attribute(key),))
                for key, value in attributes_of(module).items()
                if key in self._names and key[:2] != "__"
                if is_own or (is_library(name) and _is_patch(value))
            ]
        return places

    def _record(self, place: Place, value: Anything) -> None:
        if value is MISSING or place in self._values:
            return
        if not holds_code(value) and self._pickling.can_send(value):
            self._values[place] = Value(place, self._pickling.plain(value, place))
            return
        keys = tuple(value) if isinstance(value, dict) else None
        self._values[place] = Value(
            place, *self._payload(value, place), kind_of(value), library_file(value), keys
        )
        if id(value) not in self._opened:
            self._opened[id(value)] = value
            self._open(place, value)

    def _payload(self, value: object, place: Place) -> tuple[bytes | None, str]:
        is_as_written = (
            isinstance(value, types.FunctionType)
            and value.__globals__.get("__name__") == place.module.name != "__main__"
            and value.__code__.co_name == place.steps[-1].key
        )
        if is_as_written:  # To send it would take a copy of each global that it uses.
            return None, "its file does not define it"
        try:
            return self._pickling.whole(value, place), ""
        except Exception as error:
            return None, str(error)

    def _open(self, place: Place, value: Anything) -> None:
        if isinstance(value, types.ModuleType):
            self._notice(value)
            if sys.modules.get(value.__name__) is value or not file_of(value).endswith(".py"):
                return
        if is_users_function(value):
            self._notice(value.__code__)
            self._notice(sys.modules.get(value.__globals__.get("__name__", "")))
            for name in modules_imported_by(value.__code__, value.__globals__.get("__package__")):
                self._notice(sys.modules.get(name))
        for kind in value.__bases__ if isinstance(value, type) else [type(value)]:
            with contextlib.suppress(Exception):
                self._pickling.plain(kind)  # Which notices a class of the user's.
        for step in parts_of(value):
            self._record(place.then(step), step.get(value))


def _is_patch(value: object) -> bool:
    """Whether this attribute of a library's module is none of the library's own."""
    return is_users_function(value) or type(value).__module__ == "unittest.mock"


class Restoration:
    """In a worker. If `changed` is given, those values are set and no others are compared."""

    def __init__(self, snapshot: Snapshot, changed: list[int] | None) -> None:
        self._snapshot = snapshot
        self._is_replay = changed is not None
        self._pickling = Pickling(snapshot.reloads_script, lambda _: None)
        indices = range(len(snapshot.values)) if changed is None else changed
        self._left = {snapshot.values[index].place: index for index in indices}
        self._unfilled: list[Value] = []
        self.changed: list[int] = []

    def function(self) -> Callable[..., Any]:
        """Raises RuntimeError if the function cannot be as it was."""
        values = self._snapshot.values
        # Caches first, since a flag may say that one is filled.
        for place in sorted(
            self._left, key=lambda place: not self._is_cache(values[self._left[place]])
        ):
            self._find(place)
        function: Callable[..., Any] = loads(self._snapshot.function, self._find)
        if not self._unfilled:
            return function

        @functools.wraps(function)
        def checked(*arguments: Anything, **options: Anything) -> Anything:
            result = function(*arguments, **options)
            for value in self._unfilled:
                made = self._find(value.place)
                if made is not None and made is not MISSING and not self._is_same(value, made):
                    raise RuntimeError(_refusal(value))
            return result

        return checked

    def _find(self, place: Place) -> Anything:
        """Restores each value on the way to it."""
        found: Any = load(place.module)
        for count, step in enumerate(place.steps, 1):
            index = self._left.pop(Place(place.module, place.steps[:count]), None)
            if index is not None and not self._is_under_unfilled(place):
                self._restore(index, found)
            found = step.get(found)
        return found

    def _restore(self, index: int, owner: Anything) -> None:
        value = self._snapshot.values[index]
        step = value.place.steps[-1]
        fresh = step.get(owner)
        if self._is_same(value, fresh):
            extra = [] if value.keys is None else [key for key in fresh if key not in value.keys]
            for key in extra:
                del fresh[key]
            self.changed += [index] if extra else []
        elif self._is_cache(value) and (fresh is None or fresh is MISSING):
            self._unfilled.append(value)
            self.changed.append(index)
        elif not (isinstance(fresh, bool) and self._is_flag_of_unfilled(value)):
            if value.payload is None:
                raise RuntimeError(_refusal(value))
            try:
                step.set(owner, loads(value.payload, self._find))
            except Exception as error:
                raise RuntimeError(_refusal(value._replace(why_not=str(error)))) from error
            may_be_a_name = value.kind is not None and not self._is_replay
            if may_be_a_name and not self._is_same(value, step.get(owner)):
                raise RuntimeError(_refusal(value._replace(why_not="only its name can be sent")))
            self.changed.append(index)

    def _is_same(self, value: Value, fresh: object) -> bool:
        if fresh is MISSING:
            return False
        if value.kind is None:
            try:
                return self._pickling.plain(fresh, value.place) == value.payload
            except Exception:
                return False
        # A file that builds its library as it loads may choose a new folder each time.
        library = library_file(fresh)
        is_rebuilt = os.path.exists(library) and os.path.getmtime(library) >= self._snapshot.time
        return kind_of(fresh) == value.kind and (library == value.library or is_rebuilt)

    def _is_cache(self, value: Value) -> bool:
        """Whether it cannot be sent, but the function's code makes it when it is needed."""
        name = _name_of(value.place)
        return value.payload is None and any(name in names for names in self._snapshot.caches)

    def _is_flag_of_unfilled(self, flag: Value) -> bool:
        return any(
            {_name_of(flag.place), _name_of(value.place)} <= names
            for value in self._unfilled
            for names in self._snapshot.caches
        )

    def _is_under_unfilled(self, place: Place) -> bool:
        return any(
            place.module == value.place.module
            and place.steps[: len(value.place.steps)] == value.place.steps
            for value in self._unfilled
        )


def _name_of(place: Place) -> str:
    """As names_filled_by gives it."""
    *before, last = place.steps
    return f"{before[-1].key}[]" if last.how == "item" else str(last.key)


def _refusal(value: Value) -> str:
    return (
        f"{value.place} is not what loading its file gives, and cannot be sent to a worker "
        f"({value.why_not}); set it in that file, or check a function that sets it"
    )
