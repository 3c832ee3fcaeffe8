"""Labelled spans for the profiler, light enough for a package to put around a hot call."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import ParamSpec, Self, TypeVar

from tcore import _C

__all__ = ["begin", "is_recording", "record_function"]

P = ParamSpec("P")
R = TypeVar("R")

# Whether a profiler is recording this thread.
is_recording = _C.is_recording

# Takes a label, and returns an object whose `end()` ends the span; None if nothing is recording.
begin = _C.begin_span


class record_function:
    """Give a block, or each call of a function, a name in the profile.

    It does nothing unless a profiler is recording. `args` is kept for the caller alone.

    >>> with tcore.profiler.profile() as profile, tcore.profiler.record_function("sum up"):
    ...     total = tcore.ones(3).sum()
    >>> profile.events()[0].name
    'sum up'
    """

    _span: _C.OpenSpan | None = None

    def __init__(self, name: str, args: str | None = None) -> None:
        self.name, self.args = name, args

    def __enter__(self) -> Self:
        if not isinstance(self.name, str):
            raise TypeError(f"record_function: the name must be a str, not {self.name!r}")
        self._span = begin(self.name)
        return self

    def __exit__(self, *exception: object) -> None:
        if self._span is not None:
            self._span.end()
            self._span = None

    def __call__(self, function: Callable[P, R]) -> Callable[P, R]:
        @functools.wraps(function)
        def labelled(*args: P.args, **kwargs: P.kwargs) -> R:
            with record_function(self.name, self.args):
                return function(*args, **kwargs)

        return labelled
