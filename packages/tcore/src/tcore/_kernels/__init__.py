"""The shape rules and kernels of the ops that NumPy computes."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any

from tcore.through_cpu import through_cpu


def _find(path: str) -> Any:
    module, _, name = path.rpartition(".")
    return getattr(importlib.import_module(f"{__name__}.{module}"), name)


def runner(name: str, shape_rule: str, kernel: str) -> Callable[..., Any]:
    """Join a rule and a kernel as the generator joins native ones: `meta` stops after the rule."""
    allocate, fill = _find(shape_rule), _find(kernel)

    def run(*arguments: Any) -> Any:
        allocated = allocate(*arguments)
        results = allocated if isinstance(allocated, tuple) else (allocated,)
        if results[0].is_cpu:
            fill(*arguments, *results)
        elif not results[0].is_meta:
            through_cpu(name, fill, arguments, results)
        return allocated

    return run
