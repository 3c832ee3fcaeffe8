"""One call of an op or one labelled span, and the sum of several. Times are in microseconds."""

from __future__ import annotations

import enum
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, Self


class DeviceType(enum.Enum):
    """The kind of device that an event is on. A GPU's kernels belong to the CPU's events."""

    CPU = 0
    CUDA = 1


class Interval(NamedTuple):
    """A stretch of time, counted from when the profiler started."""

    start: float
    end: float

    def elapsed_us(self) -> float:
        return self.end - self.start


class Kernel(NamedTuple):
    """The work that an op put on a GPU."""

    name: str
    device: int
    duration: float
    start: float


@dataclass(eq=False, repr=False, kw_only=True)
class Costs:
    """What adds up over calls. A `self_` figure leaves out what the call's children took.

    Memory is the bytes taken less the bytes freed.
    """

    count: int = 0
    cpu_time_total: float = 0
    self_cpu_time_total: float = 0
    device_time_total: float = 0
    self_device_time_total: float = 0
    cpu_memory_usage: int = 0
    self_cpu_memory_usage: int = 0
    device_memory_usage: int = 0
    self_device_memory_usage: int = 0
    flops: int = 0

    device_type = DeviceType.CPU

    @property
    def cpu_time(self) -> float:
        return self.cpu_time_total / max(self.count, 1)

    @property
    def device_time(self) -> float:
        return self.device_time_total / max(self.count, 1)

    # The older names
    @property
    def cuda_time(self) -> float:
        return self.device_time

    @property
    def cuda_time_total(self) -> float:
        return self.device_time_total

    @property
    def self_cuda_time_total(self) -> float:
        return self.self_device_time_total


SUMMED = [cost.name for cost in fields(Costs)]


@dataclass(eq=False, repr=False, kw_only=True)
class FunctionEvent(Costs):
    """One call. An op's name starts with `aten::`; `waits` says that it waited for a GPU."""

    id: int
    name: str
    trace_name: str
    time_range: Interval
    thread: int
    is_user_annotation: bool
    waits: bool = False
    input_shapes: list[Any] = field(default_factory=list)
    stack: list[str] = field(default_factory=list)
    kernels: list[Kernel] = field(default_factory=list)
    cpu_parent: FunctionEvent | None = None
    cpu_children: list[FunctionEvent] = field(default_factory=list)

    @property
    def key(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"<FunctionEvent id={self.id} name={self.name} cpu_time={self.cpu_time:.3f}us>"


@dataclass(eq=False, repr=False, kw_only=True)
class FunctionEventAvg(Costs):
    """The calls that share a name and, if they were grouped so, their shapes or their stack."""

    key: str = ""
    is_user_annotation: bool = False
    input_shapes: list[Any] | str = ""
    stack: list[str] = field(default_factory=list)

    def add(self, other: Costs) -> Self:
        """Count an event, or another sum, in this one."""
        for name in SUMMED:
            setattr(self, name, getattr(self, name) + getattr(other, name))
        return self

    def __repr__(self) -> str:
        return (
            f"<FunctionEventAvg key={self.key} count={self.count}"
            f" self_cpu_time={self.self_cpu_time_total:.3f}us>"
        )
