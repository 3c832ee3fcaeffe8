"""Sharing memory with NumPy. Imported on first use, so that importing tcore does not load NumPy."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tcore import _C, Tensor
from tcore._dtype import DTYPES, bfloat16, complex32, float8_e4m3fn, float8_e5m2

_NOT_IN_NUMPY = (bfloat16, complex32, float8_e4m3fn, float8_e5m2)
_TO_NUMPY = {dtype: np.dtype(dtype._name) for dtype in DTYPES if dtype not in _NOT_IN_NUMPY}
_FROM_NUMPY = {theirs: ours for ours, theirs in _TO_NUMPY.items()}


def share_array(array: object) -> Tensor:
    if not isinstance(array, np.ndarray):
        raise TypeError(f"from_numpy: expected a numpy.ndarray, not {type(array).__name__}")
    if not array.dtype.isnative:
        raise ValueError(
            f"from_numpy: the byte order of {array.dtype.str} is not this machine's;"
            " use tensor(array), which converts it"
        )
    if array.dtype not in _FROM_NUMPY:
        names = ", ".join(map(str, _FROM_NUMPY))
        raise TypeError(f"from_numpy: cannot convert {array.dtype}; the dtypes are {names}")
    if not is_shareable(array):
        raise ValueError(
            f"from_numpy: the strides {array.strides} are negative or not aligned for"
            f" {array.dtype}; use tensor(array), which copies it"
        )
    return _C.import_array(array)


def is_shareable(array: NDArray[Any]) -> bool:
    steps = (step for step, size in zip(array.strides, array.shape, strict=True) if size > 1)
    even = all(step >= 0 and step % array.itemsize == 0 for step in steps) or not array.size
    return even and array.flags.aligned and array.dtype.isnative


def tensor_from(data: Any) -> Tensor:
    """Share what can be shared, and copy the rest."""
    array = np.asarray(data)
    if not is_shareable(array):
        array = array.astype(array.dtype.newbyteorder("="), order="C")
    return share_array(array)


def share_buffer(buffer: Any, itemsize: int, count: int, offset: int) -> Tensor:
    """The bytes of `count` elements. They are copied only if they are not aligned."""
    array = np.frombuffer(buffer, np.dtype((np.void, itemsize)), count, offset).view(np.uint8)
    return share_array(array.copy() if array.ctypes.data % min(itemsize, 8) else array)


def share_tensor(tensor: Tensor) -> NDArray[Any]:
    if tensor.dtype in _NOT_IN_NUMPY:
        wider = "cfloat" if tensor.is_complex() else "float"
        raise TypeError(f"numpy: NumPy has no {tensor.dtype._name}; convert with {wider}() first")
    if not tensor.is_cpu:
        advice = "; copy it with cpu() first" if tensor.is_cuda else ""
        raise TypeError(
            f"numpy: a tensor on {tensor.device} has no memory that NumPy can read{advice}"
        )
    kind = _TO_NUMPY[tensor.dtype]
    if not tensor.numel():
        return np.empty(tensor.shape, kind)
    strides = [step * kind.itemsize for step in tensor.stride()]
    offset = tensor.storage_offset() * kind.itemsize
    storage: Any = _C.StorageBase(tensor)
    return np.ndarray(tensor.shape, kind, storage, offset, strides)
