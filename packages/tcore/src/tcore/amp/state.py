"""The autocast settings of the calling thread, one at a time. `tcore.autocast` sets them all."""

from __future__ import annotations

import warnings

from tcore import _C, _dtype
from tcore._device import device

__all__ = [
    "autocast_decrement_nesting",
    "autocast_increment_nesting",
    "clear_autocast_cache",
    "get_autocast_cpu_dtype",
    "get_autocast_dtype",
    "get_autocast_gpu_dtype",
    "is_autocast_cache_enabled",
    "is_autocast_cpu_enabled",
    "is_autocast_enabled",
    "set_autocast_cache_enabled",
    "set_autocast_cpu_dtype",
    "set_autocast_cpu_enabled",
    "set_autocast_dtype",
    "set_autocast_enabled",
    "set_autocast_gpu_dtype",
]

DEVICE_CODES = {"cpu": 0, "meta": 1, "cuda": 2}  # TcDeviceType


def is_autocast_available(device_type: str) -> bool:
    """Whether `autocast` takes this type of device.

    >>> tcore.amp.is_autocast_available("cuda"), tcore.amp.is_autocast_available("meta")
    (True, False)
    """
    if not isinstance(device_type, str):
        raise TypeError(f"autocast: device_type must be a string, got {device_type!r}")
    return device(device_type).type in ("cpu", "cuda")


def device_code(device_type: str) -> int:
    if device_type in ("cpu", "cuda"):
        return DEVICE_CODES[device_type]
    if not is_autocast_available(device_type):
        raise RuntimeError(f"autocast: device_type must be 'cpu' or 'cuda', got {device_type!r}")
    return DEVICE_CODES[device(device_type).type]


def is_autocast_enabled(device_type: str = "cuda") -> bool:
    """Whether autocast is on for a type of device.

    >>> with tcore.autocast("cpu"):
    ...     tcore.is_autocast_enabled("cpu"), tcore.is_autocast_enabled("cuda")
    (True, False)
    """
    return bool(_C.autocast_devices() >> device_code(device_type) & 1)


def set_autocast_enabled(device_type: str | bool = "cuda", enabled: bool | None = None) -> None:
    """Switch autocast for a type of device. A lone bool is for CUDA."""
    if not isinstance(device_type, str):
        enabled = device_type
        device_type = "cuda"
    if not isinstance(enabled, bool):
        raise TypeError(f"set_autocast_enabled: enabled must be a bool, got {enabled!r}")
    bit, devices = 1 << device_code(device_type), _C.autocast_devices()
    _C.exchange_autocast_devices(devices | bit if enabled else devices & ~bit)


def get_autocast_dtype(device_type: str) -> _dtype.dtype:
    """The lower precision of a type of device.

    >>> tcore.get_autocast_dtype("cpu"), tcore.get_autocast_dtype("cuda")
    (tcore.bfloat16, tcore.float16)
    """
    return _C.autocast_dtype(device_code(device_type))


def set_autocast_dtype(device_type: str, dtype: _dtype.dtype) -> None:
    """Choose the lower precision of a type of device."""
    _C.exchange_autocast_dtype(device_code(device_type), dtype)


def is_autocast_cache_enabled() -> bool:
    """Whether the cast of a weight is kept until the outermost `autocast` block ends."""
    return _C.autocast_caching()


def set_autocast_cache_enabled(enabled: bool) -> None:
    """Choose whether the casts of weights are kept."""
    _C.exchange_autocast_caching(enabled)


def clear_autocast_cache() -> None:
    """Free the kept casts of weights."""
    _C.clear_cast_cache()


def autocast_increment_nesting() -> int:
    """Count one more open `autocast` block, and return how many there are."""
    return _C.add_autocast_depth(1)


def autocast_decrement_nesting() -> int:
    """Count one open `autocast` block less, and return how many there are."""
    return _C.add_autocast_depth(-1)


def _deprecated_for(call: str) -> None:
    warnings.warn(f"this name is deprecated: use {call}", DeprecationWarning, stacklevel=3)


def is_autocast_cpu_enabled() -> bool:
    """The older spelling of `is_autocast_enabled("cpu")`."""
    _deprecated_for("is_autocast_enabled('cpu')")
    return is_autocast_enabled("cpu")


def set_autocast_cpu_enabled(enabled: bool) -> None:
    """The older spelling of `set_autocast_enabled("cpu", enabled)`."""
    _deprecated_for("set_autocast_enabled('cpu', enabled)")
    set_autocast_enabled("cpu", enabled)


def get_autocast_cpu_dtype() -> _dtype.dtype:
    """The older spelling of `get_autocast_dtype("cpu")`."""
    _deprecated_for("get_autocast_dtype('cpu')")
    return get_autocast_dtype("cpu")


def get_autocast_gpu_dtype() -> _dtype.dtype:
    """The older spelling of `get_autocast_dtype("cuda")`."""
    _deprecated_for("get_autocast_dtype('cuda')")
    return get_autocast_dtype("cuda")


def set_autocast_cpu_dtype(dtype: _dtype.dtype) -> None:
    """The older spelling of `set_autocast_dtype("cpu", dtype)`."""
    _deprecated_for("set_autocast_dtype('cpu', dtype)")
    set_autocast_dtype("cpu", dtype)


def set_autocast_gpu_dtype(dtype: _dtype.dtype) -> None:
    """The older spelling of `set_autocast_dtype("cuda", dtype)`."""
    _deprecated_for("set_autocast_dtype('cuda', dtype)")
    set_autocast_dtype("cuda", dtype)
