"""Computing an op on the CPU, for tensors that are on a GPU."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import tcore

_warned: set[str] = set()


def through_cpu(
    name: str, fill: Callable[..., None], arguments: Sequence[Any], results: Sequence[tcore.Tensor]
) -> None:
    """Run `fill(*arguments, *results)` on copies, and warn the first time for each name."""
    if name not in _warned:
        _warned.add(name)
        message = f"{name} has no GPU kernel: its tensors go to the CPU and back, which is slow"
        warnings.warn(message, stacklevel=3)
    copies = [item.cpu() if isinstance(item, tcore.Tensor) else item for item in arguments]
    filled = [tcore.empty_like(result, device="cpu") for result in results]
    fill(*copies, *filled)
    for result, value in zip(results, filled, strict=True):
        result.copy_(value)
