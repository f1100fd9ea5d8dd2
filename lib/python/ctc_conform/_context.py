"""Where in a training run a call was made."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import NamedTuple

import torch


class Annotation(NamedTuple):
    step: int | None = None
    utterance_ids: tuple[str, ...] | None = None


_latest = Annotation()


def annotate(step: int | None = None, utterance_ids: Iterable[object] | None = None) -> None:
    """Names the step, and the samples in their batch's order, for all calls until the next one."""
    global _latest
    _latest = make_annotation(step, utterance_ids)


def latest_annotation() -> Annotation:
    return _latest


def make_annotation(step: int | None, utterance_ids: Iterable[object] | None) -> Annotation:
    if isinstance(utterance_ids, torch.Tensor):
        utterance_ids = utterance_ids.reshape(-1).tolist()
    elif isinstance(utterance_ids, str):
        utterance_ids = [utterance_ids]
    ids = None if utterance_ids is None else tuple(map(str, utterance_ids))
    return Annotation(None if step is None else int(step), ids)


def rank() -> int:
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return int(torch.distributed.get_rank())
    for name in ("RANK", "SLURM_PROCID", "OMPI_COMM_WORLD_RANK"):
        if os.environ.get(name, "").isdecimal():
            return int(os.environ[name])
    return 0
