"""Sharing memory with any library that speaks DLPack."""

from __future__ import annotations

from typing import Any

import tcore
from tcore import _C
from tcore._device import DeviceLike
from tcore._tensor import Tensor

__all__ = ["from_dlpack", "to_dlpack"]


def from_dlpack(
    ext_tensor: Any, *, device: DeviceLike | None = None, copy: bool | None = None
) -> Tensor:
    """A tensor on the memory of a DLPack capsule, or of an object with `__dlpack__`.

    >>> import numpy
    >>> tcore.from_dlpack(numpy.arange(3))
    tensor([0, 1, 2])
    """
    try:
        shared = _C.import_array(ext_tensor)
    except TypeError as error:
        if hasattr(ext_tensor, "__dlpack__"):
            ext_tensor.__dlpack__()  # its own refusal says more
        raise RuntimeError(
            f"from_dlpack: cannot share this {type(ext_tensor).__name__}; it takes an unused"
            " DLPack capsule, or an object with __dlpack__, of a dtype that tensors have"
        ) from error
    return tcore.asarray(shared, device=device or shared.device, copy=copy)


def to_dlpack(tensor: Tensor) -> Any:
    """A capsule, which one consumer can open, on the tensor's memory."""
    return _C.export_array(tensor).__dlpack__()
