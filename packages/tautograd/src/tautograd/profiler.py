"""The older interface to `tcore.profiler`."""

from __future__ import annotations

import os
from typing import Any, Self

import tcore
from tcore.profiler import EventList, FunctionEvent, FunctionEventAvg, record_function

__all__ = ["EventList", "FunctionEvent", "profile", "record_function"]


class profile:
    """Record the ops of a block. It takes the options of `tcore.profiler.profile` too.

    The CPU's time is always recorded, by one recorder, whatever `use_cpu` and `use_kineto` say.

    >>> with tautograd.profiler.profile() as profile:
    ...     y = tcore.ones(2).exp()
    >>> profile.function_events[-1].name
    'aten::exp'
    """

    def __init__(
        self,
        enabled: bool = True,
        *,
        use_cuda: bool = False,
        use_device: str | None = None,
        use_kineto: bool = False,
        use_cpu: bool = True,
        **options: Any,
    ) -> None:
        if use_device not in (None, "cuda"):
            raise NotImplementedError(f"profile: use_device={use_device!r}")
        self.enabled = enabled
        self._profile = tcore.profiler.profile(use_cuda=use_cuda or bool(use_device), **options)

    def __enter__(self) -> Self | None:
        if not self.enabled:
            return None
        self._profile.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if self.enabled:
            self._profile.stop()

    def __str__(self) -> str:
        try:
            return self.table()
        except RuntimeError:
            return "<unfinished tautograd.profiler.profile>"

    @property
    def function_events(self) -> EventList:
        """Every call, in the order in which they began."""
        try:
            return self._profile.events()
        except AssertionError as error:
            raise RuntimeError(str(error)) from None

    @property
    def self_cpu_time_total(self) -> float:
        """The time inside any event, in microseconds."""
        return self.function_events.self_cpu_time_total

    def table(self, *args: Any, **kwargs: Any) -> str:
        """Every call as a row: see `EventList.table`."""
        return self.function_events.table(*args, **kwargs)

    def key_averages(
        self,
        group_by_input_shape: bool = False,
        group_by_stack_n: int = 0,
        group_by_overload_name: bool = False,
    ) -> EventList:
        """Sum the events by name, and also by shapes or by the innermost frames if asked to."""
        return self.function_events.key_averages(
            group_by_input_shape, group_by_stack_n, group_by_overload_name
        )

    def total_average(self) -> FunctionEventAvg:
        """The sum of all the events."""
        return self.function_events.total_average()

    def export_chrome_trace(self, path: str | os.PathLike[str]) -> None:
        """Write the JSON that Perfetto and chrome://tracing show."""
        self.function_events.export_chrome_trace(path)

    def export_stacks(
        self, path: str | os.PathLike[str], metric: str = "self_cpu_time_total"
    ) -> None:
        """Write a line for each stack with its microseconds. It needs `with_stack`."""
        self.function_events.export_stacks(path, metric)
