"""PyTorch's private helpers that other people's optimizers import."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import tcore
from tcore import Tensor


def default_to_fused_or_foreach(
    params: Sequence[Tensor], differentiable: bool, use_fused: bool = False
) -> tuple[bool, bool]:
    """Neither: an op on a list costs the same here as a loop over it."""
    return False, False


def capturable_devices(supports_xla: bool = True) -> list[str]:
    return ["cuda"]


def use_grad_for_differentiable(step: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(step)
    def wrapper(self: Any, *args: Any, **kwargs: Any) -> Any:
        with tcore.set_grad_enabled(self.defaults["differentiable"]):
            return step(self, *args, **kwargs)

    return wrapper


def group_by_device_and_dtype(
    tensorlistlist: Sequence[Sequence[Any]], with_indices: bool = False
) -> dict[Any, tuple[list[list[Any]], list[int]]]:
    """Split parallel lists by the device and dtype of the first one's items."""
    groups: dict[Any, tuple[list[list[Any]], list[int]]] = {}
    for index, first in enumerate(tensorlistlist[0]):
        key = first.device, first.dtype
        lists, indices = groups.setdefault(key, ([[] for _ in tensorlistlist], []))
        for part, whole in zip(lists, tensorlistlist, strict=True):
            part.extend(whole[index : index + 1])
        if with_indices:
            indices.append(index)
    return groups
