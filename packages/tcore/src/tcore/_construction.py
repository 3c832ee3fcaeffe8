"""Tensors from Python's and NumPy's data."""

from __future__ import annotations

import operator
from typing import Any

import tcore
from tcore import _C
from tcore._device import DeviceLike
from tcore._dtype import dtype
from tcore._tensor import Tensor
from tcore.overrides import composite

_PYTHON_DATA = (list, tuple, range, bool, int, float, complex)


def _read(data: Any, dtype: dtype | None) -> tuple[Tensor, bool]:
    """Return the data as a tensor, and whether nothing else refers to its memory."""
    if isinstance(data, Tensor):
        return data, False
    if type(data) not in _PYTHON_DATA:
        if hasattr(data, "__cuda_array_interface__"):
            exchange = tcore.accelerator.backend("a CUDA array").exchange
            return exchange.from_array_interface(data), False
        if hasattr(data, "__array__") or hasattr(data, "__array_interface__"):
            return tcore._numpy_exchange.tensor_from(data), False
        if hasattr(data, "__dlpack__"):
            return tcore.from_dlpack(data), False
    result = _C.from_nested(data, dtype)
    # A function transform lets only the results of ops be written.
    return result.clone() if _C.is_transforming() else result, True


@composite
def tensor(
    data: Any,
    *,
    dtype: dtype | None = None,
    device: DeviceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A copy of a number, nested sequences, an array or a tensor, with no history.

    >>> tcore.tensor([[1, 2.5]])
    tensor([[1.0000, 2.5000]])
    """
    result, is_new = _read(data, dtype)
    if not is_new or device is not None:
        with tcore.overrides.DisableTorchFunction():
            result = result.detach().to(device, dtype, copy=not is_new)
    if pin_memory:
        result = result.pin_memory()
    return result.requires_grad_() if requires_grad else result


@composite
def as_tensor(data: Any, dtype: dtype | None = None, device: DeviceLike | None = None) -> Tensor:
    """Like `tensor`, but it shares memory where it can, and keeps a tensor's history.

    >>> x = tcore.ones(2)
    >>> tcore.as_tensor(x) is x
    True
    """
    return _read(data, dtype)[0].to(device, dtype)


@composite
def asarray(
    obj: Any,
    *,
    dtype: dtype | None = None,
    device: DeviceLike | None = None,
    copy: bool | None = None,
    requires_grad: bool | None = None,
) -> Tensor:
    """Like `as_tensor`, and a buffer's bytes are read as `dtype`. `copy` forces or forbids a copy.

    >>> tcore.asarray(bytearray([1, 2]), dtype=tcore.uint8)
    tensor([1, 2], dtype=tcore.uint8)
    """
    if isinstance(obj, (bytes, bytearray, memoryview, _C.StorageBase)):
        source, is_new = frombuffer(obj, dtype=dtype or tcore.get_default_dtype()), False
    else:
        source, is_new = _read(obj, dtype)
    result = source.to(device, dtype, copy=bool(copy) and not is_new)
    if copy is False and (is_new or result is not source):
        raise ValueError(f"copy=False, but this {type(obj).__name__} cannot be shared as asked")
    if requires_grad is None or requires_grad == result.requires_grad:
        return result
    return result.requires_grad_() if requires_grad else result.detach()


def from_numpy(ndarray: Any) -> Tensor:
    """A tensor on the memory of an array. A read-only array is copied at the first write.

    >>> import numpy
    >>> array = numpy.zeros(2)
    >>> tcore.from_numpy(array)[0] = 1
    >>> array
    array([1., 0.])
    """
    return tcore._numpy_exchange.share_array(ndarray)


@composite
def frombuffer(
    buffer: Any, *, dtype: dtype, count: int = -1, offset: int = 0, requires_grad: bool = False
) -> Tensor:
    """`count` elements on the memory of a buffer, from `offset` bytes in.

    >>> tcore.frombuffer(bytearray([1, 1]), dtype=tcore.int16)
    tensor([257], dtype=tcore.int16)
    """
    raw = tcore._numpy_exchange.share_buffer(buffer, dtype.itemsize, count, offset)
    size = raw.numel() // dtype.itemsize
    return _C.tensor_over(_C.StorageBase(raw), dtype, [size], [1], 0).requires_grad_(requires_grad)


def leaf_from(item: Any) -> Tensor:
    """What `tensor` reads for an item of a list that is not one of Python's own numbers."""
    if hasattr(item, "__array__"):
        return tcore._numpy_exchange.tensor_from(item)
    if isinstance(item, (float, complex)):
        return _C.from_nested(float(item) if isinstance(item, float) else complex(item), None)
    raise TypeError(f"tensor: a {type(item).__name__} is not a number")


def index_from(item: Any) -> Tensor | int:
    """What indexing reads for an item that is not an int, a slice or a tensor."""
    if isinstance(item, (list, tuple, range)) or getattr(item, "ndim", 0) > 0:
        result = _read(item, None)[0] if type(item) in _PYTHON_DATA else leaf_from(item)
        is_mask = result.dtype in (tcore.bool, tcore.uint8)
        is_fractional = result.is_floating_point() and result.numel()
        return result if is_mask or is_fractional else result.to(tcore.int64)
    if hasattr(item, "__array__"):
        return leaf_from(item)
    if hasattr(item, "__index__"):
        return operator.index(item)
    raise IndexError(
        f"index: a {type(item).__name__} is no index; use ints, slices, None, ...,"
        " or tensors or lists of integers or bools"
    )
