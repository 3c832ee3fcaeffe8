"""The machine's accelerator, whatever its kind. The only kind is CUDA, through tcuda.

>>> device = tcore.accelerator.current_accelerator(check_available=True) or "cpu"
"""

from __future__ import annotations

from types import ModuleType
from typing import Any

import tcore
from tcore import _plugins

__all__ = [
    "current_accelerator",
    "current_device_index",
    "current_stream",
    "device_count",
    "empty_cache",
    "is_available",
    "max_memory_allocated",
    "memory_allocated",
    "set_device_index",
    "set_stream",
    "synchronize",
]


def _backend(caller: str) -> ModuleType:
    if (backend := _plugins.find("tcuda")) is None:
        raise RuntimeError(
            f"accelerator.{caller}: using a GPU needs the tcuda package, which is not installed"
        )
    return backend


def device_count() -> int:
    """The number of usable accelerators."""
    backend = _plugins.find("tcuda")
    return 0 if backend is None else int(backend.device_count())


def is_available() -> bool:
    """Whether an accelerator can be used."""
    return device_count() > 0


def current_accelerator(check_available: bool = False) -> tcore.device | None:
    """The kind of device that the installed packages support, or None.

    With `check_available`, it is also None if the machine has no such device.
    """
    if _plugins.find("tcuda") is None or (check_available and not is_available()):
        return None
    return tcore.device("cuda")


def current_device_index() -> int:
    """The index of the selected accelerator."""
    return int(_backend("current_device_index").current_device())


def set_device_index(device: tcore.device | str | int, /) -> None:
    """Select an accelerator."""
    _backend("set_device_index").set_device(device)


def current_stream(device: tcore.device | str | int | None = None, /) -> Any:
    """The selected stream of an accelerator."""
    return _backend("current_stream").current_stream(device)


def set_stream(stream: Any) -> None:
    """Select a stream, and its accelerator."""
    _backend("set_stream").set_stream(stream)


def synchronize(device: tcore.device | str | int | None = None, /) -> None:
    """Wait until an accelerator has finished its work."""
    _backend("synchronize").synchronize(device)


def empty_cache() -> None:
    """Give the allocator's unused memory back to the accelerator."""
    _backend("empty_cache").empty_cache()


def memory_allocated(device_index: tcore.device | str | int | None = None, /) -> int:
    """The bytes that tensors occupy on an accelerator."""
    return int(_backend("memory_allocated").memory_allocated(device_index))


def max_memory_allocated(device_index: tcore.device | str | int | None = None, /) -> int:
    """The most bytes that tensors have occupied on an accelerator."""
    return int(_backend("max_memory_allocated").max_memory_allocated(device_index))
