"""Watches every CTC call of the process, and saves those that go wrong."""

from __future__ import annotations

import contextlib
import itertools
import logging
import os
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import torch

from ._arguments import TENSORS, Arguments, InexpressibleError
from ._case_file import write_case, write_raw
from ._context import latest_annotation, rank

REASONS = {
    "non-finite-loss": "the loss was not finite",
    "non-finite-gradient": "the gradient was not finite",
    "hidden-sample": "zero_infinity hid a sample whose loss is infinite",
    "raised": "the call raised",
    "invalid": "a label, a length or the blank was out of range",
}
_PARAMETERS = (*TENSORS, "blank", "reduction", "zero_infinity")
_REDUCTIONS = ("none", "mean", "sum")  # By PyTorch's numbers for them.

# Not warnings, which a training run may have turned into errors.
_log = logging.getLogger("ctc_conform")

# functional.ctc_loss looks this up for each call, however it or nn.CTCLoss was imported.
_real_ctc_loss = torch.ctc_loss
_active: Watcher | None = None


def watch(
    folder: str | os.PathLike[str] = "ctc-cases",
    *,
    limit: int = 5,
    copy_first: bool = False,
    reasons: Iterable[str] = tuple(REASONS),
) -> Watcher:
    """From now on, saves each CTC call that goes wrong.

    This process saves up to `limit` for each reason, so that a common one cannot crowd out the
    NaN that comes hours later.

    `copy_first` copies each call's arguments to the host beforehand. That costs time, but after a
    device assertion they cannot be read. A later `watch` replaces this one.
    """
    global _active
    _active = Watcher(Path(folder).absolute(), limit, copy_first, set(reasons))
    torch.ctc_loss = _watched_ctc_loss
    # Else TorchScript would try to compile the watcher.
    torch.jit._builtins._register_builtin(_watched_ctc_loss, "aten::ctc_loss")
    return _active


