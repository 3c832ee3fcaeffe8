"""The `autocast` block, and carrying its settings into code that runs later."""

from __future__ import annotations

import contextlib
import functools
import warnings
from collections.abc import Callable, Iterator
from typing import Any, Self, TypeVar, cast

import tcore
from tcore import _C, _dtype
from tcore.amp import state
from tcore.amp._casting import cast_nested, suspended

Decorated = TypeVar("Decorated", bound=Callable[..., Any])


def _close_block() -> None:
    if _C.add_autocast_depth(-1) == 0:
        _C.clear_cast_cache()


class autocast:
    """Runs products and convolutions in a lower precision, and sensitive ops in float32.

    It affects this thread's ops on tensors of `device_type`, and also decorates functions. `dtype`
    is at first bfloat16 on the CPU and float16 on CUDA.

    >>> x = tcore.ones(2, 2)
    >>> with tcore.autocast("cpu"):
    ...     (x @ x).dtype
    tcore.bfloat16
    """

    def __init__(
        self,
        device_type: str,
        dtype: _dtype.dtype | None = None,
        enabled: bool = True,
        cache_enabled: bool | None = None,
    ) -> None:
        if not isinstance(device_type, str):
            raise ValueError(f"autocast: device_type must be a string, got {device_type!r}")
        self.device = device_type
        self._code = state.device_code(device_type)
        self.fast_dtype = _C.autocast_dtype(self._code) if dtype is None else dtype
        if not isinstance(self.fast_dtype, _dtype.dtype):
            raise TypeError(f"autocast: dtype must be a dtype, got {dtype!r}")
        self._cache_enabled = _C.autocast_caching() if cache_enabled is None else cache_enabled
        self._enabled = bool(enabled)
        if enabled and (obstacle := self._obstacle()):
            warnings.warn(f"autocast: {obstacle}, so it stays off", stacklevel=2)
            self._enabled = False
        self._outer: list[tuple[bool, _dtype.dtype, bool]] = []

    def _obstacle(self) -> str:
        if self._code == state.DEVICE_CODES["cuda"]:
            return "" if tcore.cuda.is_available() else "CUDA is not available"
        if self.fast_dtype in (_dtype.bfloat16, _dtype.float16):
            return ""
        return f"the CPU takes bfloat16 or float16, not {self.fast_dtype}"

    def __enter__(self) -> Self:
        was_enabled = state.is_autocast_enabled(self.device)
        dtype = _C.exchange_autocast_dtype(self._code, self.fast_dtype)
        caching = _C.exchange_autocast_caching(bool(self._cache_enabled))
        self._outer.append((was_enabled, dtype, caching))
        state.set_autocast_enabled(self.device, self._enabled)
        _C.add_autocast_depth(1)
        return self

    def __exit__(self, *exception: object) -> None:
        was_enabled, dtype, caching = self._outer.pop()
        state.set_autocast_enabled(self.device, was_enabled)
        _C.exchange_autocast_dtype(self._code, dtype)
        _C.exchange_autocast_caching(caching)
        _close_block()

    def __call__(self, func: Decorated) -> Decorated:
        if not callable(func):
            raise TypeError(f"autocast: can only decorate a function, got {func!r}")

        @functools.wraps(func)
        def call(*args: Any, **kwargs: Any) -> Any:
            block = object.__new__(type(self))  # threads may be inside the function at once
            vars(block).update(vars(self), _outer=[])
            with block:
                return func(*args, **kwargs)

        return cast(Decorated, call)


def _exchange(devices: int, dtypes: list[_dtype.dtype], caching: bool) -> tuple[Any, ...]:
    return (
        _C.exchange_autocast_devices(devices),
        [_C.exchange_autocast_dtype(code, dtype) for code, dtype in enumerate(dtypes)],
        _C.exchange_autocast_caching(caching),
    )


@contextlib.contextmanager
def _restored(*settings: Any) -> Iterator[None]:
    outer = _exchange(*settings)
    _C.add_autocast_depth(1)
    try:
        yield
    finally:
        _exchange(*outer)
        _close_block()


def snapshot() -> Callable[[], contextlib.AbstractContextManager[None]]:
    """A maker of blocks, for any thread, in which autocast is as it is here and now.

    >>> with tcore.autocast("cpu"):
    ...     again = tcore.amp.snapshot()
    >>> with again():
    ...     tcore.is_autocast_enabled("cpu")
    True
    """
    dtypes = [_C.autocast_dtype(code) for code in state.DEVICE_CODES.values()]
    return functools.partial(_restored, _C.autocast_devices(), dtypes, _C.autocast_caching())


def custom_fwd(
    fwd: Callable[..., Any] | None = None,
    *,
    device_type: str,
    cast_inputs: _dtype.dtype | None = None,
) -> Any:
    """Decorate the `forward` of a custom function, so that `custom_bwd` knows its autocast state.

    With `cast_inputs`, a call under autocast casts its floating tensors to that dtype and runs with
    autocast off.
    """
    if not isinstance(device_type, str):
        raise ValueError(f"custom_fwd: device_type must be a string, got {device_type!r}")
    if fwd is None:
        return functools.partial(custom_fwd, device_type=device_type, cast_inputs=cast_inputs)

    @functools.wraps(fwd)
    def forward(ctx: Any, *args: Any, **kwargs: Any) -> Any:
        enabled = state.is_autocast_enabled(device_type)
        ctx._dtype = state.get_autocast_dtype(device_type)
        ctx._fwd_used_autocast = enabled and cast_inputs is None
        if not enabled or cast_inputs is None:
            return fwd(ctx, *args, **kwargs)
        with suspended():
            args, kwargs = cast_nested((args, kwargs), device_type, cast_inputs)
        with autocast(device_type, enabled=False):
            return fwd(ctx, *args, **kwargs)

    return forward


def custom_bwd(bwd: Callable[..., Any] | None = None, *, device_type: str) -> Any:
    """Decorate the `backward` of a custom function to run in the autocast state of its forward."""
    if not isinstance(device_type, str):
        raise ValueError(f"custom_bwd: device_type must be a string, got {device_type!r}")
    if bwd is None:
        return functools.partial(custom_bwd, device_type=device_type)

    @functools.wraps(bwd)
    def backward(ctx: Any, *args: Any, **kwargs: Any) -> Any:
        with autocast(device_type, ctx._dtype, ctx._fwd_used_autocast):
            return bwd(ctx, *args, **kwargs)

    return backward
