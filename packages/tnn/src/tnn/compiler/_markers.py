"""What code asks of, or tells, a compiler that traces Python. Here Python runs on every call."""

from __future__ import annotations

from typing import TypeVar

T = TypeVar("T")


def is_compiling() -> bool:
    """Always False: compiled code is never traced, so it may do all that eager code does.

    >>> tnn.compile(tnn.compiler.is_compiling)()
    False
    """
    return False


def is_dynamo_compiling() -> bool:
    """Always False, as `is_compiling` is."""
    return False


def is_exporting() -> bool:
    """Always False: there is no `export`."""
    return False


def allow_in_graph(fn: T) -> T:
    """Return a function, or a list of them, unchanged: compiled code may call any function."""
    if isinstance(fn, list | tuple):
        for item in fn:
            allow_in_graph(item)
    elif not callable(fn):
        raise AssertionError(f"allow_in_graph: expected a callable, got {type(fn).__name__}")
    return fn


def assume_constant_result(fn: T) -> T:
    """Return a function unchanged. It is called every time, so nothing need be assumed."""
    return fn


def cudagraph_mark_step_begin() -> None:
    """Allow the last step's results to be overwritten. They never are, so this does nothing."""
