"""What runs and differentiates a per-sample loss. Keras has a choice of these."""

from __future__ import annotations

import dataclasses
from typing import Any, Callable, Protocol, TypeVar

from .contract import Pace, SkippedError, UnsupportedError, device_type
from .per_sample import PerSampleCall

# Compiling takes a second or so, but far longer from a cold disk or on a busy machine.
SECONDS_TO_COMPILE = 300
MOST_COMPILED_FUNCTIONS = 64

# (logits, labels, input lengths, label lengths, **options) to one loss for each sample.
LossFunction = Callable[..., Any]
# (upstream gradient, the same tensors) to the losses and the gradient.
Step = Callable[..., Any]
Device = TypeVar("Device")


class Engine(Protocol):
    devices: list[str]
    usually_compiles: bool
    pace: Pace | None

    def run(
        self, call: PerSampleCall, function: LossFunction, tensors: list[Any], **options: object
    ) -> None:
        """`tensors` are the function's arguments after the logits, as NumPy arrays or lists."""


def find_device(name: str, devices: dict[str, list[Device]], framework: str) -> Device:
    """`devices` has the framework's own objects for each type of device that it could use."""
    kind, index = device_type(name), int(name.partition(":")[2] or 0)
    if kind not in devices:
        raise UnsupportedError(f"it knows no device called {name}")
    if index >= len(devices[kind]):
        what = "GPU" if kind == "cuda" else "device"
        raise SkippedError(f"no {what}: {framework} finds no {name}")
    return devices[kind][index]


def argument_devices(call: PerSampleCall) -> tuple[str, str, str]:
    fields = call.invocation.call
    return fields.label_device, fields.input_length_device, fields.label_length_device


class CompiledFunctions:
    """The latest few, and the latest failures to compile. A campaign would make thousands."""

    def __init__(self) -> None:
        self._entries: dict[object, tuple[Step | Exception, bool]] = {}

    def get(self, call: PerSampleCall, key: object, build: Callable[[], Step]) -> Step:
        invocation = call.invocation
        sizes = invocation.shape("input"), invocation.shape("labels"), invocation.layout
        key = key, dataclasses.replace(invocation.call, pad_value=0), sizes
        entry = self._entries.pop(key, None)
        if entry is None:
            invocation.ask_for_time(SECONDS_TO_COMPILE)
            try:
                entry = build(), False
            except Exception as error:
                entry = error, invocation.in_backward()
        self._entries[key] = entry
        if len(self._entries) > MOST_COMPILED_FUNCTIONS:
            del self._entries[next(iter(self._entries))]
        result, failed_in_backward = entry
        if failed_in_backward:
            invocation.begin_backward()
        if isinstance(result, Exception):
            raise result.with_traceback(None)
        # Both phases run as one, so an error in that counts as the forward pass's.
        invocation.begin_forward()
        return result
