"""Starts the emulated device, if this PyTorch can have it."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from ctc_conform_worker.contract import UnavailableError

if TYPE_CHECKING:
    from .device import Device

_OLDEST_PYTORCH = "2.6"


def start_device(prefix: str) -> Device:
    """`prefix` is the folder that has our bin and lib."""
    os.environ["CUDA_VISIBLE_DEVICES"] = ""  # A real GPU must take no part.
    import torch

    if torch.__version__ < _OLDEST_PYTORCH or torch.version.hip:
        raise UnavailableError(
            f"the emulated device needs a CPU or CUDA build of PyTorch {_OLDEST_PYTORCH} or later, "
            f"and this is {torch.__version__}",
            "run pip install --upgrade torch",
        )
    from .device import Device  # It uses names that an older PyTorch lacks.

    return Device(Path(prefix))
