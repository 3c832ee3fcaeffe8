"""The derivatives of reductions that are too long for one line of the schema."""

from __future__ import annotations

import math

import tcore
from tcore import Tensor, ops
from tcore._composites.reductions import Dims, reduced_sizes
from tcore._widening import wide, widens_itself


def mean(grad: Tensor, size: tuple[int, ...], dim: Dims, keepdim: bool) -> Tensor:
    return ops._unreduce(grad / math.prod(reduced_sizes(size, dim)), size, dim, keepdim)


def _products_of_others(x: Tensor) -> Tensor:
    """For each element, the product of the rest of its last dimension.

    It multiplies neighbours and recurses on the products. With no division, zeros are no special
    case, in this derivative or in higher ones.
    """
    length = x.shape[-1]
    if length <= 1:
        return ops.ones_like(x)
    if length % 2:
        x = ops.cat([x, ops.ones_like(x[..., :1])], -1)
    even, odd = x[..., 0::2], x[..., 1::2]
    rest = _products_of_others(even * odd)
    return ops.reshape(ops.stack([rest * odd, rest * even], -1), x.shape)[..., :length]


def prod(grad: Tensor, input: Tensor, dim: int | None, keepdim: bool) -> Tensor:
    input = input.to(tcore.promote_types(input.dtype, grad.dtype))
    if dim is None or input.ndim == 0:
        others = ops.reshape(_products_of_others(ops.reshape(input, [-1])), input.shape)
    else:
        others = ops.transpose(_products_of_others(ops.transpose(input, dim, -1)), dim, -1)
    return ops._unreduce(grad, input.shape, dim, keepdim) * ops.conj(others)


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
    return slope * (input - repeated(wide(center))) + repeated(wide(grad_mean) / count)


def over_root(grad: Tensor, root: Tensor) -> Tensor:
    is_zero = root == 0
    return ops.masked_fill(grad / ops.masked_fill(root, is_zero, 1), is_zero, 0)
