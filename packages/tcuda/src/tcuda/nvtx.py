"""PyTorch's markers for NVIDIA's profilers. They keep count of ranges, and reach no profiler."""

from __future__ import annotations

import contextlib
import itertools
import threading
from collections.abc import Iterator
from typing import Any

__all__ = ["mark", "range", "range_end", "range_pop", "range_push", "range_start"]


class _Nesting(threading.local):
    depth = 0


_nesting, _numbers = _Nesting(), itertools.count(1)


def range_push(msg: str) -> int:
    """Open a nested range, and return its depth from zero."""
    _nesting.depth += 1
    return _nesting.depth - 1


def range_pop() -> int:
    """Close the innermost range, and return its depth, or -1 if there is none."""
    depth = _nesting.depth - 1
    _nesting.depth = max(0, depth)
    return depth


def range_start(msg: str) -> int:
    """Open a range that need not nest, and return its number."""
    return next(_numbers)


def range_end(range_id: int) -> None:
    """Close a range from `range_start`."""


def mark(msg: str) -> None:
    """Name an instant."""


@contextlib.contextmanager
def range(msg: str, *args: Any, **kwargs: Any) -> Iterator[None]:
    """A context or decorator around a nested range, whose name is `msg` formatted with the rest."""
    range_push(msg.format(*args, **kwargs))
    try:
        yield
    finally:
        range_pop()
