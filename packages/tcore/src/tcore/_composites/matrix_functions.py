"""Powers, exponentials and products of matrices and vectors."""

from __future__ import annotations

import math
import warnings

import tcore
from tcore import Tensor, ops
from tcore._composites.views import wrap_dim
from tcore._matrices import check_inexact, check_matrices, check_same_dtype, check_shape, identity
from tcore._slabs import fill_by_slabs, is_large_plain, reduce_by_slabs
from tcore._widening import wide

# Below this norm, the Taylor series of exp is exact to rounding after these many terms.
_SERIES_NORM = 1.5
_SINGLE_TERMS, _DOUBLE_TERMS = 16, 20


def matrix_power(A: Tensor, n: int) -> Tensor:
    check_shape(A, square=True)
    if n == 0:
        # Selecting, with nothing of `A` chosen, gives it the gradient zero.
        return ops.where(A.new_ones(A.shape, dtype=tcore.bool), identity(A, A.shape[-1]), A)
    if n == 1:
        return A.clone(memory_format=tcore.contiguous_format)
    result = base = ops.linalg_inv(A) if n < 0 else A
    for bit in f"{abs(n):b}"[1:]:
        result = result @ result
        if bit == "1":
            result = result @ base
    return result


def _exp_series(A: Tensor, terms: int) -> Tensor:
    """Horner's rule in A^4, whose coefficients are cubics in A (Paterson and Stockmeyer, 1973)."""
    square = A @ A
    powers, fourth = (identity(A, A.shape[-1]), A, square, square @ A), square @ square
    total = fourth / float(math.factorial(terms))
    for start in range(terms - 4, -1, -4):
        for i in (3, 2, 1, 0):
            total.add_(powers[i], alpha=1 / math.factorial(start + i))
        total = total @ fourth if start else total
    return total


def matrix_exp(A: Tensor) -> Tensor:
    """exp(A) = exp(A / 2^s)^(2^s), with an s of its own for each matrix."""
    check_matrices(A, square=True)
    if A.shape[-1] == 1 or not A.numel() or A.is_meta:
        return A.contiguous().exp()
    norms = A.abs().sum(-2, True).amax(-1, True)
    halvings = (norms / _SERIES_NORM).log2().ceil().clamp(min=0).nan_to_num(0, 0)
    scale = ops.where(norms.isfinite(), (-halvings).exp2(), math.nan)
    terms = _SINGLE_TERMS if norms.dtype == tcore.float32 else _DOUBLE_TERMS
    result = _exp_series(A * scale, terms)
    for step in range(int(halvings.max())):
        result = ops.where(halvings > step, result @ result, result)
    return result.contiguous()


def _powers(x: Tensor, count: int) -> Tensor:
    x = x if x.dtype.is_floating_point or x.dtype.is_complex else x.long()
    rest = x.unsqueeze(-1).expand(*x.shape, max(count - 1, 0)).cumprod(-1)
    return ops.cat([x.new_ones((*x.shape, min(count, 1))), rest], -1)


def linalg_vander(x: Tensor, N: int | None) -> Tensor:
    if x.dtype in (tcore.bool, tcore.float16, tcore.bfloat16):
        raise RuntimeError(f"needs integers, or floats of 32 bits or more, not {x.dtype}")
    x = x if x.ndim else x.unsqueeze(0)
    count = x.shape[-1] if N is None else N
    if count < 2:
        raise RuntimeError(f"N, by default the last size, must be at least 2, not {count}")
    return _powers(x, count)


def vander(x: Tensor, N: int | None, increasing: bool) -> Tensor:
    if x.ndim != 1:
        raise RuntimeError(f"needs a vector, not shape {tuple(x.shape)}")
    if N is not None and N < 0:
        raise RuntimeError(f"N cannot be negative, but it is {N}")
    powers = _powers(x, x.shape[0] if N is None else N)
    return powers if increasing else powers.flip(-1)


