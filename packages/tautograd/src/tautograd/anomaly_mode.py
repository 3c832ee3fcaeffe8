"""Switching the search for the op that makes a NaN on and off, for one thread."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable
from typing import Any

__all__ = [
    "detect_anomaly",
    "is_anomaly_check_nan_enabled",
    "is_anomaly_enabled",
    "scope_describers",
    "set_anomaly_enabled",
    "set_detect_anomaly",
]

#: Each names the part of a model that this thread is running, or returns "". tnn adds one.
scope_describers: list[Callable[[], str]] = []


class _Setting(threading.local):
    enabled = False
    check_nan = True


_setting = _Setting()


def is_anomaly_enabled() -> bool:
    """Whether this thread is in anomaly mode.

    >>> with detect_anomaly():
    ...     is_anomaly_enabled()
    True
    """
    return _setting.enabled


def is_anomaly_check_nan_enabled() -> bool:
    """Whether anomaly mode, when it is on, looks for NaNs."""
    return _setting.check_nan


def set_anomaly_enabled(enabled: bool, check_nan: bool = True) -> None:
    """`set_detect_anomaly`, as a plain call."""
    from tautograd import _nan_watch  # it imports this module

    if not (isinstance(enabled, bool) and isinstance(check_nan, bool)):
        raise TypeError(f"set_detect_anomaly: expected bools, got {enabled!r} and {check_nan!r}")
    _setting.enabled, _setting.check_nan = enabled, check_nan
    _nan_watch.install(enabled, enabled and check_nan)


class set_detect_anomaly:
    """`detect_anomaly`, on or off. It also takes effect as a plain call."""

    def __init__(self, mode: bool, check_nan: bool = True) -> None:
        self._before = _setting.enabled, _setting.check_nan
        set_anomaly_enabled(mode, check_nan)

    def __enter__(self) -> None:
        """The call has done it."""

    def __exit__(self, *exception: object) -> None:
        set_anomaly_enabled(*self._before)


class detect_anomaly:
    """In this block, stop at the first op, forward or backward, that makes a NaN.

    Any error in backward also names the line of the forward op, even without `check_nan`.

    >>> with detect_anomaly():
    ...     tcore.tensor([-1.0, 4.0]).sqrt()
    Traceback (most recent call last):
    RuntimeError: sqrt: made nan values in 1 of 2 elements
      input: float32 (2,), from -1 to 4
    ...
    """

    def __init__(self, check_nan: bool = True) -> None:
        self.check_nan = check_nan
        self._entered: list[set_detect_anomaly] = []

    def __enter__(self) -> None:
        self._entered.append(set_detect_anomaly(True, self.check_nan))

    def __exit__(self, *exception: object) -> None:
        self._entered.pop().__exit__()

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            with set_detect_anomaly(True, self.check_nan):
                return function(*args, **kwargs)

        return call
