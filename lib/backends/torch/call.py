"""Makes one call of a function like torch.nn.functional.ctc_loss, and differentiates it."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from typing import Any, Callable

import torch
from ctc_conform_worker.contract import UnsupportedError, device_type
from ctc_conform_worker.invocation import Invocation

from .tensors import host_tensor, with_strides

# (log_probs, targets, input_lengths, target_lengths) to the loss; the options are bound.
Criterion = Callable[[Any, Any, Any, Any], torch.Tensor]

WARM_UP_RUNS = 3


def _from_input(criterion: Criterion, takes_softmax: bool, strides: str) -> Criterion:
    def step(x: torch.Tensor, *others: torch.Tensor) -> torch.Tensor:
        # The strides are set after log_softmax, whose output is always packed.
        log_probs = with_strides(x.log_softmax(-1) if takes_softmax else x, strides, math.nan)
        return criterion(log_probs, *others)

    return step


class EagerCall:
    def __init__(self, invocation: Invocation, criterion: Criterion) -> None:
        call = invocation.call
        self._invocation = invocation
        # The softmax and the loss, as in a model. An adapter may replace it with a compiled one.
        self.step = _from_input(criterion, invocation.kind == "logits", call.strides)
        self.input = host_tensor(invocation, "input").to(call.device)
        self.input.requires_grad_(call.requires_grad)
        # The blank fills the gaps of sliced labels: reading it gives a wrong result, not a crash.
        filler = min(max(invocation.blank, 0), invocation.classes)
        labels = host_tensor(invocation, "labels").to(call.label_device)
        self._labels = with_strides(labels, call.strides, filler)
        self._input_lengths = self._lengths("input_lengths", call.input_length_device)
        self._label_lengths = self._lengths("label_lengths", call.label_length_device)
        self._upstream = host_tensor(invocation, "grad_output").to(call.device)

    def forward(self) -> torch.Tensor:
        with self._autocast():
            return self.step(self.input, self._labels, self._input_lengths, self._label_lengths)

    def backward(self, loss: torch.Tensor) -> torch.Tensor:
        # A loss of the wrong shape is a finding already.
        upstream = self._upstream if loss.shape == self._upstream.shape else torch.ones_like(loss)
        return torch.autograd.grad(loss, self.input, upstream)[0]

    def seconds(self) -> float | None:
        """The mean time of both phases, if the request has timed rounds."""
        invocation, device = self._invocation, self.input.device
        if invocation.timed_rounds == 0 or device.type not in ("cpu", "cuda"):
            return None

        def work() -> None:
            loss = self.forward()
            if self.input.requires_grad:
                self.backward(loss)

        if device.type == "cpu":
            return invocation.seconds_for(work)
        with torch.cuda.device(device):
            start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            start.record()
            invocation.seconds_for(work)
            end.record()
            end.synchronize()
        return float(start.elapsed_time(end)) / 1000 / invocation.timed_rounds

    def _lengths(self, name: str, device: str) -> torch.Tensor | list[int]:
        call, lengths = self._invocation.call, host_tensor(self._invocation, name)
        if call.length_form == "list":
            return lengths.reshape(-1).tolist()
        return with_strides(lengths.to(device), call.strides, 0)

    def _autocast(self) -> contextlib.AbstractContextManager[None] | torch.autocast:
        call = self._invocation.call
        if not call.autocast:
            return contextlib.nullcontext()
        dtype = torch.float16 if call.dtype == "float16" else torch.bfloat16
        try:
            context = torch.autocast(device_type(call.device), dtype, cache_enabled=False)
        except (AssertionError, RuntimeError):
            context = None
        # For a dtype that the device lacks, it only warns and turns itself off.
        if context is None or not context._enabled:
            raise UnsupportedError(f"{device_type(call.device)} has no autocast to {dtype}")
        return context


@contextlib.contextmanager
def _other_values(*tensors: torch.Tensor) -> Iterator[None]:
    """Zeroes floats and reverses integers for a while. Reversed, the batch is still valid."""
    own = [tensor.detach().clone() for tensor in tensors]
    for tensor, values in zip(tensors, own):
        tensor.data.copy_(
            torch.zeros_like(values) if values.is_floating_point() else values.flip(0)
        )
    yield
    for tensor, values in zip(tensors, own):
        tensor.data.copy_(values)


class CapturedCall(EagerCall):
    """Captures each phase in a CUDA graph while its tensors hold other values, then replays it.

    So a value that the capture has frozen gives a wrong result.
    """

    def forward(self) -> torch.Tensor:
        # Lengths in lists are part of the graph, and the labels must go on matching them.
        has_lists = self._invocation.call.length_form == "list"
        integers = () if has_lists else (self._labels, self._input_lengths, self._label_lengths)
        self._stream = torch.cuda.Stream(self.input.device)
        self._forward_graph = torch.cuda.CUDAGraph()
        with _other_values(self.input, *integers):
            self._stream.wait_stream(torch.cuda.current_stream(self.input.device))
            # Libraries make their handles and workspaces on first use, which a capture forbids.
            with torch.cuda.stream(self._stream):
                for _ in range(WARM_UP_RUNS):
                    loss = super().forward()
                    if self.input.requires_grad:
                        super().backward(loss)
            with torch.cuda.graph(self._forward_graph, stream=self._stream):
                loss = super().forward()
        self._forward_graph.replay()
        return loss

    def backward(self, loss: torch.Tensor) -> torch.Tensor:
        self._backward_graph = torch.cuda.CUDAGraph()
        pool = self._forward_graph.pool()
        with _other_values(self._upstream), torch.cuda.graph(
            self._backward_graph, pool, self._stream
        ):
            gradient = super().backward(loss)
        self._backward_graph.replay()
        return gradient
