"""Reductions that are built from other reductions."""

from __future__ import annotations

import math
from collections.abc import Sequence

import tcore
from tcore import Tensor, ops
from tcore._composites.views import wrap_dims
from tcore._slabs import is_large_plain, outermost_dim, reduce_by_slabs
from tcore._widening import wide, widens_itself

Dims = tuple[int, ...] | None


def reduced_sizes(shape: tuple[int, ...], dim: Dims) -> list[int]:
    """The sizes of the dimensions that `dim` names, which are all of them if it names none."""
    if not dim or not shape:
        return list(shape)
    rank = len(shape)
    for d in dim:
        if not -rank <= d < rank:
            raise IndexError(f"dimension {d} is out of range: expected {-rank} to {rank - 1}")
    return [shape[d] for d in dim]


def sum_to_size(input: Tensor, size: tuple[int, ...]) -> Tensor:
    shape = tuple(input.shape)
    extra = len(shape) - len(size)
    if extra < 0 or any(n not in (1, m) for n, m in zip(size, shape[extra:], strict=True)):
        raise RuntimeError(f"the size {size} does not broadcast to the tensor's shape {shape}")
    dims = [d for d, n in enumerate(shape) if d < extra or n != size[d - extra]]
    return ops.view(ops.sum(input, dims, True), size) if dims or not size else input


def _named(dim: int | Sequence[int] | None, rank: int) -> list[int]:
    """The dimensions to reduce, counted from 0."""
    return wrap_dims([dim] if isinstance(dim, int) else dim or range(rank), rank)


def _logsumexp(input: Tensor, dim: Sequence[int], keepdim: bool) -> Tensor:
    shift = ops.amax(ops.real(ops.detach(input)), dim, keepdim)
    shift = ops.masked_fill(wide(shift), ops.isinf(shift), 0)
    shifted = input - ops._unreduce(shift, input.shape, dim, keepdim)
    return ops.log(ops.sum(shifted.exp_(), dim, keepdim)) + shift


@widens_itself
def logsumexp(input: Tensor, dim: tuple[int, ...], keepdim: bool) -> Tensor:
    if not (input.dtype.is_floating_point or input.dtype.is_complex):
        input = input.to(tcore.get_default_dtype())
    if input.numel() == 0:
        return ops.sum(input, dim, keepdim) - math.inf
    if input.element_size() != 2 or not is_large_plain(input):
        return _logsumexp(input, dim, keepdim)
    dims = _named(dim, input.ndim)
    return reduce_by_slabs(
        input, dims, keepdim, 16, lambda x: _logsumexp(x, dims, True), ops.logaddexp
    )


def in_norm_dtype(input: Tensor, dtype: tcore.dtype | None) -> Tensor:
    given = input.dtype
    if not (given.is_floating_point or given.is_complex):
        raise RuntimeError(f"needs a floating or complex tensor, not one of {given}")
    if dtype is None:
        return input
    if dtype.is_complex != given.is_complex or tcore.promote_types(given, dtype) != dtype:
        kind = "complex" if given.is_complex else "floating"
        raise RuntimeError(f"dtype must be {kind} and hold every {given}, but it is {dtype}")
    return input.to(dtype)


def _power_norm(sizes: Tensor, order: float, dim: Dims, keepdim: bool) -> Tensor:
    """Zeros are kept out of both powers, whose derivatives there would turn gradients into NaN."""
    is_zero = sizes == 0
    powers = ops.masked_fill(sizes, is_zero, 1) ** order
    total = ops.sum(ops.masked_fill(powers, is_zero, 0 if order > 0 else math.inf), dim, keepdim)
    is_zero = total == (0 if order > 0 else math.inf)
    return ops.masked_fill(ops.masked_fill(total, is_zero, 1) ** (1 / order), is_zero, 0)


def _norm_by_slabs(input: Tensor, order: float, dims: Sequence[int], keepdim: bool) -> Tensor:
    count = 32 if input.element_size() <= 4 else 64
    if math.isinf(order):
        extreme, combine = (ops.amax, ops.maximum) if order > 0 else (ops.amin, ops.minimum)
        return reduce_by_slabs(
            input, dims, keepdim, count, lambda x: extreme(ops.abs(x), dims, True), combine
        )

    def total(part: Tensor) -> Tensor:
        if order == 0:
            summed = tcore.promote_types(part.dtype.to_real(), tcore.float32)
            return ops.sum(part != 0, dims, True, dtype=summed)
        sizes = wide(ops.abs(part))
        return ops.sum(sizes if order == 1 else sizes.pow_(order), dims, True)

    sums = reduce_by_slabs(input, dims, keepdim, count, total, ops.add)
    return (sums if order in (0, 1) else sums.pow_(1 / order)).to(input.dtype.to_real())


