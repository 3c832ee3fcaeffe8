"""Distances between rows, and the clipping of norms."""

from __future__ import annotations

import math
from collections.abc import Iterator

import tcore
from tcore import Tensor, ops
from tcore._composites.views import require_rank, wrap_dim
from tcore._slabs import is_large_plain
from tcore._widening import HALVES, alike, slabbed, wide, widens_itself

# By `compute_mode`: with more rows than this, Euclidean distances come from a matrix product.
_MOST_ROWS_WITHOUT_PRODUCT = {
    "use_mm_for_euclid_dist_if_necessary": 25,
    "use_mm_for_euclid_dist": -1,
    "donot_use_mm_for_euclid_dist": math.inf,
}


def _check_points(points: Tensor, p: float) -> None:
    if not points.is_floating_point():
        raise RuntimeError(f"expected floating points, not {points.dtype}")
    if not p >= 0:
        raise RuntimeError(f"p must be at least 0, not {p}")


def cdist(x1: Tensor, x2: Tensor, p: float, compute_mode: str) -> Tensor:
    if compute_mode not in _MOST_ROWS_WITHOUT_PRODUCT:
        modes = list(_MOST_ROWS_WITHOUT_PRODUCT)
        raise ValueError(f"compute_mode must be one of {modes}, not {compute_mode!r}")
    _check_points(x1, p)
    if min(x1.ndim, x2.ndim) < 2 or x1.shape[-1] != x2.shape[-1] or x1.dtype != x2.dtype:
        raise RuntimeError(
            f"expected the shapes (..., m, d) and (..., n, d) in one dtype, but got "
            f"{tuple(x1.shape)} of {x1.dtype} and {tuple(x2.shape)} of {x2.dtype}"
        )
    if p == 2 and max(x1.shape[-2], x2.shape[-2]) > _MOST_ROWS_WITHOUT_PRODUCT[compute_mode]:
        return ops._euclidean_dist(wide(x1), wide(x2)).to(x1.dtype)
    batch = tcore.broadcast_shapes(x1.shape[:-2], x2.shape[:-2])
    left, right = (wide(x).expand(*batch, -1, -1) for x in (x1, x2))
    return ops._cdist_forward(left, right, p).to(x1.dtype)


def by_product(x1: Tensor, x2: Tensor) -> Tensor:
    """|a - b|^2 is the dot product of (-2a, |a|^2, 1) and (b, 1, |b|^2)."""
    norms1, norms2 = ((x * x).sum(-1, keepdim=True) for x in (x1, x2))
    left = tcore.cat([x1 * -2, norms1, tcore.ones_like(norms1)], -1)
    right = tcore.cat([x2, tcore.ones_like(norms2), norms2], -1)
    return (left @ right.mT).clamp_min_(0).sqrt_()


def by_product_backward(grad: Tensor, x1: Tensor, x2: Tensor, distances: Tensor) -> Tensor:
    weights = ops._root_backward(grad, distances)
    return x1 * weights.sum(-1, keepdim=True) - weights @ x2


def _slopes(differences: Tensor, distances: Tensor, p: float) -> Tensor:
    """The derivative of a norm by each element, taken as 0 where the element is 0."""
    if p == 0:
        return tcore.zeros_like(differences)
    if p == 1:
        return differences.sign()
    if p == math.inf:
        return differences.sign() * (differences.abs() == distances)
    ratios = differences / distances.masked_fill(distances == 0, 1)
    if p == 2:
        return ratios
    return ratios.sign() * ratios.abs().masked_fill(ratios == 0, 1) ** (p - 1)


def by_differences_backward(
    grad: Tensor, x1: Tensor, x2: Tensor, p: float, distances: Tensor
) -> Tensor:
    """For second derivatives. Unlike the kernel, it stores every difference."""
    slopes = _slopes(x1.unsqueeze(-2) - x2.unsqueeze(-3), distances.unsqueeze(-1), p)
    return (grad.unsqueeze(-2) @ slopes).squeeze(-2)


