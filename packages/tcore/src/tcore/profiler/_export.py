"""Writing a record as a Chrome trace, and as the folded stacks of a flame graph."""

from __future__ import annotations

import gzip
import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from tcore.profiler._events import FunctionEvent
from tcore.profiler._recording import Record
from tcore.profiler._table import printable

STACK_METRICS = ("self_cpu_time_total", "self_device_time_total", "self_cuda_time_total")


def _trace_events(record: Record, events: Iterable[FunctionEvent]) -> Iterator[dict[str, Any]]:
    process = os.getpid()
    for event in events:
        details: dict[str, Any] = {"External id": event.id}
        if event.input_shapes:
            details["Input Dims"] = event.input_shapes
        if event.stack:
            details["Call stack"] = ";".join(event.stack)
        if event.flops:
            details["FLOPs"] = event.flops
        common = {"ph": "X", "name": event.trace_name, "pid": process, "args": details}
        yield common | {
            "cat": "user_annotation" if event.is_user_annotation else "cpu_op",
            "tid": event.thread,
            "ts": event.time_range.start,
            "dur": event.cpu_time_total,
        }
        for kernel in event.kernels:
            place = {"tid": kernel.device, "ts": kernel.start, "dur": kernel.duration}
            yield common | {"cat": "kernel"} | place
    for gpu in sorted({kernel.device for event in record.events for kernel in event.kernels}):
        named = {"pid": process, "tid": gpu, "args": {"name": f"cuda:{gpu}"}}
        yield {"ph": "M", "name": "thread_name"} | named
    held: dict[int, int] = defaultdict(int)
    for time, size, gpu in record.memory:
        held[gpu] += size
        name = "memory on " + ("cpu" if gpu < 0 else f"cuda:{gpu}")
        yield {"ph": "C", "name": name, "pid": process, "ts": time, "args": {"bytes": held[gpu]}}


def write_trace(
    record: Record, events: Iterable[FunctionEvent], path: str | os.PathLike[str]
) -> None:
    trace = {"schemaVersion": 1, "displayTimeUnit": "ms"}
    trace["traceEvents"] = list(_trace_events(record, events))
    data = json.dumps(record.metadata | trace).encode()
    Path(path).write_bytes(gzip.compress(data) if Path(path).suffix == ".gz" else data)


def write_stacks(
    record: Record, events: Iterable[FunctionEvent], path: str | os.PathLike[str], metric: str
) -> None:
    if metric not in STACK_METRICS:
        raise ValueError(f"export_stacks: metric is one of {STACK_METRICS}, not {metric!r}")
    if not record.options.stacks:
        raise AssertionError("export_stacks: it needs a profile made with with_stack=True")
    totals: dict[str, float] = defaultdict(float)
    separators = str.maketrans(" ;", "__")
    for event in events:
        frames = [*reversed(event.stack), event.name]
        totals[";".join(printable(f).translate(separators) for f in frames)] += getattr(
            event, metric
        )
    lines = [f"{stack} {round(time)}\n" for stack, time in totals.items() if round(time)]
    Path(path).write_text("".join(lines), encoding="utf-8")
