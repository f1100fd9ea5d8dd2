"""A set-up file for a port: it gives the device `toy` its two CTC kernels.

    ctc-conform fuzz -b torch --setup examples/toy_port.py --set device=toy --baseline libtorch

A real port's set-up file is often one import. With toy_device.py in its place, the device has no
such kernels and falls back to the CPU without a word, which the same command reports.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import torch
from numpy_ctc import loss_and_posterior
from toy_device import download, kernels, upload


def to_numpy(tensor: torch.Tensor) -> np.ndarray:
    return download(tensor.detach()).numpy()


def evaluate(
    log_probs: np.ndarray,
    targets: np.ndarray,
    input_lengths: list[int],
    target_lengths: list[int],
    blank: int,
) -> Iterator[tuple[float, np.ndarray]]:
    if log_probs.size == 0:
        raise ValueError("log_probs is empty")
    if targets.ndim == 1:
        targets = np.split(targets, np.cumsum(target_lengths))
    for n, (frames, length) in enumerate(zip(input_lengths, target_lengths, strict=False)):
        label = targets[n][:length]
        if not 0 <= frames <= len(log_probs) or len(label) != length:
            raise ValueError(f"a length of sample {n} is out of range")
        if not all(0 <= item < log_probs.shape[2] for item in (blank, *label)) or blank in label:
            raise ValueError(f"the blank or a label of sample {n} is out of range")
        yield loss_and_posterior(log_probs[:frames, n].astype(np.float64), label, blank)


def forward(
    log_probs: torch.Tensor,
    targets: torch.Tensor,
    input_lengths: list[int],
    target_lengths: list[int],
    blank: int = 0,
    zero_infinity: bool = False,
) -> tuple[torch.Tensor, torch.Tensor]:
    """The losses, and whatever the backward kernel wants kept, which here is nothing."""
    samples = evaluate(to_numpy(log_probs), to_numpy(targets), input_lengths, target_lengths, blank)
    losses = torch.tensor([loss for loss, _ in samples], dtype=log_probs.dtype)
    return upload(losses), upload(torch.empty(0))


def backward(
    upstream: torch.Tensor,
    log_probs: torch.Tensor,
    targets: torch.Tensor,
    input_lengths: list[int],
    target_lengths: list[int],
    losses: torch.Tensor,
    kept: torch.Tensor,
    blank: int,
    zero_infinity: bool = False,
) -> torch.Tensor:
    """PyTorch's own formula, whose extra exp(log_probs) is a fault that a port inherits."""
    values = to_numpy(log_probs)
    gradient = np.zeros_like(values)
    samples = evaluate(values, to_numpy(targets), input_lengths, target_lengths, blank)
    for n, (_, posterior) in enumerate(samples):
        if not (zero_infinity and to_numpy(losses)[n] == np.inf):
            frames = len(posterior)
            gradient[:frames, n] = (np.exp(values[:frames, n]) - posterior) * to_numpy(upstream)[n]
    return upload(torch.from_numpy(gradient))


kernels.impl("_ctc_loss", forward)
kernels.impl("_ctc_loss_backward", backward)
