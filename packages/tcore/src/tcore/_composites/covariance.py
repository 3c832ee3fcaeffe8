"""Covariance and correlation."""

from __future__ import annotations

import functools
import warnings

import tcore
from tcore import Tensor
from tcore._slabs import is_large_plain
from tcore._widening import HALVES, wide, widens_itself


def _check_weights(name: str, weights: Tensor, count: int, floating: bool) -> None:
    is_integer = weights.dtype != tcore.bool and tcore.can_cast(weights.dtype, tcore.int64)
    suits = weights.is_floating_point() if floating else is_integer
    if not suits or weights.ndim > 1 or weights.numel() != count:
        raise RuntimeError(
            f"{name} must be {count} {'floats' if floating else 'integers'} in a vector, "
            f"not {weights.dtype} of shape {tuple(weights.shape)}"
        )
    if count and not weights.is_meta and not weights.min() >= 0:
        raise RuntimeError(f"{name} must be at least 0, but one is {weights.min().item()}")


def _centred_products(rows: Tensor) -> Tensor:
    """In float32, for halves. Long rows are taken a band of columns at a time."""
    means = rows.mean(1, True, dtype=tcore.float32)
    bands = rows.chunk(min((rows.shape[1] - 1) // len(rows) + 1, 16), 1)
    products = (centred @ centred.mT for centred in (band - means for band in bands))
    return functools.reduce(Tensor.add_, products)


@widens_itself
def cov(input: Tensor, correction: int, fweights: Tensor | None, aweights: Tensor | None) -> Tensor:
    if input.ndim > 2 or input.dtype == tcore.bool:
        raise RuntimeError(
            f"expected numbers in at most two dimensions, "
            f"not {input.dtype} of shape {tuple(input.shape)}"
        )
    rows = tcore.atleast_2d(input)
    count = rows.shape[1]
    weights = fweights
    if fweights is not None:
        _check_weights("fweights", fweights, count, floating=False)
    if aweights is not None:
        _check_weights("aweights", aweights, count, floating=True)
        aweights = wide(aweights)
        weights = aweights if fweights is None else fweights * aweights

    if weights is None:
        total = rows.new_full((), count, dtype=tcore.int64)
    else:
        total = weights.sum()
        if count and not total.is_meta and total == 0:
            raise RuntimeError("the weights must not add up to 0")
    if weights is None or aweights is None:
        freedom = total - correction
    else:
        freedom = total - correction * (weights * aweights).sum() / total
    if not freedom.is_meta and freedom <= 0:
        warnings.warn(f"cov: correction={correction} leaves no degrees of freedom", stacklevel=2)
        freedom = tcore.zeros_like(freedom)

    def weighted(values: Tensor) -> Tensor:
        return values if weights is None else values * weights

    widens = rows.dtype in HALVES and not tcore.is_autocast_enabled("cpu")
    if widens and weights is None and is_large_plain(rows):
        return _centred_products(rows).div_(freedom).squeeze()
    rows = wide(rows)
    centred = rows - weighted(rows).sum(1, keepdim=True) / total
    products = centred @ weighted(centred).mH
    del centred
    return (products / freedom).squeeze()


@widens_itself
def corrcoef(input: Tensor) -> Tensor:
    covariance = cov(input, 1, None, None)
    if not covariance.ndim:
        return covariance / covariance
    deviations = tcore.real(covariance.diagonal()).sqrt()
    ratios = covariance / deviations.unsqueeze(1) / deviations
    # Rounding can leave a ratio just outside its range.
    if ratios.is_complex():
        return tcore.complex(ratios.real.clamp(-1, 1), ratios.imag.clamp(-1, 1))
    return ratios.clamp(-1, 1)
