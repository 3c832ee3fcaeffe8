"""Indexing that is other indexing underneath, and the gradients of what is scattered."""

from __future__ import annotations

from collections.abc import Sequence

import tcore
from tcore import Tensor, ops
from tcore._composites.views import wrap_dim


def take_along_dim(input: Tensor, indices: Tensor, dim: int | None) -> Tensor:
    if indices.dtype != tcore.int64:
        raise RuntimeError(f"the indices must be int64, not {indices.dtype}")
    if dim is None:
        return input.reshape(-1).gather(0, indices.reshape(-1))
    if input.ndim != indices.ndim:
        raise RuntimeError(
            f"the indices of shape {tuple(indices.shape)} must have as many dimensions as "
            f"the input of shape {tuple(input.shape)}"
        )
    dim = wrap_dim(dim, input.ndim)
    if input.ndim == 0:
        return input.gather(0, indices)
    shape = [m if n == 1 else n for m, n in zip(input.shape, indices.shape, strict=True)]
    shape[dim] = -1
    indices = tcore.where(indices < 0, indices + input.shape[dim], indices)
    return input.expand(shape).gather(dim, indices.expand(shape))


def masked_select(input: Tensor, mask: Tensor) -> Tensor:
    if mask.dtype != tcore.bool:
        raise RuntimeError(f"the mask must be bool, not {mask.dtype}")
    if input.shape != mask.shape:
        input, mask = tcore.broadcast_tensors(input, mask)
    selected: Tensor = ops.index(input, (mask,))
    return selected


def nonzero_into(input: Tensor, as_tuple: bool, out: Tensor) -> Tensor:
    if as_tuple:
        raise RuntimeError("as_tuple=True gives several tensors, so it cannot go with out=")
    return tcore.nonzero(input, out=out)


def one_hot(tensor: Tensor, num_classes: int) -> Tensor:
    if tensor.dtype != tcore.int64:
        raise RuntimeError(f"the classes must be int64, not {tensor.dtype}")
    if num_classes == -1 and tensor.numel():
        num_classes = int(tensor.max()) + 1
    if num_classes < 1:
        raise RuntimeError(
            f"the number of classes, given or inferred, must be positive, not {num_classes}"
        )
    return tensor.new_zeros((*tensor.shape, num_classes)).scatter_(-1, tensor.unsqueeze(-1), 1)


def index_source_backward(
    grad: Tensor, dim: int, index: Tensor, source_sizes: Sequence[int], alpha: complex
) -> Tensor:
    picked = (grad if grad.ndim else grad.view(1)).index_select(dim, index).view(source_sizes)
    return picked if alpha == 1 else picked * alpha.conjugate()


def scatter_backward(grad: Tensor, dim: int, index: Tensor, src_sizes: Sequence[int]) -> Tensor:
    """The source may be larger than the index, and the rest of it has no effect."""
    if index.numel() == 0:
        return grad.new_zeros(src_sizes)
    if index.ndim != len(src_sizes):
        index = index.view((1,) * len(src_sizes))
    used = grad.gather(dim, index)
    if used.shape == src_sizes:
        return used
    missing = [size - length for size, length in zip(src_sizes, used.shape, strict=True)]
    return tcore.constant_pad_nd(used, [width for n in reversed(missing) for width in (0, n)])


def gather_sparse_backward(
    grad: Tensor, input_sizes: Sequence[int], dim: int, index: Tensor
) -> Tensor:
    from tcore.sparse._construction import assemble

    places = ops.ones_like(index, dtype=tcore.bool).reshape(index.shape or 1).nonzero().t()
    places[dim] = index.reshape(-1)
    return assemble(places[: len(input_sizes)].contiguous(), grad.reshape(-1), input_sizes)
