"""tf.keras.backend.ctc_batch_cost, behind the softmax that a model's last layer applies."""

from __future__ import annotations

import tensorflow as tf
from ctc_conform_worker.contract import HALF_TYPES, BackendInfo

API = PATH = "batch-cost"


def declare(info: BackendInfo) -> None:
    info.also_taken["api"] = [API]
    info.exclude("ctc_batch_cost needs the blank last", api=API, blank_last=False)
    info.exclude("ctc_batch_cost takes padded labels", api=API, label_form="sparse")
    info.exclude("ctc_batch_cost takes lengths as tensors", api=API, length_form="list")
    info.exclude("ctc_batch_cost takes no half types", api=API, dtype=HALF_TYPES)


def loss(logits: tf.Tensor, labels: tf.Tensor, *lengths: tf.Tensor) -> tf.Tensor:
    """The logits are batch-major."""
    columns = (vector[:, None] for vector in lengths)
    return tf.keras.backend.ctc_batch_cost(labels, tf.nn.softmax(logits), *columns)[:, 0]
