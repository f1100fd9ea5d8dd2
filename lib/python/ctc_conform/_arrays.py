"""Any framework's arrays as NumPy's, without importing a framework."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

# A tensor or an array of any framework, or nested lists.
Array = Any


def is_torch_tensor(value: object) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def dtype_of(value: Array) -> str:
    """As in "float32". It is empty for a list."""
    dtype = getattr(value, "dtype", "")
    return str(getattr(dtype, "name", dtype)).rpartition(".")[2]


def as_array(value: Array) -> np.ndarray:
    """bfloat16, which a .npy file cannot hold, becomes float32."""
    is_bfloat16 = dtype_of(value) == "bfloat16"
    if is_torch_tensor(value):
        host = value.detach().cpu()
        return np.asarray((host.float() if is_bfloat16 else host).numpy())
    return np.asarray(value).astype(np.float32) if is_bfloat16 else np.asarray(value)


def as_plain(value: Array) -> object:
    """As lists and numbers, for JSON. Rows may differ in length."""
    if isinstance(value, dict):
        return {key: as_plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, range)):
        return [as_plain(item) for item in value]
    if hasattr(value, "dense_shape"):  # TensorFlow's sparse labels.
        rows, ids = as_array(value.indices)[:, 0], as_array(value.values)
        return [ids[rows == row].tolist() for row in range(int(value.dense_shape[0]))]
    return value.to_list() if hasattr(value, "row_splits") else as_array(value).tolist()