def vector_norm(
    input: Tensor, order: complex, dim: Dims, keepdim: bool, dtype: tcore.dtype | None
) -> Tensor:
    input = in_norm_dtype(input, dtype)
    if isinstance(order, complex):
        raise RuntimeError(f"the order must be real, not {order}")
    if order == 2 and not (input.is_complex() and is_large_plain(input)):
        real = ops.abs(input) if input.dtype.is_complex else input
        return ops._euclidean_norm(real, dim, keepdim)
    if (order < 0 or order == math.inf) and 0 in reduced_sizes(input.shape, dim):
        raise RuntimeError(
            f"the order {order} needs at least one element, but the shape {tuple(input.shape)} "
            "has an empty dimension among those to reduce"
        )
    if is_large_plain(input):
        return _norm_by_slabs(input, order, _named(dim, input.ndim), keepdim)
    sizes = ops.abs(input)
    if math.isinf(order):
        return ops.amax(sizes, dim, keepdim) if order > 0 else ops.amin(sizes, dim, keepdim)
    if order == 0:
        return ops.sum(ops.masked_fill(sizes, sizes != 0, 1), dim, keepdim)
    if order == 1:
        return ops.sum(sizes, dim, keepdim)
    return _power_norm(wide(sizes), order, dim, keepdim).to(sizes.dtype)


def named_norm(
    input: Tensor, p: str, dim: Dims, keepdim: bool, dtype: tcore.dtype | None
) -> Tensor:
    if p == "nuc":
        return ops.linalg_matrix_norm(
            input, p, dim or tuple(range(input.ndim)), keepdim, dtype=dtype
        )
    if p != "fro":
        raise RuntimeError(f"p is {p!r}, but it must be a number, 'fro' or 'nuc'")
    if dim and len(dim) > 2:
        raise RuntimeError(f"p='fro' reduces at most two dimensions, not {dim}: use p=2")
    return vector_norm(input, 2, dim, keepdim, dtype)


def count_nonzero(input: Tensor, dim: int | Sequence[int] | None) -> Tensor:
    if not is_large_plain(input):
        return ops.sum(ops.ne(input, 0), dim)
    dims = _named(dim, input.ndim)
    return reduce_by_slabs(input, dims, False, 8, lambda x: x.bool().sum(dims, True), ops.add)


def equal(input: Tensor, other: Tensor) -> bool:
    if input.shape != other.shape:
        return False
    if is_large_plain(input, other):
        cut = outermost_dim(input, 8)
        pairs = zip(input.chunk(8, cut), other.chunk(8, cut), strict=True)
        return all(ops.all(ops.eq(a, b)) for a, b in pairs)
    return bool(ops.all(ops.eq(input, other)))


def hash_tensor(input: Tensor, dim: Sequence[int], keepdim: bool, mode: int) -> Tensor:
    if mode != 0:
        raise RuntimeError(f"the only mode is 0, not {mode}")
    if input.is_complex():
        raise NotImplementedError(f"not implemented for {input.dtype}")
    dims = _named(dim, input.ndim)[: input.ndim]
    if any(input.shape[d] == 0 for d in dims):
        kind = IndexError if dim else RuntimeError
        raise kind(f"cannot hash an empty dimension of shape {tuple(input.shape)}")

    def fold(part: Tensor, keepdim: bool = True) -> Tensor:
        bits = part.double().view(tcore.int64) if part.is_floating_point() else part.long()
        return ops._xor_reduce(bits, dims, keepdim)

    whole = input.detach()
    if whole.dtype not in (tcore.float64, tcore.int64) and is_large_plain(whole):
        return reduce_by_slabs(whole, dims, keepdim, 64, fold, ops.bitwise_xor).to(tcore.uint64)
    return fold(whole, keepdim).to(tcore.uint64)


def norm_except_dim(v: Tensor, pow: int, dim: int) -> Tensor:
    if dim == -1:
        return ops.linalg_vector_norm(v, pow)
    kept = wrap_dims([dim], v.ndim)[0]
    others = [d for d in range(v.ndim) if d != kept]
    return ops.linalg_vector_norm(v.unsqueeze(-1), pow, [*others, -1], True).squeeze(-1)
