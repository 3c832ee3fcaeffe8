"""Norms of matrices, and condition numbers."""

from __future__ import annotations

import math

import tcore
from tcore import Tensor, ops
from tcore._composites.reductions import Dims, in_norm_dtype, reduced_sizes
from tcore._matrices import check_matrices, check_shape, real_dtype

Order = complex | str


def _check_order(order: Order) -> None:
    if order not in ("fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf) or isinstance(order, complex):
        raise RuntimeError(
            f"the order is {order!r}, but for matrices it must be 'fro', 'nuc', or 1, 2 or inf "
            "with either sign"
        )


def _extreme(sizes: Tensor, largest: bool) -> Tensor:
    if not largest:
        return sizes.amin(-1)
    return sizes.amax(-1) if sizes.shape[-1] else sizes.sum(-1)


def matrix_norm(
    A: Tensor, order: Order, dim: tuple[int, ...], keepdim: bool, dtype: tcore.dtype | None
) -> Tensor:
    check_shape(A)
    A = in_norm_dtype(A, dtype)
    reduced_sizes(A.shape, dim)
    if len(dim) != 2 or dim[0] % A.ndim == dim[1] % A.ndim:
        raise RuntimeError(f"dim must be two different dimensions, not {dim}")
    _check_order(order)
    if order == "fro":
        return ops.linalg_vector_norm(A, 2, dim, keepdim)
    matrices = A.movedim(dim, (-2, -1))
    if order in ("nuc", 2, -2):
        check_matrices(matrices, halves=RuntimeError)
        sizes = ops.linalg_svdvals(matrices)
    else:
        sizes = ops.linalg_vector_norm(matrices, 1, (-2 if order in (1, -1) else -1,))
    result = sizes.sum(-1) if isinstance(order, str) else _extreme(sizes, order.real > 0)
    for d in sorted(d % A.ndim for d in dim) if keepdim else ():
        result = result.unsqueeze(d)
    return result


def norm(
    input: Tensor, order: Order | None, dim: Dims, keepdim: bool, dtype: tcore.dtype | None
) -> Tensor:
    count = input.ndim if dim is None else len(dim)
    if count not in (1, 2) and not (order is None and dim is None):
        got = f"shape {tuple(input.shape)} and no dim" if dim is None else f"dim={dim}"
        raise RuntimeError(f"needs one or two dimensions to reduce, but got {got}")
    if isinstance(order, str) or (order is not None and count == 2):
        return matrix_norm(input, order, (0, 1) if dim is None else dim, keepdim, dtype)
    return ops.linalg_vector_norm(input, 2 if order is None else order, dim, keepdim, dtype=dtype)


def cond(A: Tensor, p: Order | None) -> Tensor:
    order = 2 if p is None else p
    _check_order(order)
    check_matrices(A, square=order not in (2, -2))
    if not A.numel():
        return A.new_zeros(A.shape[:-2], dtype=real_dtype(A.dtype))
    if order in (2, -2):
        values = ops.linalg_svdvals(A)
        return values[..., 0] / values[..., -1] if order == 2 else values[..., -1] / values[..., 0]
    if order == "nuc":
        values = ops.linalg_svdvals(A)
        return values.sum(-1) * values.reciprocal().sum(-1)
    inverse, info = ops.linalg_inv_ex(A)
    first, second = (matrix_norm(each, order, (-2, -1), False, None) for each in (A, inverse))
    return (first * second).masked_fill(info != 0, math.inf)
