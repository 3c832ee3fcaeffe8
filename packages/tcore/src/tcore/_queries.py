"""Questions about a tensor that read none of its elements, and so are not ops."""

from __future__ import annotations

from typing import TypeGuard

from tcore._tensor import Tensor


def is_tensor(obj: object) -> TypeGuard[Tensor]:
    """Whether `obj` is a tensor."""
    return isinstance(obj, Tensor)


def is_floating_point(input: Tensor) -> bool:
    """Whether its dtype is a real floating one."""
    return Tensor.is_floating_point(input)


def is_complex(input: Tensor) -> bool:
    """Whether its dtype is complex."""
    return Tensor.is_complex(input)


def numel(input: Tensor) -> int:
    """The number of its elements."""
    return Tensor.numel(input)


def is_signed(input: Tensor) -> bool:
    """Whether its dtype has negative values."""
    return Tensor.is_signed(input)


def is_inference(input: Tensor) -> bool:
    """Whether it was made in inference mode."""
    return Tensor.is_inference(input)


def is_distributed(input: Tensor) -> bool:
    """False: a tensor lives in one process."""
    return Tensor.is_distributed(input)


def get_device(input: Tensor) -> int:
    """The index of its device, or -1 if that has none."""
    return Tensor.get_device(input)
