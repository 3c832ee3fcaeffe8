"""Medians, quantiles and extremes, and the sums and means that pass over NaN."""

from __future__ import annotations

import math

import tcore
from tcore import Tensor, ops
from tcore._composites.reductions import Dims
from tcore._composites.views import wrap_dim

_ROUNDINGS = {"lower": "floor", "higher": "ceil", "nearest": "round"}
_INTERPOLATIONS = ("linear", "midpoint", *_ROUNDINGS)
_LONGEST_IN_FLOAT32 = 2**24  # beyond it, float32 cannot name every rank


def _flat(input: Tensor) -> Tensor:
    """The elements as a vector. The median of none is NaN, cast to their dtype."""
    if input.numel():
        return input.reshape(-1)
    return tcore.full((1,), math.nan, device=input.device).to(input.dtype)


def median(input: Tensor) -> Tensor:
    return _flat(input).median(0)[0]


def nanmedian(input: Tensor) -> Tensor:
    return _flat(input).nanmedian(0)[0]


def _fractions(input: Tensor, q: Tensor | float) -> Tensor:
    if not isinstance(q, Tensor):
        if not 0 <= q <= 1:
            raise RuntimeError(f"q must be from 0 to 1, not {q}")
        return input.new_full((), q)
    if q.ndim > 1 or q.dtype != input.dtype:
        raise RuntimeError(
            f"q must be a number or a vector of {input.dtype} like the input, "
            f"not {q.dtype} of shape {tuple(q.shape)}"
        )
    if not q.is_meta and not ((q >= 0) & (q <= 1)).all():
        raise RuntimeError(f"q must be from 0 to 1, not {q.tolist()}")
    return q


def _quantile(
    input: Tensor, q: Tensor | float, dim: int | None, keepdim: bool, how: str, skips_nan: bool
) -> Tensor:
    if how not in _INTERPOLATIONS:
        raise RuntimeError(f"interpolation must be one of {_INTERPOLATIONS}, not {how!r}")
    if input.dtype not in (tcore.float32, tcore.float64) or input.numel() == 0:
        raise RuntimeError(
            f"needs some float32 or float64 elements, not {input.numel()} of {input.dtype}"
        )
    q = _fractions(input, q)
    axis = None if dim is None else wrap_dim(dim, input.ndim)
    whole = axis is None or input.ndim == 0
    ordered = (input.reshape(-1) if whole else input.movedim(axis or 0, -1)).sort()[0]
    length = ordered.shape[-1]

    fractions = q.reshape(-1) if length <= _LONGEST_IN_FLOAT32 else q.reshape(-1).double()
    if skips_nan:
        numbers = length - ordered.isnan().sum(-1, keepdim=True)
        ranks = fractions * (numbers - 1).clamp_min(0)
    else:  # NaN sorts last
        ranks = tcore.where(ordered[..., -1:].isnan(), length - 1, fractions * (length - 1))

    if how in _ROUNDINGS:
        values = ordered.gather(-1, getattr(ranks.detach(), _ROUNDINGS[how])().long())
    else:
        below = ranks.detach().long()
        weights = ranks - below if how == "linear" else tcore.full_like(ranks, 0.5)
        upper = ordered.gather(-1, ranks.detach().ceil().long())
        values = ordered.gather(-1, below).lerp(upper, weights.to(input.dtype))

    shape = [1 if whole or d == axis else n for d, n in enumerate(input.shape)]
    return values.movedim(-1, 0).view((*q.shape, *(shape if keepdim else ordered.shape[:-1])))


def quantile(
    input: Tensor, q: Tensor | float, dim: int | None, keepdim: bool, interpolation: str
) -> Tensor:
    return _quantile(input, q, dim, keepdim, interpolation, skips_nan=False)


def nanquantile(
    input: Tensor, q: Tensor | float, dim: int | None, keepdim: bool, interpolation: str
) -> Tensor:
    return _quantile(input, q, dim, keepdim, interpolation, skips_nan=True)


def aminmax(input: Tensor, dim: int | None, keepdim: bool) -> tuple[Tensor, Tensor]:
    if dim is None and input.numel() == 0:
        raise RuntimeError(f"the shape {tuple(input.shape)} has no elements: give a `dim` that has")
    return ops.amin(input, dim, keepdim), ops.amax(input, dim, keepdim)


def nansum(input: Tensor, dim: Dims, keepdim: bool, dtype: tcore.dtype | None) -> Tensor:
    if input.is_complex():
        raise RuntimeError(f"needs a real tensor, not one of {input.dtype}")
    if input.is_floating_point():
        if dtype is None or dtype.is_floating_point:
            return ops._floating_nansum(input, dim, keepdim, dtype)
        input = input.masked_fill(input.isnan(), 0)
    return ops.sum(input, dim, keepdim, dtype=dtype)


def nanmean(input: Tensor, dim: Dims, keepdim: bool, dtype: tcore.dtype | None) -> Tensor:
    dtype = input.dtype if dtype is None else dtype
    if not (input.is_floating_point() and (dtype.is_floating_point or dtype.is_complex)):
        raise RuntimeError(f"needs a floating tensor and dtype, not {input.dtype} and {dtype}")
    total = nansum(input, dim, keepdim, tcore.promote_types(dtype, tcore.float32))
    return (total / ops.sum(input == input, dim, keepdim)).to(dtype)
