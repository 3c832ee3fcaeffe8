"""Devices, and the default device for new tensors."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any, Self, TypeAlias

import tcore
from tcore import _override_dispatch
from tcore._dtype import dtype, memory_format

# Programs name these to ask whether they are there, so naming one is no error.
_TYPES = ("cpu", "meta", "cuda", "mps", "xpu", "xla", "hpu", "mtia")


class device:
    """Where a tensor's elements are. In a `with` block, it is the default for new tensors.

    >>> with tcore.device("meta"):
    ...     tcore.ones(2).device
    device(type='meta')
    """

    __module__ = "tcore"
    __slots__ = ("_index", "_type")
    _type: str
    _index: int | None

    def __init__(self, type: DeviceLike, index: int | None = None) -> None:
        if isinstance(type, int) and not isinstance(type, bool):
            type = f"cuda:{type}"
        if not isinstance(type, (str, device)):
            raise TypeError(f"device: expected a str, an int or a device, not {type!r}")
        self._type, colon, digits = str(type).partition(":")
        if self._type not in _TYPES or (colon and not (digits.isascii() and digits.isdigit())):
            raise RuntimeError(
                f"device: {type!r} is no device; write one of {', '.join(_TYPES)},"
                " with an index if need be, as in 'cuda:0'"
            )
        if index is not None and (colon or index < 0):
            raise RuntimeError(f"device: cannot give {type!r} the index {index}")
        self._index = int(digits) if colon else index

    @property
    def type(self) -> str:
        return self._type

    @property
    def index(self) -> int | None:
        return self._index

    def __str__(self) -> str:
        return self._type if self._index is None else f"{self._type}:{self._index}"

    def __repr__(self) -> str:
        index = "" if self._index is None else f", index={self._index}"
        return f"device(type={self._type!r}{index})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, device):
            return NotImplemented
        return self._type == other._type and self._index == other._index

    def __hash__(self) -> int:
        return hash((self._type, self._index))

    def __reduce__(self) -> tuple[object, ...]:
        return device, (self._type, self._index)

    def __enter__(self) -> Self:
        _override_dispatch.push_function_mode(_DefaultDevice(self))
        return self

    def __exit__(self, *exception: object) -> None:
        _override_dispatch.pop_function_mode()


DeviceLike: TypeAlias = device | str | int
DEVICES = (device("cpu"), device("meta"))  # in the order of the C interface's enumeration
_USABLE = {usable.type: usable for usable in DEVICES}


_parsed = functools.lru_cache(typed=True)(device)
_GPUS: list[device] = []


def _gpu(index: int | None) -> device:
    if not _GPUS:
        tcore.cuda.init()  # says what to install
        _GPUS[:] = [device("cuda", each) for each in range(tcore.cuda.device_count())]
    if index is not None and index >= len(_GPUS):
        raise RuntimeError(f"device: there is no cuda:{index}; this process sees {len(_GPUS)} GPUs")
    found: device = _GPUS[tcore.cuda.current_device() if index is None else index]
    return found


def usable(given: DeviceLike) -> device:
    """The device that tensors asked for on `given` are on. Raises if there is none."""
    if isinstance(given, str) and given in _USABLE:
        return _USABLE[given]
    named = given if isinstance(given, device) else _parsed(given)
    kind = named.type
    if kind == "cuda":
        return _gpu(named.index)
    if kind not in _USABLE:
        raise RuntimeError(f"device: no installed package provides {kind!r} tensors")
    return _USABLE[kind]


class _DefaultDevice:
    """The function mode that fills in `device=`."""

    def __init__(self, target: device) -> None:
        self.device = target

    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: Sequence[type],
        args: Sequence[Any],
        kwargs: dict[str, Any],
    ) -> Any:
        from_data = function in (tcore.tensor, tcore.as_tensor, tcore.asarray)
        if (from_data or getattr(function, "is_factory", False)) and kwargs.get("device") is None:
            kwargs = kwargs | {"device": self.device}
        return function(*args, **kwargs)


_standing = threading.local()


def set_default_device(device: DeviceLike | None) -> None:
    """Choose the device of this thread's new tensors. `None` restores the CPU.

    >>> tcore.set_default_device("meta")
    >>> tcore.get_default_device()
    device(type='meta')
    >>> tcore.set_default_device(None)
    """
    mode = None if device is None else _DefaultDevice(tcore.device(device))
    old, _standing.mode = getattr(_standing, "mode", None), mode
    _override_dispatch.replace_outermost_function_mode(old, mode)


def get_default_device() -> device:
    """The device that new tensors are made on."""
    modes = reversed(_override_dispatch.stacks.function_modes)
    return next((mode.device for mode in modes if isinstance(mode, _DefaultDevice)), DEVICES[0])


def parse_to(
    *args: Any, **kwargs: Any
) -> tuple[device | None, dtype | None, bool, memory_format | None]:
    """Read the arguments of `Tensor.to` as (device, dtype, non_blocking, memory_format).

    >>> tcore.parse_to("cpu", tcore.float64)
    (device(type='cpu'), tcore.float64, False, None)
    """
    if "tensor" in kwargs and not args:
        args = (kwargs.pop("tensor"),)
    if args and isinstance(args[0], tcore.Tensor):
        args = (args[0].device, args[0].dtype, *args[1:])
    elif args and isinstance(args[0], (dtype, type)):
        args = (kwargs.pop("device", None), *args)

    def to(
        device: DeviceLike | None = None,
        dtype: Any = None,
        non_blocking: bool = False,
        *,
        memory_format: memory_format | None = None,
    ) -> tuple[Any, Any, bool, Any]:
        where = None if device is None else tcore.device(device)
        kind = None if dtype is None else tcore.promote_types(dtype, dtype)
        return where, kind, non_blocking, memory_format

    return to(*args, **kwargs)
