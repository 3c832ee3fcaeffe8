"""Streams, which are queues of work on a GPU, and events, which mark places in them.

Compiled code holds ops back, so whatever orders work first puts those on their stream.
"""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Iterator
from typing import Any, Self

import tcore
from tcore import accelerator, fusion, spans
from tcuda import _C
from tcuda.devices import DeviceLike, current_device, index_of

__all__ = [
    "Event",
    "ExternalStream",
    "Stream",
    "StreamContext",
    "current_stream",
    "default_stream",
    "get_stream_from_external",
    "set_stream",
    "stream",
]

# Each stream has memory cached for it, so a program that makes one for every step must not get a
# new one for ever.
_POOL_SIZE = 32


@functools.cache
def _pool(index: int, priority: int) -> Iterator[int]:
    return itertools.cycle(map(_C.new_stream, [index] * _POOL_SIZE, [priority] * _POOL_SIZE))


class Stream(accelerator.Stream):
    """A queue of work on a GPU. A lower `priority` is served sooner, and 0 is the usual one.

    Work on different streams may run in any order, unless one waits for the other.
    """

    def __init__(self, device: DeviceLike = None, priority: int = 0) -> None:
        index = index_of(device)
        least, greatest = _C.priority_range(index)
        self._place(index, next(_pool(index, min(least, max(greatest, operator.index(priority))))))

    def _place(self, index: int, handle: int) -> None:
        self.device_index, self.cuda_stream = index, handle
        self._contexts: list[StreamContext] = []

    @classmethod
    def of(cls, index: int, handle: int) -> Self:
        """The stream that the driver knows by `handle`."""
        found = object.__new__(cls)
        found._place(index, handle)
        return found

    @staticmethod
    def priority_range() -> tuple[int, int]:
        """The least and the greatest priority of the current GPU."""
        return _C.priority_range(current_device())

    @property
    def device(self) -> tcore.device:
        return tcore.device("cuda", self.device_index)

    @property
    def stream_id(self) -> int:
        return self.cuda_stream

    @property
    def native_handle(self) -> int:
        return self.cuda_stream

    @property
    def priority(self) -> int:
        return _C.stream_priority(self.device_index, self.cuda_stream)

    def query(self) -> bool:
        """Whether all its work is done."""
        fusion.flush()
        return _C.query_stream(self.device_index, self.cuda_stream)

    def synchronize(self) -> None:
        """Wait until all its work is done."""
        fusion.flush()
        with spans.record_function("cudaStreamSynchronize"):
            _C.synchronize_stream(self.device_index, self.cuda_stream)

    def is_capturing(self) -> bool:
        """Whether its work is being captured in a graph."""
        return _C.is_capturing(self.device_index, self.cuda_stream)

    def wait_stream(self, stream: accelerator.Stream) -> None:
        """Hold its later work back until what is now queued on `stream` is done."""
        fusion.flush()
        _C.wait_for_stream(self.device_index, self.cuda_stream, *place_of(stream))

    def record_event(self, event: accelerator.Event | None = None) -> accelerator.Event:
        """Mark the present end of its queue with an event, by default a new one."""
        return super().record_event(Event() if event is None else event)

    def __enter__(self) -> Self:
        self._contexts.append(StreamContext(self))
        self._contexts[-1].__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        self._contexts.pop().__exit__()

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.cuda_stream

    def __repr__(self) -> str:
        return f"<tcuda.Stream device={self.device} cuda_stream={self.cuda_stream:#x}>"


class ExternalStream(Stream):
    """Another library's stream, by its address. That library must keep it alive."""

    def __init__(self, stream_ptr: int, device: DeviceLike = None) -> None:
        if not 0 <= (handle := operator.index(stream_ptr)) < 2**64:
            raise ValueError(f"ExternalStream: {handle} is no address of a stream")
        self._place(index_of(device), 0 if handle == 1 else handle)  # 1 also names the default one


def place_of(stream: object) -> tuple[int, int]:
    """The index of a stream's GPU, and its handle."""
    if not isinstance(stream, Stream):
        raise TypeError(f"expected a CUDA stream, not {stream!r}")
    return stream.device_index, stream.cuda_stream


