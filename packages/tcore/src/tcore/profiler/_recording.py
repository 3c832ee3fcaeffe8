"""Running the native recorder, and turning its record into a tree of events."""

from __future__ import annotations

import math
import os
import sys
import threading
import time
from dataclasses import dataclass, field
from types import CodeType, FrameType
from typing import Any, NamedTuple

import tcore
from tcore import _C, fusion
from tcore.profiler._events import FunctionEvent, Interval, Kernel


class Options(NamedTuple):
    """What is recorded besides the CPU's time."""

    shapes: bool = False
    memory: bool = False
    stacks: bool = False
    flops: bool = False
    device: bool = False


class MemoryChange(NamedTuple):
    time: float
    bytes: int
    gpu: int  # -1 for the CPU


@dataclass
class Record:
    """All that one or more cycles recorded. `duration` is how long they took, in microseconds."""

    options: Options
    duration: float = 0
    events: list[FunctionEvent] = field(default_factory=list)
    memory: list[MemoryChange] = field(default_factory=list)
    metadata: dict[str, Any] = field(default_factory=dict)


class _Stacks:
    """Numbers each distinct stack of Python frames."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[tuple[CodeType, int], ...], int] = {}

    def note(self) -> int:
        frames = []
        frame: FrameType | None = sys._getframe().f_back
        while frame:
            frames.append((frame.f_code, frame.f_lineno))
            frame = frame.f_back
        return self._numbers.setdefault(tuple(frames), len(self._numbers))

    def texts(self) -> list[list[str]]:
        return [
            [f"{code.co_filename}({line}): {code.co_name}" for code, line in frames]
            for frames in self._numbers
        ]


class _Marks:
    """Timed events on the GPUs' streams. Each GPU's first is tied to the CPU's clock."""

    def __init__(self) -> None:
        self._marks: list[Any] = []
        self._first: dict[int, tuple[Any, int]] = {}

    def note(self, gpu: int) -> int:
        stream = tcore.cuda.current_stream(gpu)
        if stream.is_capturing():  # nothing runs, so there is nothing to time
            return -1
        mark = stream.record_event(tcore.cuda.Event(enable_timing=True))
        if gpu not in self._first:
            mark.synchronize()
            self._first[gpu] = mark, time.monotonic_ns()
        self._marks.append(mark)
        return len(self._marks) - 1

    def measure(self, gpu: int, first: int, last: int) -> tuple[float, float]:
        """When a kernel began, in the clock's nanoseconds, and its length in microseconds."""
        origin, moment = self._first[gpu]
        before, after = self._marks[first], self._marks[last]
        after.synchronize()
        return moment + 1e6 * origin.elapsed_time(before), 1e3 * before.elapsed_time(after)


_running = threading.local()


def _stop_in_child() -> None:
    """A loader's worker would otherwise record for ever, and for nobody."""
    if native := vars(_running).pop("native", None):
        native.stop()


os.register_at_fork(after_in_child=_stop_in_child)


class Recording:
    """Records this thread from its creation until `finish`."""

    def __init__(self, options: Options) -> None:
        self._stacks, self._marks = _Stacks(), _Marks()
        self._native = _C.Recording(
            options.shapes or options.flops,
            options.memory,
            self._stacks.note if options.stacks else None,
            self._marks.note if options.device else None,
        )
        fusion.flush()
        self._start = time.monotonic_ns()
        self._native.start()
        _running.native = self._native

    def check_thread(self) -> None:
        if getattr(_running, "native", None) is not self._native:
            raise RuntimeError("profile: only the thread that started it can stop it")

    def finish(self, record: Record, origin: int) -> None:
        """Stop, and add to a record whose times count from the clock's reading `origin`."""
        try:
            fusion.flush()
        finally:
            self._native.stop()
            del _running.native
        record.duration += (time.monotonic_ns() - self._start) / 1e3
        rows, kernels, memory = self._native.read()
        stacks, thread = self._stacks.texts(), threading.get_native_id()
        events, results = [], {}
        for label, is_op, start, end, shapes, result, stack, on_cpu, on_gpu, waits in rows:
            name = f"aten::{label}" if is_op else label
            event = FunctionEvent(
                id=-1,
                name="ProfilerStep*" if name.startswith("ProfilerStep#") else name,
                trace_name=name,
                time_range=Interval((start - origin) / 1e3, (end - origin) / 1e3),
                thread=thread,
                is_user_annotation=not is_op,
                waits=waits,
                input_shapes=shapes,
                stack=stacks[stack] if stack >= 0 else [],
                count=1,
                cpu_time_total=(end - start) / 1e3,
                self_cpu_memory_usage=on_cpu,
                self_device_memory_usage=on_gpu,
            )
            events.append(event)
            if result:
                results[event] = result[0]
        for owner, first, last, gpu in kernels:
            if min(first, last) >= 0:
                start, length = self._marks.measure(gpu, first, last)
                kernel = Kernel(events[owner].name, gpu, length, (start - origin) / 1e3)
                events[owner].kernels.append(kernel)
        record.memory += [MemoryChange((t - origin) / 1e3, size, gpu) for t, _, size, gpu in memory]
        _nest(events)
        events = _without_echoes(events)
        _add_up(events)
        if record.options.flops:
            _count_flops(events, results)
        for event in events if not record.options.shapes else ():
            event.input_shapes = []
        for number, event in enumerate(events, len(record.events)):
            event.id = number
        record.events += events


