"""Any backend on PyTorch, with what the emulator finds added to its replies."""

from __future__ import annotations

import dataclasses

import torch
from ctc_conform_worker.contract import Pace, Reply, UnsupportedError
from ctc_conform_worker.invocation import Backend, Invocation

from .cuda_module import needs_a_driver
from .device import Device

# As for a CUDA file; see lib/backends/gpu/device_backend.cpp.
_CAPS = {"total_frames": 2**14, "cells": 2_500_000}
_MOST_CELLS = 20_000_000
_SECONDS_FOR_A_CELL = 1e-4


class HaltedError(Exception):
    """A fault left the outputs half written, so their values say nothing."""


class EmulatedBackend:
    def __init__(self, backend: Backend, device: Device) -> None:
        self._backend, self._device = backend, device
        torch.set_num_threads(1)  # The emulator cannot follow an extension's parallel_for.
        self.info = info = backend.info
        info.emulates_cuda = True
        info.limits.insert(0, "emulated: cuda is the emulator on the CPU, and gives no GPU's result")
        info.largest = {**info.largest, "cells": min(info.largest.get("cells", _MOST_CELLS), _MOST_CELLS)}
        pace = info.pace or Pace({}, own_shape_every=1)
        caps = {name: min(most, pace.caps.get(name, most)) for name, most in _CAPS.items()}
        info.pace = dataclasses.replace(pace, caps={**pace.caps, **caps})
        info.offered.pop("graph_capture", None)
        info.exclude("the emulated device lacks graph capture", graph_capture=True)
        info.exclude("torch.compile needs a real GPU for cuda", compile=True, device="cuda")
        device.take_findings()  # A kernel that ran during the loading belongs to no case.

    def check_device(self, name: str) -> None:
        """The emulator survives any fault."""

    def run(self, invocation: Invocation, reply: Reply) -> None:
        states = 2 * min(invocation.label_width, 1 << 16)
        # Even a tiny frame may get a whole block of threads.
        cells = invocation.batch * (invocation.frames * (invocation.classes + states + 100) + 1000)
        invocation.ask_for_time(_SECONDS_FOR_A_CELL * cells)
        invocation.before_backward.append(lambda: self._collect(invocation, reply))
        try:
            self._backend.run(invocation, reply)
        except Exception as error:
            if needs_a_driver(error):
                raise UnsupportedError(f"it looks for a real GPU: {error}") from None
            raise
        finally:
            self._collect(invocation, reply)

    def _collect(self, invocation: Invocation, reply: Reply) -> None:
        """After each pass. What it raises comes before any error that the pass raised."""
        findings = self._device.take_findings()
        if findings.declined:
            raise UnsupportedError(findings.declined)
        phase = "backward" if invocation.in_backward() else "forward"
        for fault in findings.faults:
            noted = reply.source_faults = reply.source_faults or []
            if all(fault["site"] != other["site"] for other in noted):
                noted.append({**fault, "phase": phase})
        if findings.has_halted:
            setattr(reply, "gradient" if phase == "backward" else "loss", None)
            raise HaltedError("a kernel failed")
