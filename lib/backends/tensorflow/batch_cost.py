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


def loss(
    logits: tf.Tensor,
    labels: tf.Tensor,
    input_lengths: tf.Tensor,
    label_lengths: tf.Tensor,
    time_major: bool,
) -> tf.Tensor:
    probs = tf.nn.softmax(tf.transpose(logits, [1, 0, 2]) if time_major else logits)
    columns = input_lengths[:, None], label_lengths[:, None]
    return tf.keras.backend.ctc_batch_cost(labels, probs, *columns)[:, 0]
