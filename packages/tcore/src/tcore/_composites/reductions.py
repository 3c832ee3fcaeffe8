"""Reductions that are built from other reductions."""

from __future__ import annotations

import math
from collections.abc import Sequence

import tcore
from tcore import Tensor, ops
from tcore._composites.views import wrap_dims
from tcore._widening import Slabs, is_large_plain_half, slabbed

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


@slabbed(lambda _, dim, keepdim: Slabs(1, tuple(dim)) if dim else None)
def logsumexp(input: Tensor, dim: tuple[int, ...], keepdim: bool) -> Tensor:
    if not (input.dtype.is_floating_point or input.dtype.is_complex):
        input = input.to(tcore.get_default_dtype())
    if input.numel() == 0:
        return ops.sum(input, dim, keepdim) - math.inf
    shift = ops.amax(ops.real(ops.detach(input)), dim, keepdim)
    shift = ops.masked_fill(shift, ops.isinf(shift), 0)
    shifted = input - ops._unreduce(shift, input.shape, dim, keepdim)
    return ops.log(ops.sum(ops.exp(shifted), dim, keepdim)) + shift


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


def vector_norm(
    input: Tensor, order: complex, dim: Dims, keepdim: bool, dtype: tcore.dtype | None
) -> Tensor:
    input = in_norm_dtype(input, dtype)
    if isinstance(order, complex):
        raise RuntimeError(f"the order must be real, not {order}")
    if order == 2:
        real = ops.abs(input) if input.dtype.is_complex else input
        return ops._euclidean_norm(real, dim, keepdim)
    if (order < 0 or order == math.inf) and 0 in reduced_sizes(input.shape, dim):
        raise RuntimeError(
            f"the order {order} needs at least one element, but the shape {tuple(input.shape)} "
            "has an empty dimension among those to reduce"
        )
    sizes = ops.abs(input)
    if math.isinf(order):
        return ops.amax(sizes, dim, keepdim) if order > 0 else ops.amin(sizes, dim, keepdim)
    if order == 0:
        return ops.sum(ops.masked_fill(sizes, sizes != 0, 1), dim, keepdim)
    if order == 1:
        return ops.sum(sizes, dim, keepdim)
    wide = sizes.to(tcore.promote_types(sizes.dtype, tcore.float32))
    return _power_norm(wide, order, dim, keepdim).to(sizes.dtype)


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
    if dim in (None, ()) and is_large_plain_half(input):
        # A whole mask would be half as large as the input.
        return ops.stack([ops.ne(part, 0).sum() for part in input.chunk(8)]).sum()
    return ops.sum(ops.ne(input, 0), dim)


def equal(input: Tensor, other: Tensor) -> bool:
    if input.shape != other.shape:
        return False
    if is_large_plain_half(input, other):
        return all(
            ops.all(ops.eq(a, b)) for a, b in zip(input.chunk(8), other.chunk(8), strict=True)
        )
    return bool(ops.all(ops.eq(input, other)))


def hash_tensor(input: Tensor, dim: Sequence[int], keepdim: bool, mode: int) -> Tensor:
    if mode != 0:
        raise RuntimeError(f"the only mode is 0, not {mode}")
    if input.is_complex():
        raise NotImplementedError(f"not implemented for {input.dtype}")
    dims = (wrap_dims(dim, input.ndim) or range(input.ndim))[: input.ndim]
    if any(input.shape[d] == 0 for d in dims):
        kind = IndexError if dim else RuntimeError
        raise kind(f"cannot hash an empty dimension of shape {tuple(input.shape)}")
    wide = tcore.float64 if input.is_floating_point() else tcore.int64
    # Parts of the longest dimension are folded into the first, to keep the copies small.
    longest = max(dims, key=input.size, default=None)
    whole = input.detach()
    count = 64 if is_large_plain_half(whole) else 16
    first, *others = (
        [whole] if longest is None or whole.numel() < 1 << 16 else whole.chunk(count, longest)
    )
    bits = first.to(wide, copy=True).view(tcore.int64)
    for part in others:
        bits[tuple(map(slice, part.shape))].bitwise_xor_(part.to(wide).view(tcore.int64))
    for d in dims:
        while half := bits.shape[d] // 2:
            rest = bits.shape[d] - half
            bits.narrow(d, 0, half).bitwise_xor_(bits.narrow(d, rest, half))
            bits = bits.narrow(d, 0, rest)
    return (bits if keepdim else bits.squeeze(list(dims))).to(tcore.uint64)


def norm_except_dim(v: Tensor, pow: int, dim: int) -> Tensor:
    if dim == -1:
        return ops.linalg_vector_norm(v, pow)
    kept = wrap_dims([dim], v.ndim)[0]
    others = [d for d in range(v.ndim) if d != kept]
    return ops.linalg_vector_norm(v.unsqueeze(-1), pow, [*others, -1], True).squeeze(-1)
