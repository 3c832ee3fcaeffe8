"""Reductions and normalisations over the elements where a mask is true.

>>> tcore.masked.mean(tcore.tensor([1.0, 2.0, 9.0]), 0, mask=tcore.tensor([True, True, False]))
tensor(1.5000)
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import tcore
from tcore import Tensor
from tcore._dtype import dtype as DType

__all__ = ["amax", "amin", "log_softmax", "mean", "softmax", "std", "sum", "var"]

Dims = int | Sequence[int] | None


def _filled(input: Tensor, mask: Tensor | None, value: float, dtype: DType | None) -> Tensor:
    input = input.to(dtype or input.dtype)
    return input if mask is None else input.masked_fill(~mask.bool().expand_as(input), value)


def _extreme(input: Tensor, sign: int) -> float:
    if input.is_floating_point():
        return sign * math.inf
    limits = tcore.iinfo(input.dtype)
    return limits.max if sign > 0 else limits.min


def _count(input: Tensor, dim: Dims, keepdim: bool, mask: Tensor | None) -> Tensor:
    present = input.new_ones((), dtype=tcore.bool) if mask is None else mask.bool()
    return present.expand_as(input).sum(dim, keepdim)


def sum(
    input: Tensor,
    dim: Dims = None,
    *,
    keepdim: bool = False,
    dtype: DType | None = None,
    mask: Tensor | None = None,
) -> Tensor:
    """The sum of the chosen elements."""
    return _filled(input, mask, 0, None).sum(dim, keepdim, dtype=dtype)


def amax(
    input: Tensor,
    dim: Dims = None,
    *,
    keepdim: bool = False,
    dtype: DType | None = None,
    mask: Tensor | None = None,
) -> Tensor:
    """The greatest of the chosen elements, or the dtype's least value if there is none."""
    filled = _filled(input, mask, _extreme(input, -1), None)
    return filled.amax(() if dim is None else dim, keepdim).to(dtype or input.dtype)


def amin(
    input: Tensor,
    dim: Dims = None,
    *,
    keepdim: bool = False,
    dtype: DType | None = None,
    mask: Tensor | None = None,
) -> Tensor:
    """The least of the chosen elements, or the dtype's greatest value if there is none."""
    filled = _filled(input, mask, _extreme(input, 1), None)
    return filled.amin(() if dim is None else dim, keepdim).to(dtype or input.dtype)


def mean(
    input: Tensor,
    dim: Dims = None,
    *,
    keepdim: bool = False,
    dtype: DType | None = None,
    mask: Tensor | None = None,
) -> Tensor:
    """The mean of the chosen elements, or NaN if there is none."""
    total = sum(input, dim, keepdim=keepdim, dtype=dtype, mask=mask)
    return total / _count(input, dim, keepdim, mask)


def var(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    *,
    correction: float | None = None,
    keepdim: bool = False,
    dtype: DType | None = None,
    mask: Tensor | None = None,
) -> Tensor:
    """The variance of the chosen elements."""
    if correction is None:
        correction = 1 if unbiased is None else int(unbiased)
    elif unbiased is not None:
        raise AssertionError("masked.var: give unbiased or correction, not both")
    deviations = input - mean(input, dim, keepdim=True, dtype=dtype, mask=mask)
    total = _filled(deviations, mask, 0, dtype).abs().square().sum(dim, keepdim)
    return total / (_count(input, dim, keepdim, mask) - correction).clamp_min(0).to(total.dtype)


def std(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    *,
    correction: float | None = None,
    keepdim: bool = False,
    dtype: DType | None = None,
    mask: Tensor | None = None,
) -> Tensor:
    """The square root of `var`."""
    return var(
        input, dim, unbiased, correction=correction, keepdim=keepdim, dtype=dtype, mask=mask
    ).sqrt()


def softmax(
    input: Tensor, dim: int, *, dtype: DType | None = None, mask: Tensor | None = None
) -> Tensor:
    """The softmax of the chosen elements, with zero for the others."""
    return _filled(input, mask, -math.inf, dtype).softmax(dim)


def log_softmax(
    input: Tensor, dim: int, *, dtype: DType | None = None, mask: Tensor | None = None
) -> Tensor:
    """The logarithm of `softmax`."""
    return _filled(input, mask, -math.inf, dtype).log_softmax(dim)
