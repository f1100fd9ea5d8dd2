"""Tells a reason's causes apart, just well enough to count them. `eval` has the whole story."""

from __future__ import annotations

import re

import numpy as np
import torch

from ._torch_arguments import Arguments

# Above what rounding to bfloat16 does to a frame of 10,000 classes.
_MOST_DEFECT = 0.1


def _frames_of(arguments: Arguments) -> tuple[torch.Tensor, torch.Tensor]:
    """The log_probs as [T, N, C], and each sample's length."""
    log_probs = arguments.values["log_probs"].reshape(arguments.shape())
    return log_probs, torch.as_tensor(arguments.lengths("input_lengths"), device=log_probs.device)


def is_unnormalised(arguments: Arguments) -> bool:
    """It reads each sample's middle frame alone, since such a mistake shows in all."""
    log_probs, lengths = _frames_of(arguments)
    (samples,) = ((lengths > 0) & (lengths <= len(log_probs))).nonzero(as_tuple=True)
    defects = log_probs[lengths[samples] >> 1, samples].float().logsumexp(-1).abs()
    return bool((defects.isfinite() & (defects > _MOST_DEFECT)).any())


def cause_in_values(arguments: Arguments) -> str:
    """Why a loss or a gradient is not finite. Of several causes, it gives the gravest."""
    log_probs, lengths = _frames_of(arguments)
    is_real = torch.arange(len(log_probs), device=lengths.device)[:, None] < lengths
    if (~(log_probs < np.inf).all(-1) & is_real).any():
        return "NaN or +inf in the log_probs"
    needed = [len(label) + (label[1:] == label[:-1]).sum() for label in arguments.labels()[0]]
    if (arguments.lengths("input_lengths") < np.array(needed)).any():
        return "a label too long for its frames"
    if (log_probs.isinf().any(-1) & is_real).any():
        return "-inf in the log_probs"
    return "" if log_probs.isfinite().all() else "padded frames that are not finite"


def cause_of_error(error: Exception) -> str:
    """The first line without its numbers, since sizes differ from one batch to the next."""
    return re.sub(r"\d+", "N", str(error).partition("\n")[0])[:100]
