"""The rules of native/dispatch/autocast.cpp, for the arguments of Python functions."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from tcore import _C, _dtype
from tcore._tensor import Tensor
from tcore.amp.state import DEVICE_CODES

_ELIGIBLE = (_dtype.float32, _dtype.float16, _dtype.bfloat16)


def is_active() -> bool:
    """Whether autocast is on for any type of device.

    >>> tcore.amp.is_active()
    False
    """
    return _C.autocast_devices() != 0


@contextlib.contextmanager
def suspended() -> Iterator[None]:
    """A block with autocast off for every type of device.

    >>> with tcore.autocast("cpu"), tcore.amp.suspended():
    ...     tcore.amp.is_active()
    False
    """
    devices = _C.exchange_autocast_devices(0)
    try:
        yield
    finally:
        _C.exchange_autocast_devices(devices)


def _map_tensors(value: Any, change: Callable[[Tensor], object]) -> Any:
    if isinstance(value, Tensor):
        return change(value)
    if type(value) is dict:
        return {key: _map_tensors(item, change) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_map_tensors(item, change) for item in value)
    return value


def cast_nested(value: Any, device_type: str, dtype: _dtype.dtype) -> Any:
    """Cast the eligible tensors inside lists, tuples and dictionaries."""

    def cast(x: Tensor) -> Tensor:
        eligible = x.dtype in _ELIGIBLE and x.device.type == device_type
        return _C.cast_with_cache(x, dtype) if eligible else x

    return _map_tensors(value, cast)


def call_by_rule(
    function: Callable[..., Any], cpu: str, cuda: str, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    tensors: list[Tensor] = []
    _map_tensors((args, kwargs), tensors.append)
    device_type = next((x.device.type for x in tensors if x.device.type != "cpu"), "cpu")
    code = DEVICE_CODES[device_type]
    rule = (cuda if code else cpu) if _C.autocast_devices() >> code & 1 else "none"
    if rule == "inner":
        return function(*args, **kwargs)
    if rule == "refuse":
        raise RuntimeError(
            f"{function.__name__}: it is unsafe to autocast, because its gradient overflows "
            "float16: use its version with logits, or switch autocast off around it"
        )
    with suspended():
        if rule != "none":
            dtype = _C.autocast_dtype(code)
            mixed = any(x.dtype in _ELIGIBLE and x.dtype != dtype for x in tensors)
            if rule == "float32" or (rule == "widest" and mixed):
                dtype = _dtype.float32
            args, kwargs = cast_nested((args, kwargs), device_type, dtype)
        return function(*args, **kwargs)
