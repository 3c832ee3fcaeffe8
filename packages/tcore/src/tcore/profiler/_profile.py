"""`profile`, which records a block or some steps of a loop."""

from __future__ import annotations

import enum
import json
import os
import platform
import time
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Self

import tcore
from tcore import spans
from tcore.profiler._lists import EventList
from tcore.profiler._recording import Options, Record, Recording
from tcore.profiler._schedule import ProfilerAction

_RECORDING = (ProfilerAction.RECORD, ProfilerAction.RECORD_AND_SAVE)


class ProfilerActivity(enum.Enum):
    """A kind of device whose time is recorded."""

    CPU = 0
    XPU = 1
    CUDA = 2
    HPU = 3
    MTIA = 4
    PrivateUse1 = 5


def supported_activities() -> set[ProfilerActivity]:
    """The CPU, and CUDA if there is a GPU.

    >>> tcore.profiler.ProfilerActivity.CPU in tcore.profiler.supported_activities()
    True
    """
    return {ProfilerActivity.CPU, *[ProfilerActivity.CUDA] * tcore.cuda.is_available()}


def _times_gpus(activities: Iterable[ProfilerActivity] | None) -> bool:
    if activities is None:
        return True  # which costs nothing until a kernel runs on one
    wanted = list(activities)
    if not wanted:
        raise AssertionError("profile: `activities` is empty, so there is nothing to record")
    for activity in wanted:
        if not isinstance(activity, ProfilerActivity):
            raise TypeError(f"profile: an activity is a ProfilerActivity, not {activity!r}")
        if activity is not ProfilerActivity.CPU and activity not in supported_activities():
            warnings.warn(f"profile: there is no {activity.name} device to record", stacklevel=3)
    return ProfilerActivity.CUDA in wanted


