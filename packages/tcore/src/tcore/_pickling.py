"""Pickling and deep copying of tensors. Pickles name `rebuild`, so its signature is frozen."""

from __future__ import annotations

import copy
import sys
from typing import Any

import tcore
from tcore import _C
from tcore._dtype import dtype
from tcore._tensor import Tensor


def rebuild(
    cls: type[Tensor],
    data: bytes | None,
    dtype: dtype,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    byteorder: str,
    requires_grad: bool,
) -> Tensor:
    """`data` holds a dense tensor's elements in memory order, or is None on the meta device."""
    if byteorder != sys.byteorder:
        raise ValueError(f"the tensor was pickled on a {byteorder}-endian machine")
    if data is None:
        plain = tcore.empty_strided(shape, strides, dtype=dtype, device="meta")
    else:
        storage = tcore.UntypedStorage(len(data))
        memoryview(storage)[:] = data
        filled = _C.tensor_over(storage, dtype, shape, strides, 0)
        plain = filled.clone()  # a storage that has lent its memory out can no longer grow
    return Tensor._make_subclass(cls, plain, requires_grad)


def rebuild_on(device: str, cls: type[Tensor], *arguments: Any) -> Tensor:
    """`rebuild`, for a tensor of a GPU. Its signature is frozen too."""
    on_cpu = rebuild(Tensor, *arguments)
    return Tensor._make_subclass(cls, on_cpu.detach().to(device), on_cpu.requires_grad)


def reduce(tensor: Tensor) -> tuple[Any, ...]:
    with tcore.overrides.DisableTorchFunction():
        dense = tensor.detach().to("cpu" if tensor.is_cuda else None, copy=True)
    data = None if dense.is_meta else bytes(_C.StorageBase(dense))
    geometry = tuple(dense.shape), dense.stride()
    arguments = type(tensor), data, tensor.dtype, *geometry, sys.byteorder, tensor.requires_grad
    if tensor.is_cuda:
        return rebuild_on, (str(tensor.device), *arguments), tensor.__getstate__()
    return rebuild, arguments, tensor.__getstate__()


def deep_copy(tensor: Tensor, memo: dict[Any, Any]) -> Tensor:
    """Tensors that share a storage, and are copied together, share one again."""
    if not tensor.is_leaf:
        raise RuntimeError("deepcopy: only leaves can be copied; detach the tensor first")
    storage = tensor.untyped_storage()
    key = "tcore storage", storage._cdata
    with tcore.overrides.DisableTorchFunction():
        if key not in memo:
            memo[key] = storage.clone(), storage  # kept, so the key stays unique
    geometry = tensor.shape, tensor.stride(), tensor.storage_offset()
    plain = _C.tensor_over(memo[key][0], tensor.dtype, *geometry)
    result = memo[id(tensor)] = Tensor._make_subclass(type(tensor), plain, tensor.requires_grad)
    result.grad = copy.deepcopy(tensor.grad, memo)
    vars(result).update(copy.deepcopy(vars(tensor), memo))
    return result
