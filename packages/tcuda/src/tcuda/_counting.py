"""Counting GPUs without starting the driver, which a child forked afterwards could not use."""

from __future__ import annotations

import ctypes
import functools
import os

NVML = "libnvidia-ml.so.1"  # the management library, which comes with the driver
_NOT_SUPPORTED = 3


@functools.cache
def _whole_gpus() -> int | None:
    """None if a GPU is partitioned or out of reach: only the driver knows what it then offers."""
    try:
        nvml = ctypes.CDLL(NVML)
    except OSError:
        return None
    if nvml.nvmlInit_v2():
        return None
    count, handle = ctypes.c_uint(), ctypes.c_void_p()
    partitioned, pending = ctypes.c_uint(), ctypes.c_uint()
    try:
        if nvml.nvmlDeviceGetCount_v2(ctypes.byref(count)):
            return None
        for index in range(count.value):
            if nvml.nvmlDeviceGetHandleByIndex_v2(index, ctypes.byref(handle)):
                return None
            modes = ctypes.byref(partitioned), ctypes.byref(pending)
            if nvml.nvmlDeviceGetMigMode(handle, *modes) not in (0, _NOT_SUPPORTED):
                return None
            if partitioned.value:
                return None
        return count.value
    finally:
        nvml.nvmlShutdown()


def visible_among(count: int, listed: str | None) -> int | None:
    """How many GPUs a value of CUDA_VISIBLE_DEVICES leaves, or None unless it is plain indices."""
    if listed is None:
        return count
    seen: set[int] = set()
    for item in listed.split(",") if listed else []:
        if not (item.isascii() and item.removeprefix("-").isdigit()) or int(item) in seen:
            return None
        if not 0 <= int(item) < count:
            break  # the driver ignores the rest
        seen.add(int(item))
    return len(seen)


def visible_gpus() -> int | None:
    """The number that the driver would give, or None if that cannot be told."""
    count = _whole_gpus()
    return None if count is None else visible_among(count, os.environ.get("CUDA_VISIBLE_DEVICES"))