def _nest(events: list[FunctionEvent]) -> None:
    """Give each event, of a list in order of their starts, the innermost one that covers it."""
    covering: list[FunctionEvent] = []
    for event in events:
        while covering and covering[-1].time_range.end < event.time_range.end:
            covering.pop()
        if covering:
            event.cpu_parent = covering[-1]
            covering[-1].cpu_children.append(event)
        covering.append(event)


def _without_echoes(events: list[FunctionEvent]) -> list[FunctionEvent]:
    """Make one call of an op that only calls another overload of itself."""
    kept = []
    for event in reversed(events):
        parent = event.cpu_parent
        is_echo = parent and not event.is_user_annotation and parent.name == event.name
        if not (parent and is_echo and len(parent.cpu_children) == 1):
            kept.append(event)
            continue
        parent.cpu_children = event.cpu_children
        for child in event.cpu_children:
            child.cpu_parent = parent
        parent.kernels += event.kernels
        parent.waits |= event.waits
        parent.self_cpu_memory_usage += event.self_cpu_memory_usage
        parent.self_device_memory_usage += event.self_device_memory_usage
    return kept[::-1]


def _add_up(events: list[FunctionEvent]) -> None:
    for event in reversed(events):  # children come after their parent
        event.self_cpu_time_total = event.cpu_time_total
        event.self_device_time_total = sum(kernel.duration for kernel in event.kernels)
        event.device_time_total = event.self_device_time_total
        event.cpu_memory_usage = event.self_cpu_memory_usage
        event.device_memory_usage = event.self_device_memory_usage
        for child in event.cpu_children:
            event.self_cpu_time_total = max(0, event.self_cpu_time_total - child.cpu_time_total)
            event.device_time_total += child.device_time_total
            event.cpu_memory_usage += child.cpu_memory_usage
            event.device_memory_usage += child.device_memory_usage


# For each product, the argument whose last size is summed over.
_PRODUCTS = {
    "mm": 0,
    "bmm": 0,
    "mv": 0,
    "dot": 0,
    "linear": 0,
    "addmm": 1,
    "baddbmm": 1,
    "addmv": 1,
}


def _flops_per_element(name: str, shapes: list[Any]) -> int:
    if name in _PRODUCTS:
        return 2 * math.prod(shapes[_PRODUCTS[name]][-1:])
    if name in ("conv1d", "conv2d", "conv3d"):
        return 2 * math.prod(shapes[1][1:])
    return int(name in ("add", "mul"))


def _count_flops(events: list[FunctionEvent], results: dict[FunctionEvent, Any]) -> None:
    """Count the arithmetic at the outermost op that has a formula, and not again inside it."""
    for event in reversed(events):  # a composite's result is that of its last call
        if event not in results and event.cpu_children and event.cpu_children[-1] in results:
            results[event] = results[event.cpu_children[-1]]
    counted = set()
    for event in events:
        if event.cpu_parent in counted:
            counted.add(event)
        elif event in results and not event.is_user_annotation:
            each = _flops_per_element(event.name.removeprefix("aten::"), event.input_shapes)
            event.flops = each * math.prod(results[event])
            if each:
                counted.add(event)