class Watcher:
    """Use it in a `with` statement, or call `stop`, to watch for a while only."""

    def __init__(self, folder: Path, limit: int, copy_first: bool, reasons: set[str]) -> None:
        if limit < 0:
            raise ValueError(f"the limit is {limit}, but must be 0 or more")
        if not reasons <= set(REASONS):
            raise ValueError(f"{sorted(reasons - set(REASONS))} are not among {list(REASONS)}")
        # Now, and not hours later when there is a case to lose.
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.copy_first = folder, copy_first
        self.saved: list[Path] = []
        self._left = dict.fromkeys(reasons, limit)
        self._calls = itertools.count()
        self._lock = threading.Lock()
        self._complaints: set[str] = set()

    def stop(self) -> None:
        global _active
        if _active is self:
            _active = None
        if _active is None and torch.ctc_loss is _watched_ctc_loss:
            torch.ctc_loss = _real_ctc_loss

    def __enter__(self) -> Watcher:
        return self

    def __exit__(self, *_error: object) -> None:
        self.stop()

    @contextlib.contextmanager
    def _harmless(self, doing: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if doing not in self._complaints:
                self._complaints.add(doing)
                hint = "" if self.copy_first else "; after a device error, copy_first=True helps"
                _log.warning("ctc_conform could not %s: %r%s", doing, error, hint)

    def _wants(self, reason: str) -> bool:
        return self._left.get(reason, 0) > 0

    def _reserve_file(self, reason: str, step: int | None, call: int) -> Path | None:
        """A name that no other process or earlier run has, or None at the limit."""
        with self._lock:
            if not self._wants(reason):
                return None
            self._left[reason] -= 1
        stem = f"rank{rank()}-" + (f"call{call}" if step is None else f"step{step}")
        for suffix in itertools.chain([""], (f"-{number}" for number in itertools.count(2))):
            file = self.folder / f"{stem}{suffix}.json"
            with contextlib.suppress(FileExistsError):
                if not file.with_suffix(".npz").exists():
                    file.with_suffix(".npy").touch(exist_ok=False)
                    break
        return file


class _WatchedCall:
    """One call, from before its forward pass to after its backward pass. It is saved once."""

    def __init__(self, watcher: Watcher, given: dict[str, Any]) -> None:
        self._watcher = watcher
        self._number = next(watcher._calls)
        self._annotation = latest_annotation()
        self._upstream: torch.Tensor | None = None
        self._arguments: Arguments | None = None
        with watcher._harmless("read a call"):
            given = {"blank": 0, "reduction": 1, "zero_infinity": False, **given}
            given["reduction"] = _REDUCTIONS[given["reduction"]]
            self._arguments = Arguments(**given)
            if watcher.copy_first:
                self._arguments.copy_to_host()
            # Beforehand, since such a call may return a loss, and kill the process later.
            with contextlib.suppress(InexpressibleError):
                if watcher._wants("invalid") and self._arguments.is_invalid():
                    self.save("invalid")

    def check_loss(self, loss: torch.Tensor, tensors: list[Any]) -> None:
        with self._watcher._harmless("check a loss"), self._saving_errors():
            if not torch.isfinite(loss.detach()).all():
                self.save("non-finite-loss")
            if self._wants("hidden-sample") and self._hides_a_sample(tensors):
                self.save("hidden-sample")
            node = _kernel_node(loss)
            if self._wants("non-finite-gradient") and node is not None:
                loss.grad_fn.register_hook(self._note_upstream)
                node.register_hook(self._check_gradient)

    def save(self, reason: str, error: Exception | None = None) -> None:
        if not self._wants(reason) or self._arguments is None:
            return
        watcher, arguments, self._arguments = self._watcher, self._arguments, None
        with watcher._harmless("save a call"):
            file = watcher._reserve_file(reason, self._annotation.step, self._number)
            if file is None:
                return
            context = {"reason": reason, "call": self._number}
            context.update({} if error is None else {"error": str(error)[:2000]})
            upstream = None if self._upstream is None else self._upstream.reshape(-1).tolist()
            description = f"Saved from training, where {REASONS[reason]}."
            advice = f"try: ctc-conform eval {file}"
            try:
                write_case(file, arguments, self._annotation, description, context, upstream)
            except BaseException as failure:
                file.with_suffix(".npy").unlink()
                if not isinstance(failure, InexpressibleError):
                    raise
                file = file.with_suffix(".npz")
                write_raw(file, arguments)
                advice = f"no case can describe it ({failure}), so {file} has the raw arrays"
            watcher.saved.append(file)
            last = "" if watcher._wants(reason) else "; no more are saved for this reason"
            _log.warning("ctc_conform: %s; %s%s", REASONS[reason], advice, last)

    def _wants(self, reason: str) -> bool:
        return self._arguments is not None and self._watcher._wants(reason)

    @contextlib.contextmanager
    def _saving_errors(self) -> Iterator[None]:
        """A device's errors come late: when a value is first read."""
        try:
            yield
        except RuntimeError as error:
            self.save("raised", error)
            raise

    def _hides_a_sample(self, tensors: list[Any]) -> bool:
        if self._arguments is None or not self._arguments.zero_infinity:
            return False
        log_probs, targets, *lengths = tensors
        # int64 labels keep it from cuDNN, which gives no infinity.
        losses = _real_ctc_loss(
            log_probs.detach(), targets.long(), *lengths, self._arguments.blank, 0, False
        )
        return bool(torch.isinf(losses).any())

    def _note_upstream(self, _inputs: object, outputs: tuple[torch.Tensor | None, ...]) -> None:
        self._upstream = None if outputs[0] is None else outputs[0].detach()

    def _check_gradient(self, inputs: tuple[torch.Tensor | None, ...], _outputs: object) -> None:
        with self._watcher._harmless("check a gradient"), self._saving_errors():
            upstream, gradient = self._upstream, inputs[0]
            # An upstream gradient that is not finite is no fault of this call.
            sound = upstream is not None and bool(torch.isfinite(upstream).all())
            if sound and gradient is not None and not torch.isfinite(gradient.detach()).all():
                self.save("non-finite-gradient")
        # The hook lives as long as the loss, which a training loop may keep.
        self._arguments = self._upstream = None


def _kernel_node(loss: torch.Tensor) -> torch.autograd.graph.Node | None:
    """Its hook sees this call's gradient alone, where one on log_probs would see a sum."""
    nodes = [loss.grad_fn]
    for node in nodes:
        if node is not None:
            if "CtcLossBackward" in node.name():
                return node
            nodes += [following for following, _ in node.next_functions if following not in nodes]
    return None


def _has_values(log_probs: object) -> bool:
    """False while a graph is traced or captured, when reading a value would break it."""
    if type(log_probs) not in (torch.Tensor, torch.nn.Parameter) or torch.jit.is_tracing():
        return False
    tensor: torch.Tensor = log_probs
    if tensor.is_meta or getattr(torch._C, "_are_functorch_transforms_active", bool)():
        return False
    return not (tensor.is_cuda and torch.cuda.is_current_stream_capturing())


_is_compiling = getattr(getattr(torch, "compiler", None), "is_dynamo_compiling", bool)


def _watched_ctc_loss(*arguments: object, **named: object) -> torch.Tensor:
    # torch.compile breaks its graph at a CTC call, and would then compile these checks instead.
    call = torch.compiler.disable(_call_and_check) if _is_compiling() else _call_and_check
    return call(*arguments, **named)


def _call_and_check(*arguments: object, **named: object) -> torch.Tensor:
    watcher, given = _active, {**dict(zip(_PARAMETERS, arguments)), **named}
    is_done = watcher is None or not any(map(watcher._wants, REASONS))
    if watcher is None or is_done or not _has_values(given.get("log_probs")):
        return _real_ctc_loss(*arguments, **named)
    call = _WatchedCall(watcher, given)
    try:
        loss = _real_ctc_loss(*arguments, **named)
    # Not any exception: activation checkpointing ends a recomputation with one of its own.
    except (RuntimeError, ValueError, TypeError, IndexError) as error:
        call.save("raised", error)
        raise
    call.check_loss(loss, [given[name] for name in TENSORS])
    return loss
