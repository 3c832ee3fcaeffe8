"""Which GPUs there are, and which one `"cuda"` means."""

from __future__ import annotations

import os

import tcore
from tcuda import _C

__all__ = [
    "current_device",
    "device_count",
    "get_device_name",
    "init",
    "is_available",
    "synchronize",
]

DeviceLike = tcore.device | str | int | None


def device_count() -> int:
    """The number of GPUs, which is zero without a driver."""
    try:
        return _C.device_count()
    except RuntimeError:
        return 0


def is_available() -> bool:
    """Whether there is a GPU to use. `init` says why not."""
    return device_count() > 0


def init() -> None:
    """Start the driver, as the first use of a GPU does, or raise with what is missing."""
    if not _C.is_started() and os.environ.get("TCUDA_NO_CACHING") == "1":
        _C.set_caching(False)
    if _C.device_count() == 0:
        raise RuntimeError("the NVIDIA driver found no GPU")


def current_device() -> int:
    """The index of the GPU that `"cuda"` means in this thread."""
    init()
    return _C.selected_device()


def index_of(device: DeviceLike) -> int:
    named = tcore.device("cuda" if device is None else device)
    if named.type != "cuda":
        raise ValueError(f"expected a cuda device, not {named}")
    return current_device() if named.index is None else named.index


def synchronize(device: DeviceLike = None) -> None:
    """Wait for all the work that is queued on a GPU."""
    _C.synchronize_device(index_of(device))


def get_device_name(device: DeviceLike = None) -> str:
    """The product name of a GPU."""
    return _C.device_name(index_of(device))