def pdist(input: Tensor, p: float) -> Tensor:
    if input.ndim != 2:
        raise RuntimeError(f"expected a matrix, but the shape is {tuple(input.shape)}")
    _check_points(input, p)
    if input.requires_grad and tcore.is_grad_enabled():
        return tcore.cat(list(_distances_by_bands(input, p)))
    result = input.new_empty(math.comb(input.shape[0], 2))
    filled = 0
    for part in _distances_by_bands(input, p):
        result[filled : (filled := filled + len(part))] = part
    return result


def _distances_by_bands(input: Tensor, p: float) -> Iterator[Tensor]:
    count = input.shape[0]
    # Bands of rows, each against the rows from its first on, skip most of the lower triangle.
    step = max(count // 32, 32)
    for start in range(0, max(count, 1), step):
        band = ops._cdist_forward(input[start : start + step], input[start:], p)
        rows, columns = band.shape
        if band.is_meta:
            yield band.flatten()[rows * (rows + 1) // 2 :]
        else:
            yield band[band.new_ones((rows, columns), dtype=tcore.bool).triu(1)]


def renorm(input: Tensor, p: complex, dim: int, maxnorm: complex) -> Tensor:
    if isinstance(p, complex) or isinstance(maxnorm, complex) or not (p > 0 and maxnorm >= 0):
        raise RuntimeError(f"expected real p > 0 and maxnorm >= 0, not {p} and {maxnorm}")
    require_rank(input, 2)
    dim = wrap_dim(dim, input.ndim)
    norms = ops.linalg_vector_norm(input, p, [d for d in range(input.ndim) if d != dim], True)
    within = ~(norms > maxnorm)
    # Masking the divisor too keeps the gradient finite when `maxnorm` is infinite.
    factors = (maxnorm / (norms + 1e-7).masked_fill(within, 1)).masked_fill(within, 1)
    if not input.is_contiguous() and is_large_plain(input):
        return input.contiguous().mul_(factors)
    return (input * factors).contiguous()


@widens_itself
@slabbed(lambda x1, x2, *_: alike(x1, x2, along=(-1,)))
def pairwise_distance(x1: Tensor, x2: Tensor, p: float, eps: float, keepdim: bool) -> Tensor:
    is_half = x1.dtype in HALVES
    if is_half and (x1.dtype, x1.shape) == (x2.dtype, x2.shape) and is_large_plain(x1, x2):
        shifted = wide(x1).sub_(x2).add_(eps)
    else:
        # The subtraction promotes a half `x2`, unless `x1` has no dimensions.
        shifted = wide(x1) - (x2 if x1.ndim else wide(x2)) + eps
    return ops.linalg_vector_norm(shifted, p, -1, keepdim)


def _unit_vectors(x: Tensor, dim: int, eps: float) -> Tensor:
    length = ops.linalg_vector_norm(x, 2, dim, True)
    # The floor changes the value and not the gradient, which so does not vanish below it.
    return x / (length.detach().clamp_min(eps) + (length - length.detach()).nan_to_num())


@widens_itself
@slabbed(lambda x1, x2, dim, _: alike(x1, x2, along=(dim,)))
def cosine_similarity(x1: Tensor, x2: Tensor, dim: int, eps: float) -> Tensor:
    if not eps >= 0:
        raise RuntimeError(f"eps is {eps}, but it must not be negative")
    dtype = tcore.result_type(x1, x2)
    if not dtype.is_floating_point:
        raise RuntimeError(f"needs a floating tensor, not {x1.dtype} and {x2.dtype}")
    shape = tcore.broadcast_shapes(x1.shape, x2.shape)

    def unit(x: Tensor) -> Tensor:
        x = x.to(tcore.promote_types(dtype, tcore.float32)).reshape(
            (1,) * (len(shape) - x.ndim) + x.shape
        )
        if shape and x.size(dim) != shape[dim]:
            x = x.expand(shape)
        return _unit_vectors(x, dim, eps)

    return ops.sum(unit(x1) * unit(x2), dim)
