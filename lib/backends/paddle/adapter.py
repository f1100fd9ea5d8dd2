"""paddle.nn.functional.ctc_loss and nn.CTCLoss, on the CPU."""

from __future__ import annotations

import functools
import inspect

import paddle
from ctc_conform_worker.contract import BackendInfo, Call, Reply
from ctc_conform_worker.invocation import ARGUMENTS, Invocation


def _tensor(invocation: Invocation, name: str) -> paddle.Tensor:
    return paddle.to_tensor(invocation.array(name), place="cpu")


class PaddleBackend:
    def __init__(self, threads: int) -> None:
        paddle.base.core.set_num_threads(threads)
        self.info = BackendInfo(
            version=paddle.__version__,
            devices=["cpu"],
            usual_call=Call(label_dtype="int32", length_dtype="int64"),
            offered={"dtype": ["float64"], "api": ["module"], "requires_grad": [False]},
            infeasible_loss=0,
            repeatable_paths=["warpctc-cpu"],
            limits=["labels are int32 and lengths int64, as it documents; its GPU is not checked"],
        )
        if "zero_infinity" not in inspect.signature(paddle.nn.functional.ctc_loss).parameters:
            self.info.exclude("this Paddle has no zero_infinity", zero_infinity=True)

    def run(self, invocation: Invocation, reply: Reply) -> None:
        reply.path = "warpctc-cpu"
        call = invocation.call
        options = invocation.options(["blank", "reduction"])
        if invocation.zero_infinity:
            options["zero_infinity"] = True
        criterion = functools.partial(paddle.nn.functional.ctc_loss, **options)
        if call.api == "module":
            criterion = paddle.nn.CTCLoss(**options)
        logits, *others = (_tensor(invocation, name) for name in ARGUMENTS)
        logits.stop_gradient = not call.requires_grad
        loss = criterion(logits, *others)
        reply.loss = invocation.hand_back("loss", loss.numpy())
        if call.requires_grad:
            invocation.begin_backward()
            (gradient,) = paddle.grad(loss, logits, _tensor(invocation, "grad_output"))
            reply.gradient = invocation.hand_back("gradient", gradient.numpy())


make_backend = PaddleBackend
