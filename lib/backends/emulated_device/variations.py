"""Where CUDA leaves something open, the emulator makes one choice. To learn whether the outputs
depend on it, the call is made again with another. lib/backends/gpu/variations.cpp does the same for
a plain CUDA file.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterable

import torch
from ctc_conform_worker.contract import Reply

from ..torch.tensors import host_tensor
from .watched_call import WatchedCall

# Another order of atomic sums changes the rounding, and that is no fault.
_ROUNDING_OF_ANOTHER_ORDER = 1e-3


def try_variations(call: WatchedCall) -> None:
    """Marks the races if the order of threads changes an output, and adds each undefined value that
    reaches one. With neither, it makes no call.
    """
    races = [fault for fault in call.faults.values() if fault.depends_on_order]
    if races and _outputs_depend_on(call, reverses_threads=True):
        for race in races:
            race.message += "; the outputs change when the threads run in another order"
            call.spoiling_values.add(race.site)
    sites = list(call.undefined_values)
    if sites and _outputs_depend_on(call, sites=sites):
        alone = [site for site in sites if _outputs_depend_on(call, sites=[site])]
        # Each may hide the others, as in two maxima of which one is taken.
        for site in alone or sites[:1]:
            call.faults[site] = call.undefined_values[site]
            call.spoiling_values.add(site)


def _outputs_depend_on(
    call: WatchedCall, reverses_threads: bool = False, sites: Iterable[str] = ()
) -> bool:
    # A backend whose outputs change from one call to the next proves nothing.
    return not _gives_the_same(call, reverses_threads, sites) and _gives_the_same(call, False, ())


def _gives_the_same(call: WatchedCall, reverses_threads: bool, sites: Iterable[str]) -> bool:
    outputs = [host_tensor(call.invocation, name) for name in ("loss", "gradient")]
    first = [output.clone() for output in outputs]
    again = WatchedCall(call.backend, call.device, call.invocation, Reply())
    call.device.vary(reverses_threads, sites)
    is_same = False
    with contextlib.suppress(Exception):
        again.run()
        tolerance = _ROUNDING_OF_ANOTHER_ORDER if reverses_threads else 0
        is_same = all(_are_close(own, other, tolerance) for own, other in zip(first, outputs))
    call.device.vary()
    for output, values in zip(outputs, first):
        output.copy_(values)
    # In reverse, a block may wait for one that has not run. That shows nothing.
    return is_same or (reverses_threads and again.reply.shortage is not None)


def _are_close(own: torch.Tensor, other: torch.Tensor, tolerance: float) -> bool:
    largest = float(own.nan_to_num(0, 0, 0).abs().max()) if own.numel() else 0
    return bool(torch.allclose(other, own, tolerance, tolerance * largest / 100, equal_nan=True))
