"""An adapter for OpenVINO's CTCLoss operation on the CPU, which gives no gradient.

ctc-conform fuzz -b "$(scripts/install-example openvino)"
"""

from __future__ import annotations

import sys
from importlib import metadata

import numpy as np

sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # Or each import is reported.

import openvino as ov  # noqa: E402
import openvino.opset4 as ops  # noqa: E402

INPUTS = [ops.parameter([-1, -1, -1], np.float32)]
INPUTS += [ops.parameter(shape, np.int32) for shape in ([-1], [-1, -1], [-1], [])]
# Left to itself, it computes in bfloat16 on processors that have that.
SETTINGS = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}
MODEL = ov.compile_model(ov.Model(ops.ctc_loss(*INPUTS), INPUTS), "CPU", SETTINGS)


def ctc_loss(
    logits: np.ndarray,
    labels: np.ndarray,
    input_lengths: np.ndarray,
    label_lengths: np.ndarray,
    blank: int,
) -> np.ndarray:
    if (label_lengths > input_lengths).any():
        raise NotImplementedError("its specification leaves L > Tn undefined")
    frames = len(logits)
    labels = np.pad(labels, [(0, 0), (0, frames)])[:, :frames]  # It takes [N, T].
    return MODEL([logits.swapaxes(0, 1), input_lengths, labels, label_lengths, np.int32(blank)])[0]


vars(ctc_loss)["ctc_conform"] = {"version": metadata.version("openvino"), "gradient": False}