def _cheapest_splits(sizes: list[int]) -> dict[tuple[int, int], int]:
    """Where best to split each run [i, j) of matrices, of which number i has `sizes[i]` rows."""
    count = len(sizes) - 1
    costs, splits = {(i, i + 1): 0 for i in range(count)}, {}
    for length in range(2, count + 1):
        for i, j in enumerate(range(length, count + 1)):
            costs[i, j], splits[i, j] = min(
                (costs[i, k] + costs[k, j] + sizes[i] * sizes[k] * sizes[j], k)
                for k in range(i + 1, j)
            )
    return splits


def multi_dot(tensors: tuple[Tensor, ...]) -> Tensor:
    shapes = [tuple(tensor.shape) for tensor in tensors]
    if len(tensors) < 2:
        raise RuntimeError(f"needs at least two tensors, not {len(tensors)}")
    first, *middle, last = tensors
    matrices = [
        first.unsqueeze(0) if first.ndim == 1 else first,
        *middle,
        last.unsqueeze(1) if last.ndim == 1 else last,
    ]
    if any(matrix.ndim != 2 for matrix in matrices):
        raise RuntimeError(f"needs matrices, or vectors at the two ends, not the shapes {shapes}")
    sizes = [matrices[0].shape[0], *(matrix.shape[1] for matrix in matrices)]
    if sizes[:-1] != [matrix.shape[0] for matrix in matrices]:
        raise RuntimeError(f"cannot multiply the shapes {shapes}: the inner sizes must be equal")
    splits = _cheapest_splits(sizes)

    def product(i: int, j: int) -> Tensor:
        if j == i + 1:
            return matrices[i]
        return ops.mm(product(i, splits[i, j]), product(splits[i, j], j))

    return product(0, len(matrices)).view(shapes[0][:-1] + shapes[-1][1:])


def vecdot(x: Tensor, y: Tensor, dim: int) -> Tensor:
    check_inexact(x)
    check_same_dtype(x, y)

    def sums(a: Tensor, b: Tensor, keepdim: bool = True) -> Tensor:
        return (wide(a).conj() * wide(b)).sum(dim, keepdim)

    if not (is_large_plain(x, y) or is_large_plain(y, x)):
        return sums(x, y, False).to(x.dtype)
    x, y = tcore.broadcast_tensors(x, y)
    return reduce_by_slabs(x, [wrap_dim(dim, x.ndim)], False, 16, sums, ops.add, y).to(x.dtype)


def _cross(x: Tensor, y: Tensor, dim: int) -> Tensor:
    a, b = wide(x).unbind(dim), wide(y).unbind(dim)
    return tcore.stack([a[i] * b[j] - a[j] * b[i] for i, j in ((1, 2), (2, 0), (0, 1))], dim)


def linalg_cross(input: Tensor, other: Tensor, dim: int) -> Tensor:
    if input.ndim != other.ndim or input.size(dim) != 3 or other.size(dim) != 3:
        raise RuntimeError(
            f"the shapes {tuple(input.shape)} and {tuple(other.shape)} need the same number of "
            f"dimensions, and size 3 in dimension {dim}"
        )
    check_same_dtype(input, other)
    if input.dtype == tcore.bool:
        raise NotImplementedError(f"needs numbers, not {input.dtype}")
    if not (is_large_plain(input, other) or is_large_plain(other, input)):
        return _cross(input, other, dim).to(input.dtype).contiguous()
    x, y = tcore.broadcast_tensors(input, other)
    cut = max(range(x.ndim), key=lambda d: (d != dim % x.ndim, min(x.shape[d], 32)))
    return fill_by_slabs(
        x.new_empty(x.shape),
        cut,
        lambda *span: _cross(x.narrow(cut, *span), y.narrow(cut, *span), dim),
    )


def cross(input: Tensor, other: Tensor, dim: int | None) -> Tensor:
    if dim is None:
        if 3 not in input.shape:
            raise RuntimeError(f"needs a dimension of size 3, not shape {tuple(input.shape)}")
        dim = input.shape.index(3)
        if dim != input.ndim - 1:
            message = (
                f"cross: dimension {dim} is the first of size 3; pass dim to say which is meant"
            )
            warnings.warn(message, stacklevel=2)
    return linalg_cross(input, other, dim)
