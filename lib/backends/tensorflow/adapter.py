"""tf.nn.ctc_loss, with dense or sparse labels, and ctc_batch_cost."""

from __future__ import annotations

import numpy as np
import tensorflow as tf
from ctc_conform_worker.contract import Precision, Reply, UnsupportedError, device_type, widened
from ctc_conform_worker.invocation import Invocation
from ctc_conform_worker.per_sample import PerSampleCall

from . import batch_cost
from .engine import TensorFlowEngine


def _sparse_labels(invocation: Invocation) -> tf.compat.v1.SparseTensorValue:
    lengths = invocation.array("label_lengths")
    present = np.arange(lengths.max(initial=0)) < lengths[:, None]
    shape = np.array(present.shape, np.int64)
    return tf.compat.v1.SparseTensorValue(np.argwhere(present), invocation.array("labels"), shape)


def _precision(dtype: str) -> Precision:
    return Precision(widened(dtype), widened(dtype), dtype, dtype)


class TensorFlowBackend:
    def __init__(self, threads: int) -> None:
        self._engine = TensorFlowEngine(threads)
        self.info = self._engine.describe(tf.__version__, _precision)
        self.info.offered.update(
            length_dtype=["int64"], label_form=["sparse"], strides=["permuted"], compile=[True]
        )
        self.info.also_taken.update(length_form=[], whole_graph=[])
        batch_cost.declare(self.info)
        self.info.repeatable_paths = ["sparse-cpu"]

    def run(self, invocation: Invocation, reply: Reply) -> None:
        fields, blank = invocation.call, invocation.blank
        if -invocation.classes <= blank < 0:
            raise UnsupportedError("to it, a negative blank is valid, and counts from the end")
        sparse = fields.label_form == "sparse"
        reply.path = f"{'sparse' if sparse else 'dense'}-{device_type(fields.device)}"
        if fields.api == batch_cost.API:
            reply.path = batch_cost.PATH
        labels = _sparse_labels(invocation) if sparse else invocation.array("labels")
        lengths = [invocation.array("input_lengths"), invocation.array("label_lengths")]
        if fields.length_form == "list":
            lengths = [array.tolist() for array in lengths]
        # TensorFlow has no strides, so strides=permuted is given as a batch-major tensor.
        time_major = invocation.layout == "TNC" and fields.strides != "permuted"

        def loss(logits: tf.Tensor, labels: tf.Tensor, *lengths: tf.Tensor) -> tf.Tensor:
            if fields.api == batch_cost.API:
                logits = tf.transpose(logits, [1, 0, 2]) if time_major else logits
                return batch_cost.loss(logits, labels, *lengths)
            frames, counts = lengths[0], None if sparse else lengths[1]
            return tf.nn.ctc_loss(labels, logits, counts, frames, time_major, blank_index=blank)

        self._engine.run(PerSampleCall(invocation, reply, not time_major), loss, [labels, *lengths])


make_backend = TensorFlowBackend