class Event(accelerator.Event):
    """A mark in a stream, which the host or other streams can wait for.

    `enable_timing` allows `elapsed_time`. With `blocking`, `synchronize` sleeps and does not spin.
    """

    def __init__(
        self,
        enable_timing: bool = False,
        blocking: bool = False,
        interprocess: bool = False,
        external: bool = False,
    ) -> None:
        if interprocess or external:
            name = "interprocess" if interprocess else "external"
            raise NotImplementedError(f"Event: {name}=True")
        self._timed, self._blocking = bool(enable_timing), bool(blocking)
        self._native: _C.Event | None = None  # made on the GPU of its first record
        self._index = -1

    @property
    def device(self) -> Any:
        return None if self._native is None else tcore.device("cuda", self._index)

    @property
    def cuda_event(self) -> int:
        return 0 if self._native is None else self._native.handle()

    def record(self, stream: accelerator.Stream | None = None) -> None:
        """Mark the present end of a stream, by default the current one."""
        index, handle = place_of(current_stream() if stream is None else stream)
        if self._native is None:
            self._native, self._index = _C.Event(index, self._timed, self._blocking), index
        if index != self._index:
            raise RuntimeError(f"record: the event is on {self.device}, not on cuda:{index}")
        fusion.flush()
        self._native.record(handle)

    def wait(self, stream: accelerator.Stream | None = None) -> None:
        """Hold a stream's later work back until the mark is reached."""
        place = place_of(current_stream() if stream is None else stream)
        if self._native is not None:
            fusion.flush()
            self._native.hold_back(*place)

    def query(self) -> bool:
        """Whether the mark has been reached."""
        return self._native is None or self._native.query()

    def synchronize(self) -> None:
        """Wait until the mark is reached."""
        if self._native is not None:
            with spans.record_function("cudaEventSynchronize"):
                self._native.synchronize()

    def elapsed_time(self, end_event: accelerator.Event) -> float:
        """The milliseconds from this mark to another, both of which have been reached."""
        if not (isinstance(end_event, Event) and self._timed and end_event._timed):
            raise ValueError("elapsed_time: both events must be made with enable_timing=True")
        if self._native is None or end_event._native is None:
            raise ValueError("elapsed_time: both events must be recorded first")
        return self._native.milliseconds_to(end_event._native)

    def __repr__(self) -> str:
        return f"<tcuda.Event {hex(self.cuda_event) if self.cuda_event else 'uninitialized'}>"


def current_stream(device: DeviceLike = None) -> Stream:
    """The stream that this thread's work on a GPU goes to."""
    index = index_of(device)
    return Stream.of(index, _C.current_stream(index))


def default_stream(device: DeviceLike = None) -> Stream:
    """The stream that each thread starts with."""
    return Stream.of(index_of(device), 0)


def get_stream_from_external(data_ptr: int, device: DeviceLike = None) -> Stream:
    """Another library's stream: see `ExternalStream`."""
    return ExternalStream(data_ptr, device)


def set_stream(stream: Stream | None) -> None:
    """Select a stream and its GPU for this thread. None changes nothing."""
    if stream is not None:
        fusion.flush()
        _C.select_stream(*place_of(stream))
        _C.select_device(stream.device_index)


class StreamContext:
    """A context that selects a stream and its GPU. None selects neither."""

    def __init__(self, stream: Stream | None) -> None:
        self.stream = stream
        self._before: list[tuple[int, int, int]] = []

    def __enter__(self) -> None:
        if self.stream is not None:
            index, _ = place_of(self.stream)
            self._before.append((current_device(), index, _C.current_stream(index)))
            set_stream(self.stream)

    def __exit__(self, *exception: object) -> None:
        if self.stream is not None:
            device, *place = self._before.pop()
            try:
                fusion.flush()
            finally:
                _C.select_stream(*place)
                _C.restore_device(device)


def stream(stream: Stream | None) -> StreamContext:
    """Return a context that selects `stream`."""
    return StreamContext(stream)
