"""Laying out events, or their sums, as a table of text."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from tcore.profiler._events import SUMMED
from tcore.profiler._recording import Options

_MICROSECONDS = {"s": 1e6, "ms": 1e3, "us": 1.0}
_SORT_KEYS = [*SUMMED, "cpu_time", "device_time"]

Column = tuple[str, Callable[[Any], str]]


class Widths(NamedTuple):
    """The most characters in a cell of each column of text, or None for any number."""

    name: int | None
    shapes: int | None
    source: int | None


def time_format(unit: str | None) -> Callable[[float], str]:
    """What writes microseconds in a unit, or with None in the unit that suits each."""
    if unit is not None and unit not in _MICROSECONDS:
        raise ValueError(f"table: time_unit is one of {list(_MICROSECONDS)}, not {unit!r}")

    def as_time(time: float) -> str:
        chosen = unit or next((u for u, size in _MICROSECONDS.items() if time >= size), "us")
        return f"{time / _MICROSECONDS[chosen]:.3f}{chosen}"

    return as_time


def _as_bytes(count: int) -> str:
    for unit, size in (("GB", 1 << 30), ("MB", 1 << 20), ("KB", 1 << 10)):
        if abs(count) >= size:
            return f"{count / size:.2f} {unit}"
    return f"{count} B"


def printable(text: str) -> str:
    """A label with its line breaks and control characters spelled out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _cut(text: str, most: int | None, keep_end: bool = False) -> str:
    text = printable(text)
    if most is None or len(text) <= max(most, 4):
        return text
    kept = max(most, 4) - 3
    return "..." + text[-kept:] if keep_end else text[:kept] + "..."


def sort_key(sort_by: str) -> Callable[[Any], float]:
    name = sort_by.replace("cuda", "device")
    if name not in _SORT_KEYS:
        raise AttributeError(f"table: cannot sort by {sort_by!r}; choose from {_SORT_KEYS}")
    return lambda event: getattr(event, name)


def _columns(
    events: Sequence[Any], options: Options, widths: Widths, as_time: Callable[[float], str]
) -> list[Column]:
    cpu = sum(event.self_cpu_time_total for event in events) or 1
    gpu = sum(event.self_device_time_total for event in events)
    columns: list[Column] = [
        ("Name", lambda e: _cut(e.key, widths.name)),
        ("Self CPU %", lambda e: f"{e.self_cpu_time_total / cpu:.2%}"),
        ("Self CPU", lambda e: as_time(e.self_cpu_time_total)),
        ("CPU total %", lambda e: f"{e.cpu_time_total / cpu:.2%}"),
        ("CPU total", lambda e: as_time(e.cpu_time_total)),
        ("CPU time avg", lambda e: as_time(e.cpu_time)),
    ]
    if gpu:
        columns += [
            ("Self CUDA", lambda e: as_time(e.self_device_time_total)),
            ("Self CUDA %", lambda e: f"{e.self_device_time_total / gpu:.2%}"),
            ("CUDA total", lambda e: as_time(e.device_time_total)),
            ("CUDA time avg", lambda e: as_time(e.device_time)),
        ]
    if options.memory:
        columns += [
            ("CPU Mem", lambda e: _as_bytes(e.cpu_memory_usage)),
            ("Self CPU Mem", lambda e: _as_bytes(e.self_cpu_memory_usage)),
        ]
    if any(event.self_device_memory_usage for event in events):
        columns += [
            ("CUDA Mem", lambda e: _as_bytes(e.device_memory_usage)),
            ("Self CUDA Mem", lambda e: _as_bytes(e.self_device_memory_usage)),
        ]
    columns.append(("# of Calls", lambda e: str(e.count)))
    if options.flops:
        columns.append(("Total MFLOPs", lambda e: f"{e.flops / 1e6:.3f}" if e.flops else "--"))
    if any(event.input_shapes for event in events):
        columns.append(("Input Shapes", lambda e: _cut(str(e.input_shapes), widths.shapes)))
    return columns


def table_lines(
    events: Sequence[Any],
    shown: Sequence[Any],
    options: Options,
    widths: Widths,
    as_time: Callable[[float], str],
) -> list[str]:
    """A row for each of `shown`, with its share of all `events`, and then the totals."""
    columns = _columns(events, options, widths, as_time)
    rows = [[title for title, _ in columns]]
    with_source = any(event.stack for event in shown)
    if with_source:
        rows[0].append("Source Location")
    for event in shown:
        rows.append([cell(event) for _, cell in columns])
        for depth, frame in enumerate(event.stack or [""] if with_source else []):
            if depth:
                rows.append([""] * len(columns))
            rows[-1].append(_cut(frame, widths.source, keep_end=True))
    sizes = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    is_text = [title in ("Name", "Input Shapes", "Source Location") for title in rows[0]]
    title, *body = (
        "  ".join(
            cell.ljust(size) if left else cell.rjust(size)
            for cell, size, left in zip(row, sizes, is_text, strict=True)
        ).rstrip()
        for row in rows
    )
    rule = "  ".join("-" * size for size in sizes)
    lines = [rule, title, rule, *body, rule]
    lines.append(f"Self CPU time total: {as_time(sum(e.self_cpu_time_total for e in events))}")
    if gpu := sum(event.self_device_time_total for event in events):
        lines.append(f"Self CUDA time total: {as_time(gpu)}")
    return lines
