"""Wraps the interpreter's methods, so that a Listener hears of all that a kernel does to memory.

Block pointers and tensor descriptors end in the same masked load and store as plain pointers do.
The interpreter may be loaded while triton.language is only half imported, so nothing here imports
that.
"""

# Triton is not installed where mypy runs, and its signatures differ between versions.
# ruff: noqa: ANN401

from __future__ import annotations

import functools
import sys
import time
import types
from collections.abc import Iterator
from typing import Any, Callable

import numpy as np

from . import interpreter_errors, replay, workarounds
from .access import VOLATILE, Access, Kind, Semantics
from .findings import Findings
from .launch import Launch, Listener
from .source_lines import running_line

Method = Callable[..., Any]

# The builder's operations that pass values between the elements of a block.
_EXCHANGES = ("create_dot", "create_gather", "create_histogram", "create_trans")
# Those that came with 3.9. Each ends in a plain load or store, which is not told its semantics.
_ATOMIC_LOADS_AND_STORES = ("create_atomic_load", "create_atomic_store", "create_atomic_poll")
# The time that a launch's checks and replays may take, as a multiple of the launch's own.
_TIME_FACTOR = 8


@functools.lru_cache(maxsize=None)
def install(interpreter: types.ModuleType) -> None:
    hooks, builder = _Hooks(interpreter), interpreter.InterpreterBuilder
    _wrap(interpreter.GridExecutor, "__call__", hooks.launch)
    _wrap(interpreter.GridExecutor, "_init_args_hst", hooks.take_arguments)
    _wrap(interpreter, "_implicit_cvt", hooks.convert_argument)
    _wrap(builder, "set_grid_idx", hooks.begin_program)
    _wrap(builder, "create_masked_load", hooks.load)
    _wrap(builder, "create_masked_store", hooks.store)
    _wrap(builder, "create_atomic_rmw", hooks.update)
    _wrap(builder, "create_atomic_cas", hooks.compare_and_swap)
    _wrap(builder, "create_barrier", hooks.barrier)
    for name in set(_ATOMIC_LOADS_AND_STORES) & set(vars(builder)):
        _wrap(builder, name, hooks.with_semantics)
    for name in set(_EXCHANGES) & set(vars(builder)):
        _wrap(builder, name, hooks.exchange)
    for operations in (interpreter.ReduceOps, interpreter.ScanOps):
        _wrap(operations, "apply_impl", hooks.exchange)
    workarounds.install(interpreter)


def _wrap(owner: object, name: str, hook: Method) -> None:
    """The hook gets the original first."""
    original = getattr(owner, name)
    setattr(owner, name, lambda *arguments, **options: hook(original, *arguments, **options))


def _tensors_in(argument: Any) -> Iterator[Any]:
    if hasattr(argument, "data_ptr"):
        yield argument
    elif isinstance(argument, tuple):
        for item in argument:
            yield from _tensors_in(item)
    elif hasattr(argument, "block_shape"):  # A tensor descriptor.
        yield argument.base


def _semantics(order: Any, scope: Any) -> Semantics:
    return Semantics(True, scope.name != "CTA", "ACQUIRE" in order.name, "RELEASE" in order.name)


def _watched(handle: Any, on_use: Callable[[], None]) -> Any:
    """Makes a value of the interpreter's call `on_use` when the kernel uses it."""
    handle.on_use, handle.__class__ = on_use, _watching_type(handle.__class__)
    return handle


@functools.lru_cache(maxsize=None)
def _watching_type(handle_type: type) -> type:
    def get(handle: Any) -> Any:
        handle.on_use()
        return vars(handle)["data"]

    data = property(get, lambda handle, value: vars(handle).update(data=value))
    return type("WatchedHandle", (handle_type,), {"data": data})


