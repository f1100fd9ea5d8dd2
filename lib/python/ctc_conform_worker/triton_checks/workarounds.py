"""Mends what would stop ordinary kernels in the interpreter.

A bug report's script needs the same, so keep lib/backends/python/triton.py.mustache in step.
"""

# ruff: noqa: ANN401

from __future__ import annotations

import types
from typing import Any

from . import is_interpreting
from .interpreter_errors import CannotInterpretError


def install(interpreter: types.ModuleType) -> None:
    from triton.runtime.autotuner import Autotuner

    binary_op, bench = interpreter.InterpreterBuilder.binary_op, Autotuner._bench

    def typed_binary_op(builder: Any, left: Any, right: Any, operation: Any) -> Any:
        # It holds bfloat16 as 16-bit integers, and would compute with those.
        if left.dtype.scalar.name == "bf16":
            raise CannotInterpretError("it has no arithmetic in bfloat16")
        result = binary_op(builder, left, right, operation)
        # It gives a comparison the type of its operands. Spread over a block, that is no mask.
        if result.data.dtype == bool:
            result.dtype = interpreter.tl.int1
        return result

    def bench_on_a_gpu(*arguments: Any, **options: Any) -> Any:
        """Timing needs a GPU. With equal times, the autotuner takes its first configuration."""
        return [0.0] * 3 if is_interpreting() else bench(*arguments, **options)

    interpreter.InterpreterBuilder.binary_op = typed_binary_op
    Autotuner._bench = bench_on_a_gpu
