"""Which of PyTorch's operators have a CUDA kernel, and how each treats a tensor on the host.

PyTorch generates its kernels' checks from native_functions.yaml, and ships that file.
"""

from __future__ import annotations

import enum
import re
from pathlib import Path

import torchgen


class Rule(enum.IntEnum):
    SAME_DEVICE = 0
    TAKES_HOST_SCALARS = 1
    DECLINED = 2  # The call is unsupported.


def cuda_operators() -> dict[str, Rule]:
    """By names such as "add.Tensor"."""
    table = Path(torchgen.__file__).parent / "packaged/ATen/native/native_functions.yaml"
    # PyTorch does not depend on a reader of YAML, and a few lines of each entry are enough.
    text = re.sub("#.*", "", table.read_text(encoding="utf-8"))
    entries = {entry.partition("(")[0]: entry for entry in text.split("\n- func: ")[1:]}

    def has_kernel(entry: str) -> bool:
        if delegate := re.search(r"structured_delegate: (\S+)", entry):
            return has_kernel(entries[delegate[1]])
        return re.search(r"\bCUDA\b|ufunc_inner_loop", entry) is not None

    return {
        name: Rule.TAKES_HOST_SCALARS if "device_check: NoCheck" in entry else Rule.SAME_DEVICE
        for name, entry in entries.items()
        if has_kernel(entry)
    }
