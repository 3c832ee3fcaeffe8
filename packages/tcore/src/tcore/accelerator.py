"""The machine's accelerator, whatever its kind. The only kind is CUDA, through tcuda.

>>> device = tcore.accelerator.current_accelerator(check_available=True) or "cpu"
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any, Self

import tcore
from tcore import _plugins

__all__ = [
    "current_accelerator",
    "current_device_index",
    "current_stream",
    "device_count",
    "device_index",
    "empty_cache",
    "empty_host_cache",
    "get_memory_info",
    "is_available",
    "max_memory_allocated",
    "max_memory_reserved",
    "memory_allocated",
    "memory_reserved",
    "memory_stats",
    "reset_accumulated_memory_stats",
    "reset_peak_memory_stats",
    "set_device_index",
    "set_stream",
    "synchronize",
]

_DeviceLike = tcore.device | str | int | None


class OutOfMemoryError(RuntimeError):
    """A GPU has no room for an allocation."""

    __module__ = "tcore"


def backend(caller: str) -> ModuleType:
    """The package that provides the accelerator. Raises, for `caller`, if it is not installed."""
    if (found := _plugins.find("tcuda")) is None:
        raise RuntimeError(f"{caller}: using a GPU needs the tcuda package, which is not installed")
    return found


def _is_gpu(device: _DeviceLike) -> bool:
    kind = ("cuda" if is_available() else "cpu") if device is None else tcore.device(device).type
    if kind not in ("cpu", "cuda"):
        raise RuntimeError(f"the device {device} has no streams or events")
    return kind == "cuda"


class _ByDevice(type):
    """Makes the base classes give tcuda's class of the same name for a GPU."""

    def __call__(cls, *args: Any, **options: Any) -> Any:
        device = args[0] if args else options.get("device")
        if cls not in (Stream, Event) or not _is_gpu(device):
            return super().__call__(*args, **options)
        if cls is Event:
            options.pop("device", None)
            args = args[1:]
        return getattr(backend(cls.__name__), cls.__name__)(*args, **options)


class Stream(metaclass=_ByDevice):
    """A queue of work on a device, by default the accelerator. The CPU's is always done.

    >>> tcore.Stream("cpu").query()
    True
    """

    __module__ = "tcore"
    device_index = -1

    def __init__(self, device: _DeviceLike = None, *, priority: int = 0) -> None:
        pass

    @property
    def device(self) -> tcore.device:
        return tcore.device("cpu")

    @property
    def stream_id(self) -> int:
        return 0

    def query(self) -> bool:
        """Whether all its work is done."""
        return True

    def synchronize(self) -> None:
        """Wait until all its work is done."""

    def is_capturing(self) -> bool:
        """Whether its work is being captured in a graph."""
        return False

    def wait_stream(self, stream: Stream) -> None:
        """Hold its later work back until what is now queued on `stream` is done."""
        stream.synchronize()

    def wait_event(self, event: Event) -> None:
        """Hold its later work back until the event's mark is reached."""
        event.wait(self)

    def record_event(self, event: Event | None = None) -> Event:
        """Mark the present end of its queue with an event, by default a new one."""
        event = Event(self.device) if event is None else event
        event.record(self)
        return event

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        return None

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Stream):
            return NotImplemented
        return (self.device_index, self.stream_id) == (other.device_index, other.stream_id)

    def __hash__(self) -> int:
        return hash((self.device_index, self.stream_id))


class Event(metaclass=_ByDevice):
    """A mark in a stream of a device, by default the accelerator. The CPU's cannot be recorded."""

    __module__ = "tcore"

    def __init__(
        self,
        device: _DeviceLike = None,
        *,
        enable_timing: bool = False,
        blocking: bool = False,
        interprocess: bool = False,
    ) -> None:
        pass

    @property
    def device(self) -> Any:
        return tcore.device("cpu")

    def record(self, stream: Stream | None = None) -> None:
        """Mark the present end of a stream, by default the current one."""
        raise RuntimeError("record: the CPU has no events; make one with Event('cuda')")

    def wait(self, stream: Stream | None = None) -> None:
        """Hold a stream's later work back until the mark is reached."""

    def query(self) -> bool:
        """Whether the mark has been reached."""
        return True

    def synchronize(self) -> None:
        """Wait until the mark is reached."""

    def elapsed_time(self, end_event: Event) -> float:
        """The milliseconds from this mark to another."""
        raise ValueError("elapsed_time: both events must be recorded first")


def device_count() -> int:
    """The number of usable accelerators."""
    found = _plugins.find("tcuda")
    return 0 if found is None else int(found.device_count())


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


def _forwarded(name: str, target: str = "") -> Callable[..., Any]:
    def call(*args: Any) -> Any:
        return getattr(backend(f"accelerator.{name}"), target or name)(*args)

    call.__name__ = call.__qualname__ = name
    call.__doc__ = f"`tcore.cuda.{target or name}`, for whichever accelerator there is."
    return call


current_device_index = _forwarded("current_device_index", "current_device")
set_device_index = _forwarded("set_device_index", "set_device")
current_stream = _forwarded("current_stream")
set_stream = _forwarded("set_stream")
synchronize = _forwarded("synchronize")
empty_cache = _forwarded("empty_cache")
get_memory_info = _forwarded("get_memory_info", "mem_get_info")
memory_stats = _forwarded("memory_stats")
memory_allocated = _forwarded("memory_allocated")
memory_reserved = _forwarded("memory_reserved")
max_memory_allocated = _forwarded("max_memory_allocated")
max_memory_reserved = _forwarded("max_memory_reserved")
reset_accumulated_memory_stats = _forwarded("reset_accumulated_memory_stats")
reset_peak_memory_stats = _forwarded("reset_peak_memory_stats")


def empty_host_cache() -> None:
    """Give the system back the pinned memory that no tensor uses."""
    backend("accelerator.empty_host_cache").memory.empty_host_cache()


@contextlib.contextmanager
def device_index(device: int | None, /) -> Iterator[None]:
    """A context that selects an accelerator. None selects none."""
    if device is None:
        yield
        return
    with backend("accelerator.device_index").device(device):
        yield
