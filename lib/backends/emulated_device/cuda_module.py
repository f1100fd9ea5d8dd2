"""Makes torch.cuda tell of the emulated device, in a CPU build of PyTorch or in a CUDA build."""

from __future__ import annotations

import types
from typing import Any, Callable, NoReturn

import torch

_DEVICE = torch.device("cuda", 0)
# The functions of torch._C that call the driver. A CPU build has none.
_DRIVER_PREFIX = "_cuda_"


class Stream(torch.Stream):  # type: ignore[misc]
    def __new__(cls, device: object = None, priority: int = 0, **ids: int) -> Stream:
        made: Stream = super().__new__(cls, **(ids or {"device": _DEVICE, "priority": priority}))
        return made

    @property
    def cuda_stream(self) -> int:
        return int(self.stream_id)

    def record_event(self, event: Event | None = None) -> Event:
        event = event or Event()
        event.record(self)
        return event

    def wait_event(self, event: Event) -> None:
        event.wait(self)

    def wait_stream(self, stream: Stream) -> None:
        self.wait_event(stream.record_event())


class Event(torch.Event):  # type: ignore[misc]
    def __new__(cls, enable_timing: bool = False, *_others: bool, **_options: bool) -> Event:
        made: Event = super().__new__(cls, _DEVICE, enable_timing=enable_timing)
        return made


class Properties(types.SimpleNamespace):
    def __getattr__(self, name: str) -> NoReturn:
        raise MissingPropertyError(f"the emulated device has no property {name}")


class MissingPropertyError(AttributeError):
    """Code may catch it, or give getattr a default."""


def _stream(stream_id: int) -> Stream:
    device_type = torch.accelerator.current_stream().device_type
    return Stream(stream_id=stream_id, device_index=0, device_type=device_type)


def _set_device(device: torch.device | str | int) -> int:
    """Returns the earlier device."""
    if (device if isinstance(device, int) else torch.device(device).index or 0) > 0:
        raise RuntimeError("CUDA error: invalid device ordinal")
    return 0


def _always(value: object) -> Callable[..., Any]:
    return lambda *_arguments, **_options: value


def replace(properties: dict[str, Any], decline: Callable[[str], NoReturn]) -> None:
    def declined(what: str) -> Callable[..., NoReturn]:
        return lambda *_arguments, **_options: decline(what)

    # From here on a CUDA build looks like a CPU build, so nothing can reach a real driver.
    for name in [name for name in vars(torch._C) if name.startswith(_DRIVER_PREFIX)]:
        delattr(torch._C, name)
    torch._C._has_cudnn = False
    torch.version.cuda = properties["cuda_version"]

    replacements = {
        **dict.fromkeys(("is_available", "is_initialized", "is_bf16_supported"), _always(True)),
        **dict.fromkeys(("init", "_lazy_init", "empty_cache"), _always(None)),
        **dict.fromkeys(("set_device", "_exchange_device", "_maybe_exchange_device"), _set_device),
        # Random numbers come from the CPU's generator.
        **dict.fromkeys(("manual_seed", "manual_seed_all", "set_rng_state"), _always(None)),
        "get_rng_state": _always(torch.zeros(0, dtype=torch.uint8)),
        "device_count": _always(1),
        "current_device": _always(0),
        "get_device_properties": _always(Properties(**properties)),
        "mem_get_info": _always((properties["total_memory"],) * 2),
        "is_current_stream_capturing": _always(False),
        "synchronize": lambda device=None: torch.accelerator.synchronize(),
        "Stream": Stream,
        "Event": Event,
        "default_stream": lambda device=None: _stream(0),
        "current_stream": lambda device=None: _stream(torch.accelerator.current_stream().stream_id),
        "set_stream": torch.accelerator.set_stream,
        **dict.fromkeys(
            ("CUDAGraph", "graph", "graph_pool_handle", "make_graphed_callables"),
            declined("graph capture"),
        ),
    }
    vars(torch.cuda).update(replacements)
    for name in ("range_push", "range_pop", "mark"):
        setattr(torch.cuda.nvtx, name, _always(0))


def needs_a_driver(error: BaseException) -> bool:
    """Whether the code failed only because it went past the emulator, to look for a real GPU."""
    phrases = (
        f"'torch._C' has no attribute '{_DRIVER_PREFIX}",
        f"cannot import name '{_DRIVER_PREFIX}",
        "Tried to instantiate dummy base class",
        "not compiled with CUDA",
        "Storage device not recognized: cuda",
        "Found no NVIDIA driver",
        "No CUDA GPUs are available",
        "no CUDA-capable device",
        "driver version is insufficient",
        "libcuda.so",
        "0 active drivers",  # Triton's.
    )
    return isinstance(error, MissingPropertyError) or any(
        phrase in str(error) for phrase in phrases
    )
