"""tf.nn.ctc_loss, with dense or sparse labels, and ctc_batch_cost."""

from __future__ import annotations

import numpy as np
import tensorflow as tf
from ctc_conform_worker.contract import Precision, Reply, UnsupportedError, device_type, widened
from ctc_conform_worker.invocation import Invocation
from ctc_conform_worker.per_sample import PerSampleCall

from . import batch_cost
from .engine import TensorFlowEngine


def _loss(
    logits: tf.Tensor,
    labels: tf.Tensor,
    input_lengths: tf.Tensor,
    label_lengths: tf.Tensor,
    blank: int,
    time_major: bool,
) -> tf.Tensor:
    if isinstance(labels, tf.SparseTensor):
        label_lengths = None
    return tf.nn.ctc_loss(
        labels, logits, label_lengths, input_lengths, time_major, blank_index=blank
    )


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
        fields = invocation.call
        if -invocation.classes <= invocation.blank < 0:
            raise UnsupportedError("to it, a negative blank is valid, and counts from the end")
        sparse = fields.label_form == "sparse"
        reply.path = f"{'sparse' if sparse else 'dense'}-{device_type(fields.device)}"
        labels = _sparse_labels(invocation) if sparse else invocation.array("labels")
        lengths = [invocation.array("input_lengths"), invocation.array("label_lengths")]
        if fields.length_form == "list":
            lengths = [array.tolist() for array in lengths]
        # TensorFlow has no strides, so strides=permuted is given as a batch-major tensor.
        batch_major = invocation.layout == "NTC" or fields.strides == "permuted"
        call = PerSampleCall(invocation, reply, batch_major)
        tensors, time_major = [labels, *lengths], not batch_major
        if fields.api == batch_cost.API:
            reply.path = batch_cost.PATH
            self._engine.run(call, batch_cost.loss, tensors, time_major=time_major)
        else:
            self._engine.run(call, _loss, tensors, blank=invocation.blank, time_major=time_major)


make_backend = TensorFlowBackend