class profile:
    """Record the ops that this thread calls, backward included.

    With a `schedule`, call `step()` after each step. `on_trace_ready` gets the profiler at the end
    of each cycle, whose events replace the last one's unless `acc_events` is set.

    >>> with tcore.profiler.profile(record_shapes=True) as profile:
    ...     y = tcore.ones(2, 3).exp()
    >>> [(event.name, event.input_shapes) for event in profile.events()][-1]
    ('aten::exp', [[2, 3]])
    """

    def __init__(
        self,
        *,
        activities: Iterable[ProfilerActivity] | None = None,
        schedule: Callable[[int], ProfilerAction] | None = None,
        on_trace_ready: Callable[[profile], object] | None = None,
        record_shapes: bool = False,
        profile_memory: bool = False,
        with_stack: bool = False,
        with_flops: bool = False,
        with_modules: bool = False,
        experimental_config: object = None,
        execution_trace_observer: object = None,
        acc_events: bool = False,
        use_cuda: bool | None = None,
        custom_trace_id_callback: object = None,
        post_processing_timeout_s: float | None = None,
    ) -> None:
        unsupported = {
            "experimental_config": experimental_config,
            "execution_trace_observer": execution_trace_observer,
            "custom_trace_id_callback": custom_trace_id_callback,
            "post_processing_timeout_s": post_processing_timeout_s,
        }
        for name, value in unsupported.items():
            if value is not None:
                raise NotImplementedError(f"profile: `{name}` is not supported")
        for name, value in (("schedule", schedule), ("on_trace_ready", on_trace_ready)):
            if value is not None and not callable(value):
                raise TypeError(f"profile: `{name}` must be callable, but got {value!r}")
        device = _times_gpus(activities) if use_cuda is None else use_cuda
        # In PyTorch too, `with_modules` concerns only TorchScript.
        self._options = Options(
            *map(bool, (record_shapes, profile_memory, with_stack, with_flops, device))
        )
        self.schedule, self.on_trace_ready, self.acc_events = schedule, on_trace_ready, acc_events
        self.step_num = 0
        self.current_action = ProfilerAction.NONE
        self._origin = 0
        self._is_started = False
        self._metadata: dict[str, Any] = {}
        self._record: Record | None = None
        self._recording: Recording | None = None
        self._step_span = spans.record_function("")

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def start(self) -> None:
        """Begin, as entering the block does."""
        if self._is_started:
            raise RuntimeError("profile: it has already started")
        self._origin = self._origin or time.monotonic_ns()
        self._begin_step(self._action_of(self.step_num))
        self._is_started = True

    def stop(self) -> None:
        """End, as leaving the block does. A cycle that is under way ends too."""
        if not self._is_started:
            raise RuntimeError("profile: it has not started")
        self._step_span.__exit__()
        ended = self._end_cycle()
        self._is_started = False
        self._record = self._record or Record(self._options)
        if ended and self.on_trace_ready:
            self.on_trace_ready(self)

    def step(self) -> None:
        """Say that the next step begins."""
        if not self._is_started:
            raise RuntimeError("profile: step() comes between start() and stop()")
        self._step_span.__exit__()
        self.step_num += 1
        action = self._action_of(self.step_num)
        is_last = self.current_action is ProfilerAction.RECORD_AND_SAVE or action not in _RECORDING
        if is_last and self._end_cycle() and self.on_trace_ready:
            self.on_trace_ready(self)
        self._begin_step(action)

    def _action_of(self, step: int) -> ProfilerAction:
        action = self.schedule(step) if self.schedule else ProfilerAction.RECORD
        if not isinstance(action, ProfilerAction):
            raise TypeError(f"profile: a schedule must return a ProfilerAction, not {action!r}")
        return action

    def _begin_step(self, action: ProfilerAction) -> None:
        self.current_action = action
        if action in _RECORDING:
            self._recording = self._recording or Recording(self._options)
            if self.schedule:
                self._step_span = spans.record_function(f"ProfilerStep#{self.step_num}").__enter__()

    def _end_cycle(self) -> bool:
        if not self._recording:
            return False
        self._recording.check_thread()
        recording, self._recording = self._recording, None
        if not (self.acc_events and self._record):
            self._record = Record(self._options, metadata=self._metadata)
        recording.finish(self._record, self._origin)
        return True

    def events(self) -> EventList:
        """Every call of the last cycle, in the order in which they began."""
        if self._record is None:
            raise AssertionError("profile: there are no events until it stops or a cycle ends")
        return EventList(self._record.events, record=self._record)

    def key_averages(
        self,
        group_by_input_shape: bool = False,
        group_by_stack_n: int = 0,
        group_by_overload_name: bool = False,
    ) -> EventList:
        """Sum the events by name, and also by shapes or by the innermost frames if asked to."""
        return self.events().key_averages(
            group_by_input_shape, group_by_stack_n, group_by_overload_name
        )

    def export_chrome_trace(
        self, path: str | os.PathLike[str], use_python_export: bool = False
    ) -> None:
        """Write the JSON that Perfetto and chrome://tracing show. Python always writes it."""
        self.events().export_chrome_trace(path)

    def export_stacks(
        self, path: str | os.PathLike[str], metric: str = "self_cpu_time_total"
    ) -> None:
        """Write a line for each stack with its microseconds. It needs `with_stack`."""
        self.events().export_stacks(path, metric)

    def add_metadata(self, key: str, value: str) -> None:
        """Put a string at the top level of the traces."""
        self._metadata[key] = str(value)

    def add_metadata_json(self, key: str, value: str) -> None:
        """Put a value, given as JSON, at the top level of the traces."""
        self._metadata[key] = json.loads(value)

    preset_metadata_json = add_metadata_json

    def export_memory_timeline(self, path: str, device: str | None = None) -> None:
        """Not supported: the Chrome trace has the memory over time."""
        raise NotImplementedError("export_memory_timeline: the Chrome trace has memory over time")

    def toggle_collection_dynamic(self, enable: bool, activities: object) -> None:
        """Not supported: a schedule chooses what is recorded."""
        raise NotImplementedError("toggle_collection_dynamic: use a schedule")


def tensorboard_trace_handler(
    dir_name: str | os.PathLike[str],
    worker_name: str | None = None,
    use_gzip: bool = False,
    use_python_export: bool = False,
) -> Callable[[profile], None]:
    """An `on_trace_ready` that writes each cycle to `dir_name/WORKER.TIME.pt.trace.json`."""

    def write(profiler: profile) -> None:
        Path(dir_name).mkdir(parents=True, exist_ok=True)
        worker = worker_name or f"{platform.node()}_{os.getpid()}"
        name = f"{worker}.{time.time_ns()}.pt.trace.json{'.gz' * use_gzip}"
        profiler.export_chrome_trace(Path(dir_name, name))

    return write
