"""Where a program's time and memory go, op by op."""

from tcore.profiler._events import DeviceType, FunctionEvent, FunctionEventAvg
from tcore.profiler._lists import EventList
from tcore.profiler._profile import (
    ProfilerActivity,
    profile,
    supported_activities,
    tensorboard_trace_handler,
)
from tcore.profiler._schedule import ProfilerAction, schedule
from tcore.spans import record_function

__all__ = [
    "DeviceType",
    "EventList",
    "FunctionEvent",
    "FunctionEventAvg",
    "ProfilerAction",
    "ProfilerActivity",
    "profile",
    "record_function",
    "schedule",
    "supported_activities",
    "tensorboard_trace_handler",
]
