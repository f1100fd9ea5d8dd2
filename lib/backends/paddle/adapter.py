"""paddle.nn.functional.ctc_loss and nn.CTCLoss, on the CPU."""

from __future__ import annotations

import functools
import inspect
from typing import Any

import paddle
from ctc_conform_worker.contract import DTYPES, BackendInfo, Call, Placement, Precision, Reply
from ctc_conform_worker.invocation import Invocation


def _tensor(invocation: Invocation, name: str) -> paddle.Tensor:
    return paddle.to_tensor(invocation.array(name), place="cpu")


def _hand_back(output: paddle.Tensor, invocation: Invocation, name: str) -> Placement:
    values = output.numpy()
    if values.shape == invocation.shape(name):
        invocation.array(name)[...] = values
    return Placement(values.dtype.name, "cpu", values.shape)


class PaddleBackend:
    def __init__(self) -> None:
        self.info = BackendInfo(
            version=paddle.__version__,
            devices=["cpu"],
            usual_call=Call(label_dtype="int32", length_dtype="int64"),
            offered={"dtype": ["float64"], "api": ["module"], "requires_grad": [False]},
            precision={name: Precision(name, name, name, name) for name in DTYPES},
            infeasible_loss=0,
            repeatable_paths=["warpctc-cpu"],
            limits=["labels are int32 and lengths int64, as it documents; its GPU is not checked"],
        )
        if "zero_infinity" not in inspect.signature(paddle.nn.functional.ctc_loss).parameters:
            self.info.exclude("this Paddle has no zero_infinity", zero_infinity=True)

    def run(self, invocation: Invocation, reply: Reply) -> None:
        reply.path = "warpctc-cpu"
        call = invocation.call
        options: dict[str, Any] = {"blank": invocation.blank, "reduction": invocation.reduction}
        if invocation.zero_infinity:
            options["zero_infinity"] = True
        criterion = functools.partial(paddle.nn.functional.ctc_loss, **options)
        if call.api == "module":
            criterion = paddle.nn.CTCLoss(**options)
        names = "input", "labels", "input_lengths", "label_lengths"
        logits, *others = (_tensor(invocation, name) for name in names)
        logits.stop_gradient = not call.requires_grad
        loss = criterion(logits, *others)
        reply.loss = _hand_back(loss, invocation, "loss")
        if call.requires_grad:
            invocation.begin_backward()
            (gradient,) = paddle.grad(loss, logits, _tensor(invocation, "grad_output"))
            reply.gradient = _hand_back(gradient, invocation, "gradient")


def make_backend(threads: int) -> PaddleBackend:
    paddle.base.core.set_num_threads(threads)
    return PaddleBackend()
