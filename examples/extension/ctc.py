"""A CTC loss in a CUDA extension of PyTorch. Nothing here is written for ctc-conform.

ctc-conform fuzz -b python:examples/extension/ctc.py:ctc_loss --emulate-cuda
"""

from __future__ import annotations

import functools
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
from torch.utils.cpp_extension import load


@functools.lru_cache(maxsize=None)
def kernels() -> ModuleType:
    files = [Path(__file__).resolve().with_name(name) for name in ("binding.cpp", "kernels.cu")]
    module: ModuleType = load("example_ctc", list(map(str, files)), extra_cuda_cflags=["-O3"])
    return module


class Losses(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, *arguments: Any) -> torch.Tensor:  # noqa: ANN401
        *tensors, context.blank = arguments
        losses, alpha = kernels().forward(*arguments)
        context.save_for_backward(*tensors, losses, alpha)
        return losses.to(tensors[0].dtype, copy=True)

    @staticmethod
    def backward(context: Any, upstream: torch.Tensor) -> tuple[torch.Tensor | None, ...]:  # noqa: ANN401
        *tensors, losses, alpha = context.saved_tensors
        derivative = kernels().backward(*tensors, context.blank, losses, alpha)
        return (derivative * upstream[:, None]).to(upstream.dtype), None, None, None, None


def ctc_loss(
    log_probs: torch.Tensor,
    targets: torch.Tensor,
    input_lengths: torch.Tensor,
    target_lengths: torch.Tensor,
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
) -> torch.Tensor:
    losses = Losses.apply(
        log_probs, targets.long(), input_lengths.long(), target_lengths.long(), blank
    )
    if zero_infinity:
        losses = losses.masked_fill(losses.isinf(), 0)
    if reduction == "mean":
        return (losses / target_lengths.clamp(min=1)).mean()
    return losses.sum() if reduction == "sum" else losses
