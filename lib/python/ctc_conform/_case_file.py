"""Writes a case file, with its input in a .npy file beside it."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, Dict

import numpy as np

from ._arrays import as_array, as_plain, dtype_of
from ._context import rank

Fields = Dict[str, Any]

_INPUTS = ("logits", "log_probs", "probs", "y_pred")
FLOAT_TYPES = ("float32", "float64", "float16", "bfloat16")


def input_name(fields: Fields) -> str:
    names = [name for name in _INPUTS if fields.get(name) is not None]
    if len(names) != 1:
        raise ValueError(f"give one of {', '.join(_INPUTS)}; there are {len(names)}")
    return names[0]


def with_context(fields: Fields, samples: int, step: int | None, ids: list[str] | None) -> Fields:
    context = {**fields.get("context", {}), "rank": rank(), "step": step}
    # Ids that do not fit, as after DataParallel has split the batch, must not name a sample.
    if ids is not None and len(ids) != samples:
        context["utterance_ids"], ids = ids, None
    return {**fields, "sample_ids": ids, "context": context}


def write_case(file: Path, fields: Fields) -> None:
    name = input_name(fields)
    case = {"format": "ctc-conform/case", "version": 1, "name": file.stem, **fields}
    file.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(fields[name], dict):
        array_file = file.with_suffix(".npy")
        case[name] = {"file": array_file.name}
        if dtype_of(fields[name]) in FLOAT_TYPES:
            case["call"] = {"dtype": dtype_of(fields[name]), **(fields.get("call") or {})}
        np.save(array_file, np.ascontiguousarray(as_array(fields[name])), allow_pickle=False)
    lines = [
        f'  "{key}": {json.dumps(as_plain(value), ensure_ascii=False)}'
        for key, value in case.items()
        if value is not None
    ]
    # The case is written last, by a rename, so that a process that dies leaves no broken one.
    partial = file.with_name(f".{file.name}.partial")
    partial.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8", errors="replace")
    partial.replace(file)