class _Hooks:
    def __init__(self, interpreter: types.ModuleType) -> None:
        self._interpreter = interpreter
        self._listener = Listener()
        self._semantics = Semantics()  # Of the load or store that is being made.
        version = tuple(map(int, sys.modules["triton"].__version__.split(".")[:2]))
        self._atomics_have_barriers = version >= (3, 9)

    def launch(self, original: Method, executor: Any, /, *arguments: Any, **options: Any) -> None:
        def run(listener: Listener) -> None:
            self._listener = listener
            try:
                original(executor, *arguments, **options)
            finally:
                self._listener = Listener()

        findings, kernel = Findings.current, executor.fn.__name__
        launch, start = Launch(kernel, findings), time.monotonic()
        try:
            run(launch)
            executor.pre_run_hooks = []  # They may change the tensors.
            with findings.own_time(_TIME_FACTOR * (time.monotonic() - start)):
                for race in replay.harmful(launch.races(), launch.log, run, findings.faults):
                    findings.add(race.site, kernel, race.details, race.cause)
        except Exception as error:
            findings.obstacle = findings.obstacle or interpreter_errors.obstacle_in_launch(error)
            raise

    def take_arguments(self, original: Method, executor: Any, *given: Any) -> Any:
        arguments, options = on_host = original(executor, *given)
        for parameter, argument in (*zip(executor.arg_names, arguments), *options.items()):
            for tensor in _tensors_in(argument):
                self._listener.memory.add(parameter, tensor)
        return on_host

    def convert_argument(self, original: Method, argument: Any) -> Any:
        converted = original(argument)
        if hasattr(argument, "data_ptr"):
            converted.handle.data[:] = self._listener.memory.address_of(argument)
        return converted

    def begin_program(self, original: Method, builder: Any, *index: int) -> None:
        original(builder, *index)
        self._listener.begin_program(index, tuple(map(int, builder.grid_dim)))

    def barrier(self, original: Method, *arguments: Any) -> Any:
        self._listener.barrier()
        return original(*arguments)

    def exchange(self, original: Method, *arguments: Any) -> Any:
        self._listener.exchange()
        return original(*arguments)

    def with_semantics(self, original: Method, *arguments: Any) -> Any:
        self._semantics = _semantics(*arguments[-2:])
        try:
            return original(*arguments)
        finally:
            self._semantics = Semantics()

    def load(
        self, original: Method, builder: Any, pointers: Any, mask: Any, *rest: Any, **options: Any
    ) -> Any:
        is_volatile = options["is_volatile"] if "is_volatile" in options else rest[-1]
        semantics = VOLATILE if is_volatile and not self._semantics.is_atomic else self._semantics
        make = lambda real: original(builder, real, mask, *rest, **options)  # noqa: E731
        return self._access(Kind.LOAD, semantics, pointers, mask, None, make)

    def store(
        self, original: Method, builder: Any, pointers: Any, values: Any, mask: Any, *rest: Any
    ) -> Any:
        make = lambda real: original(builder, real, values, mask, *rest)  # noqa: E731
        return self._access(Kind.STORE, self._semantics, pointers, mask, values, make)

    def update(
        self, original: Method, builder: Any, operation: Any, pointers: Any, *rest: Any
    ) -> Any:
        values, mask, order, scope = rest
        make = lambda real: original(builder, operation, real, *rest)  # noqa: E731
        return self._access(Kind.UPDATE, _semantics(order, scope), pointers, mask, values, make)

    def compare_and_swap(self, original: Method, builder: Any, pointers: Any, *rest: Any) -> Any:
        _, values, order, scope = rest
        make = lambda real: original(builder, real, *rest)  # noqa: E731
        return self._access(Kind.UPDATE, _semantics(order, scope), pointers, None, values, make)

    def _access(
        self, kind: Kind, semantics: Semantics, pointers: Any, mask: Any, values: Any, make: Method
    ) -> Any:
        """`make` is the interpreter's own operation, given the real pointers."""
        listener, shape = self._listener, pointers.data.shape
        elements = np.flatnonzero(np.ones(shape, bool) if mask is None else mask.data)
        # Before 3.9 only a scalar atomic has a barrier, through which its result is shared.
        has_barriers = self._atomics_have_barriers or pointers.data.size == 1
        if has_barriers and semantics.releases:
            listener.barrier()

        handle = None

        def carry_out(real_addresses: np.ndarray) -> np.ndarray | None:
            nonlocal handle
            real = np.zeros(shape, np.uint64)
            real.put(elements, real_addresses)
            handle = make(self._interpreter.TensorHandle(real, pointers.dtype))
            return None if kind is Kind.STORE else handle.data.take(elements)

        if elements.size:
            size = max(pointers.get_element_ty().primitive_bitwidth // 8, 1)
            addresses = pointers.data.take(elements).view(np.int64)
            operands = None if values is None else values.data.take(elements)
            access = Access(
                kind, semantics, running_line(), shape, size, elements, addresses, operands
            )
            listener.access(access, carry_out)
            if handle is not None and access.results is not None:
                handle.data.put(elements, access.results)
        else:
            handle = make(pointers)

        if has_barriers and semantics.acquires:
            listener.barrier()
        is_watched = semantics.is_atomic and kind is not Kind.STORE
        return _watched(handle, listener.observe) if is_watched else handle
