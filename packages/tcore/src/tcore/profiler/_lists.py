"""A list of events, or of their sums, that can be grouped, tabulated and exported."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

from tcore.profiler import _export
from tcore.profiler._events import FunctionEvent, FunctionEventAvg
from tcore.profiler._hints import hints
from tcore.profiler._recording import Options, Record
from tcore.profiler._table import Widths, printable, sort_key, table_lines, time_format


class EventList(list[Any]):
    """What `profile.events()` and `key_averages()` give."""

    def __init__(self, events: Iterable[Any] = (), *, record: Record | None = None) -> None:
        super().__init__(events)
        self._record = record or Record(Options())

    def __str__(self) -> str:
        return self.table()

    @property
    def self_cpu_time_total(self) -> float:
        """The time inside any of the events, in microseconds."""
        return float(sum(event.self_cpu_time_total for event in self))

    def key_averages(
        self,
        group_by_input_shapes: bool = False,
        group_by_stack_n: int = 0,
        group_by_overload_name: bool = False,
    ) -> EventList:
        """Sum the events by name, and also by shapes or by the innermost frames if asked to."""
        if group_by_overload_name:
            raise NotImplementedError("key_averages: group_by_overload_name=True")
        sums: dict[object, FunctionEventAvg] = {}
        for event in self:
            shapes = event.input_shapes if group_by_input_shapes else ""
            stack = event.stack[:group_by_stack_n]
            group = event.key, event.is_user_annotation, str(shapes), *stack
            if group not in sums:
                sums[group] = FunctionEventAvg(
                    key=event.key,
                    is_user_annotation=event.is_user_annotation,
                    input_shapes=shapes,
                    stack=stack,
                )
            sums[group].add(event)
        return EventList(sums.values(), record=self._record)

    def total_average(self) -> FunctionEventAvg:
        """The sum of all the events."""
        total = FunctionEventAvg(key="Total")
        for event in self:
            total.add(event)
        return total

    def table(
        self,
        sort_by: str | None = None,
        row_limit: int = 100,
        max_src_column_width: int | None = 75,
        max_name_column_width: int | None = 55,
        max_shapes_column_width: int | None = 80,
        header: str | None = None,
        top_level_events_only: bool = False,
        time_unit: str | None = None,
    ) -> str:
        """The events as text, the largest in `sort_by` first, and then hints.

        `sort_by` is a figure of the events, such as "self_cpu_time_total", "cpu_memory_usage" or
        "count". A negative `row_limit` shows every row.
        """
        as_time = time_format(time_unit)
        shown = sorted(self, key=sort_key(sort_by), reverse=True) if sort_by else list(self)
        if top_level_events_only:
            top = {event.name for event in self._record.events if not event.cpu_parent}
            shown = [
                event
                for event in shown
                if (not event.cpu_parent if isinstance(event, FunctionEvent) else event.key in top)
            ]
        widths = Widths(max_name_column_width, max_shapes_column_width, max_src_column_width)
        shown = shown[:row_limit] if row_limit >= 0 else shown
        lines = [] if header is None else [header]
        lines += table_lines(self, shown, self._record.options, widths, as_time)
        if self._record.duration:
            lines += ["", *map(printable, hints(self._record, as_time))]
        return "\n".join(lines) + "\n"

    def _calls(self, caller: str) -> list[FunctionEvent]:
        if not all(isinstance(event, FunctionEvent) for event in self):
            raise TypeError(f"{caller}: it needs the list of events(), not that of key_averages()")
        return self

    def export_chrome_trace(self, path: str | os.PathLike[str]) -> None:
        """Write the JSON that Perfetto and chrome://tracing show, compressed if it ends in .gz."""
        _export.write_trace(self._record, self._calls("export_chrome_trace"), path)

    def export_stacks(
        self, path: str | os.PathLike[str], metric: str = "self_cpu_time_total"
    ) -> None:
        """Write a line for each stack with its microseconds, which flame graphs are drawn from."""
        _export.write_stacks(self._record, self._calls("export_stacks"), path, metric)

    def supported_export_stacks_metrics(self) -> list[str]:
        """What `metric` may be."""
        return list(_export.STACK_METRICS)
