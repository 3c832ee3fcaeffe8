"""Dropout: a draw for each element or channel, and an affine map that it decides."""

from __future__ import annotations

import functools
import math

import tcore
from tcore import Tensor, ops
from tcore._composites.activation import SELU_ALPHA, SELU_SCALE

_SELU_FLOOR = -SELU_ALPHA * SELU_SCALE


def _check_probability(p: float) -> None:
    if not 0 <= p <= 1:
        raise RuntimeError(f"p must be in [0, 1], but it is {p}")


def _kept(input: Tensor, p: float, channels: bool) -> Tensor:
    if not channels:
        return ops.empty_like(input).bernoulli_(1 - p)
    if input.ndim < 2:
        raise RuntimeError(
            f"the input must be (batch, channels, ...), but its shape is {tuple(input.shape)}"
        )
    return input.new_empty((*input.shape[:2], *[1] * (input.ndim - 2))).bernoulli_(1 - p)


def _drop(
    input: Tensor,
    p: float,
    train: bool,
    channels: bool = False,
    alpha: bool = False,
    inplace: bool = False,
) -> Tensor:
    _check_probability(p)
    if not train or p == 0 or input.numel() == 0:
        return input
    multiply = input.mul_ if inplace else input.mul
    if p == 1:
        return multiply(input.new_zeros(()))
    kept = _kept(input, p, channels)
    if not alpha:
        return multiply(kept.div_(1 - p))
    # An element becomes scale * (x if kept else floor) - scale * p * floor.
    scale = 1 / math.sqrt((_SELU_FLOOR**2 * p + 1) * (1 - p))
    shift = ops.rsub(kept, 1 - p).mul_(scale * _SELU_FLOOR)
    return multiply(kept.mul_(scale)).add_(shift)


dropout = _drop
dropout_ = functools.partial(_drop, inplace=True)
feature_dropout = functools.partial(_drop, channels=True)
feature_dropout_ = functools.partial(_drop, channels=True, inplace=True)
alpha_dropout = functools.partial(_drop, alpha=True)
alpha_dropout_ = functools.partial(_drop, alpha=True, inplace=True)
feature_alpha_dropout = functools.partial(_drop, channels=True, alpha=True)
feature_alpha_dropout_ = functools.partial(_drop, channels=True, alpha=True, inplace=True)


def native_dropout(input: Tensor, p: float, train: bool | None) -> tuple[Tensor, Tensor]:
    _check_probability(p)
    if train is False:
        return input.clone(), ops.ones_like(input, dtype=tcore.bool)
    kept = ops.empty_like(input, dtype=tcore.bool).bernoulli_(1 - p)
    return (input * kept).mul_(0.0 if p == 1 else 1 / (1 - p)), kept
