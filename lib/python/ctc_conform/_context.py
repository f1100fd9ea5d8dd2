"""Where in a training run a call was made."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable

from ._arrays import as_array, as_plain


class Annotation:
    """Only the first batch that asks gets the ids, so a later batch is not misnamed."""

    def __init__(
        self, step: int | None = None, utterance_ids: Iterable[object] | None = None
    ) -> None:
        self.step = None if step is None else int(step)
        self._ids = None if utterance_ids is None else _as_texts(utterance_ids)
        self._batch: object = None
        self._is_training: bool | None = None
        self._is_over = False

    def ids_for(self, batch: object) -> list[str] | None:
        """`batch` has the labels and lengths, by which one batch is told from another."""
        if self._ids is None:
            return None
        batch = as_plain(batch)
        if self._batch is None:
            self._batch = batch
        return self._ids if batch == self._batch else None

    def ids_for_call(self, batch: object, is_training: bool) -> list[str] | None:
        """A step may make several calls on its batch, as for an intermediate loss."""
        if self._is_training is None:
            self._is_training = is_training
        is_same_step = is_training == self._is_training and not self._is_over
        return self.ids_for(batch) if is_same_step else None

    def end_step(self) -> None:
        self._is_over = True


_latest = Annotation()


def annotate(step: int | None = None, utterance_ids: Iterable[object] | None = None) -> None:
    """Names the step, until the next annotation, and the samples of the next batch, in order."""
    global _latest
    _latest = Annotation(step, utterance_ids)


def latest_annotation() -> Annotation:
    return _latest


def _as_texts(ids: Iterable[object]) -> list[str]:
    if hasattr(ids, "shape"):
        ids = as_array(ids).reshape(-1).tolist()
    elif isinstance(ids, (str, bytes)):
        ids = [ids]
    # TensorFlow's strings are bytes.
    return [item.decode(errors="replace") if isinstance(item, bytes) else str(item) for item in ids]


def rank() -> int:
    distributed = sys.modules.get("torch.distributed")
    if distributed is not None and distributed.is_available() and distributed.is_initialized():
        return int(distributed.get_rank())
    for name in ("RANK", "SLURM_PROCID", "OMPI_COMM_WORLD_RANK"):
        if os.environ.get(name, "").isdecimal():
            return int(os.environ[name])
    return 0
