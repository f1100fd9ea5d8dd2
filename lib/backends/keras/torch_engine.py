"""Runs a per-sample loss under PyTorch, for Keras."""

from __future__ import annotations

from typing import Any

import keras
import numpy as np
import torch
from ctc_conform_worker.engine import Engine, LossFunction
from ctc_conform_worker.invocation import numpy_type
from ctc_conform_worker.per_sample import PerSampleCall

from ..torch.tensors import warm_up_gpu


def _tensor(array: np.ndarray, device: str) -> torch.Tensor:
    if array.dtype.name == "bfloat16":
        return torch.from_numpy(array.view("int16")).view(torch.bfloat16).to(device)
    return torch.from_numpy(array).to(device)


def _output(tensor: torch.Tensor) -> tuple[np.ndarray, str]:
    host = tensor.detach().cpu()
    if host.dtype == torch.bfloat16:
        return host.view(torch.int16).numpy().view(numpy_type("bfloat16")), str(tensor.device)
    return host.numpy(), str(tensor.device)


class TorchEngine(Engine):
    def __init__(self, threads: int) -> None:
        torch.set_num_threads(threads)
        gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
        if gpus:
            warm_up_gpu(with_cudnn=False)
        super().__init__("PyTorch", {"cpu": ["cpu"], "cuda": gpus})

    def run(self, call: PerSampleCall, function: LossFunction, tensors: list[Any]) -> None:
        fields = call.invocation.call
        device, *devices = self._devices_for(fields)
        logits = _tensor(call.logits(), device).requires_grad_(fields.requires_grad)
        with keras.device(device):
            losses = function(logits, *map(_tensor, tensors, devices))
        call.give_loss(*_output(losses))
        if fields.requires_grad:
            call.invocation.begin_backward()
            (gradient,) = torch.autograd.grad(losses, logits, _tensor(call.upstream(), device))
            call.give_gradient(*_output(gradient))
