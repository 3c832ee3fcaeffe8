"""The GPU's kernels of ops that are not timed, written in Python over CUDA sources and other ops.

A launcher takes the op's arguments by position, and then its results, which it fills. The ops that
it calls are seen by no mode and record no gradient.
"""

from __future__ import annotations

import functools
import importlib
import pkgutil
from collections.abc import Callable
from typing import TypeVar

Launcher = Callable[..., None]
F = TypeVar("F", bound=Launcher)

_by_op: dict[str, Launcher] = {}


def provides(*ops: str) -> Callable[[F], F]:
    """Make a function the launcher of some ops, named as in the schema: `median.dim`."""

    def register(launcher: F) -> F:
        _by_op.update(dict.fromkeys(ops, launcher))
        return launcher

    return register


@functools.cache
def table() -> dict[str, Launcher]:
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return _by_op


def find(op: str) -> Launcher:
    if op not in table():
        raise NotImplementedError(f"the installed tcuda has no kernel for {op}: upgrade tcuda")
    return table()[op]
