"""The derivatives of reductions that are too long for one line of the schema."""

from __future__ import annotations

import math

import tcore
from tcore import Tensor, ops
from tcore._composites.reductions import Dims, reduced_sizes
from tcore._slabs import is_large_plain, outermost_dim, spans
from tcore._widening import wide, widens_itself


def mean(grad: Tensor, size: tuple[int, ...], dim: Dims, keepdim: bool) -> Tensor:
    return ops._unreduce(grad / math.prod(reduced_sizes(size, dim)), size, dim, keepdim)


def _products_of_others(x: Tensor, dim: int | None) -> Tensor:
    """For each element, the product of the rest of a dimension, or of the tensor.

    It multiplies the two halves and recurses on the products. With no division, zeros are no
    special case, in this derivative or in higher ones.
    """
    if dim is None or x.ndim == 0:
        return ops.reshape(_products_of_others(ops.reshape(x, [-1]), 0), x.shape)
    length = x.shape[dim]
    if length <= 1:
        return ops.ones_like(x)
    if length % 2:
        x = ops.cat([x, ops.ones_like(x.narrow(dim, 0, 1))], dim)
    first, second = x.chunk(2, dim)
    rest = _products_of_others(first * second, dim)
    return ops.cat([rest * second, rest * first], dim).narrow(dim, 0, length)


def _prod_by_slabs(grad: Tensor, input: Tensor, dim: int | None, dtype: tcore.dtype) -> Tensor:
    """`grad` has the shape of `input`."""
    cut = outermost_dim(input, 16)
    parts = list(spans(input.shape[cut], 16))
    result = ops.empty_like(input, dtype=dtype)

    def slab(span: tuple[int, int]) -> Tensor:
        return wide(input.narrow(cut, *span).to(dtype))

    outside = None
    if dim is None or dim % input.ndim == cut:
        totals = [x.prod() if dim is None else x.prod(dim, True) for x in map(slab, parts)]
        outside = _products_of_others(ops.stack(totals), 0)
    for i, span in enumerate(parts):
        others = _products_of_others(slab(span), dim)
        if outside is not None:
            others = others * outside[i]
        result.narrow(cut, *span).copy_(grad.narrow(cut, *span) * ops.conj(others))
    return result


@widens_itself
def prod(grad: Tensor, input: Tensor, dim: int | None, keepdim: bool) -> Tensor:
    dtype = tcore.promote_types(input.dtype, grad.dtype)
    grad = ops._unreduce(grad, input.shape, dim, keepdim)
    if is_large_plain(input, grad):
        return _prod_by_slabs(grad, input, dim, dtype)
    return grad * ops.conj(_products_of_others(wide(input.to(dtype)), dim))


def selection(
    grad: Tensor, size: tuple[int, ...], dim: int, indices: Tensor, keepdim: bool
) -> Tensor:
    if size and not keepdim:
        grad, indices = ops.unsqueeze(grad, dim), ops.unsqueeze(indices, dim)
    return ops.scatter(ops.new_zeros(grad, size), dim, indices, grad)


@widens_itself
def moments(
    grad_variance: Tensor,
    grad_mean: Tensor,
    input: Tensor,
    center: Tensor,
    dim: Dims,
    correction: float | None,
    keepdim: bool,
) -> Tensor:
    def repeated(x: Tensor) -> Tensor:
        return ops._unreduce(x, input.shape, dim, keepdim)

    count = math.prod(reduced_sizes(input.shape, dim))
    freedom = max(count - (1 if correction is None else correction), 0)
    slope = repeated(2 * wide(grad_variance) / freedom)
    level = repeated(wide(grad_mean) / count)
    if is_large_plain(input, center, slope, level):
        return (input - repeated(wide(center))).mul_(slope).add_(level)
    return slope * (input - repeated(wide(center))) + level


def over_root(grad: Tensor, root: Tensor) -> Tensor:
    is_zero = root == 0
    return ops.masked_fill(grad / ops.masked_fill(root, is_zero, 1), is_zero, 0)
