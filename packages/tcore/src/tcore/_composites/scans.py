"""The derivatives of scans, which are linear recurrences run backwards."""

from __future__ import annotations

import math

import tcore
from tcore import Tensor, ops


def _previous(x: Tensor, dim: int, first: float) -> Tensor:
    """`x` moved one place along a dimension, with `first` in the place that this leaves."""
    if x.ndim == 0 or x.shape[dim] <= 1:
        return ops.full_like(x, first)
    head = ops.full_like(x.narrow(dim, 0, 1), first)
    return ops.cat([head, x.narrow(dim, 0, x.shape[dim] - 1)], dim)


def recurrence_backward(
    grad: Tensor, factors: Tensor, result: Tensor, dim: int, backwards: bool
) -> tuple[Tensor, Tensor]:
    to_terms = ops._recurrence(ops.conj(factors), grad, dim, not backwards)
    earlier, later = (to_terms, ops.conj(result)) if backwards else (ops.conj(result), to_terms)
    return _previous(earlier, dim, 0) * later, to_terms


def cumprod_backward(grad: Tensor, input: Tensor, result: Tensor, dim: int) -> Tensor:
    """The product of all before an element, times the gradients of all after it, carried back."""
    after = ops._recurrence(ops.conj(input.to(grad.dtype)), grad, dim, True)
    return ops.conj(_previous(result, dim, 1)) * after


def logcumsumexp_backward(grad: Tensor, input: Tensor, result: Tensor, dim: int) -> Tensor:
    """The sum over j >= i of grad[j] * exp(input[i] - result[j]), in factors that are at most 1."""
    is_empty = ops.real(result) == -math.inf
    result = result.masked_fill(is_empty, tcore.finfo(result.dtype).min)
    shrinkage = ops.conj(ops.exp(_previous(result, dim, -math.inf) - result))
    shares = ops.conj(ops.exp(input - result))
    # The weights behind each result would add up to 1, had it not been rounded.
    totals = ops._recurrence(shrinkage.detach(), shares.detach(), dim, False)
    return shares * ops._recurrence(shrinkage, grad / totals.masked_fill(is_empty, 1), dim, True)
