"""optax.ctc_loss."""

from __future__ import annotations

import jax
import numpy as np
import optax
from ctc_conform_worker.contract import Precision, Reply, UnsupportedError, widened
from ctc_conform_worker.invocation import Invocation
from ctc_conform_worker.per_sample import PerSampleCall

from ..jax.engine import JaxEngine

# optax uses this for log 0. An infeasible sample costs that much, plus the cost of its frames.
LOG_EPSILON = -1e5
# It may also cost a little less: many paths add up, and float32 is coarse near 1e5.
INFEASIBLE_SLACK = 100


def _paddings(lengths: np.ndarray, width: int) -> np.ndarray:
    if ((lengths < 0) | (lengths > width)).any():
        raise UnsupportedError("it takes masks, and no mask stands for a length out of range")
    return (np.arange(width) >= lengths[:, None]).astype(np.float32)


def _precision(dtype: str) -> Precision:
    return Precision(widened(dtype), dtype, widened(dtype), dtype)


class OptaxBackend:
    def __init__(self, threads: int) -> None:
        self._engine = JaxEngine(threads)
        self.info = self._engine.describe(optax.__version__, _precision)
        self.info.also_taken.update(length_dtype=[], compile=[], whole_graph=[])
        self.info.infeasible_loss = -LOG_EPSILON
        self.info.infeasible_slack = INFEASIBLE_SLACK
        self.info.infeasible_is_floor = True

    def run(self, invocation: Invocation, reply: Reply) -> None:
        def loss(logits: jax.Array, labels: jax.Array, *masks: jax.Array) -> jax.Array:
            return optax.ctc_loss(logits, masks[0], labels, masks[1], blank_id=invocation.blank)

        reply.path = "jax"
        tensors = [
            invocation.array("labels"),
            _paddings(invocation.array("input_lengths"), invocation.frames),
            _paddings(invocation.array("label_lengths"), invocation.label_width),
        ]
        self._engine.run(PerSampleCall(invocation, reply, batch_major=True), loss, tensors)


make_backend = OptaxBackend
