"""Losses that compare each element with its own target."""

from __future__ import annotations

import math

import tcore
from tcore import Tensor, ops
from tcore._composites.losses import reduced
from tcore._widening import alike, slabbed, wide, widens_itself


def check_range(input: Tensor, low: float, high: float, message: str) -> Tensor:
    if input.is_meta or input.numel() == 0:
        return input.new_zeros(2)
    bounds = ops.stack(list(ops.aminmax(input)))
    for value in bounds.tolist():
        if not low <= value <= high:
            raise RuntimeError(message.replace("{}", str(value)))
    return bounds


def _check_fits(name: str, tensor: Tensor | None, input: Tensor) -> None:
    """It may be broadcast to the input, and not the input to it."""
    if tensor is None or tensor.shape == input.shape:
        return
    sizes = zip(reversed(tensor.shape), reversed(input.shape), strict=False)
    if tensor.ndim > input.ndim or any(own not in (1, size) for own, size in sizes):
        raise RuntimeError(
            f"{name} has the shape {tuple(tensor.shape)}, which does not broadcast to "
            f"the input's {tuple(input.shape)}"
        )


def mse_loss(input: Tensor, target: Tensor, reduction: int) -> Tensor:
    return reduced(ops._squared_error(input, target), reduction)


def l1_loss(input: Tensor, target: Tensor, reduction: int) -> Tensor:
    return reduced(ops.abs(input - target), reduction)


def smooth_l1_loss(input: Tensor, target: Tensor, reduction: int, beta: float) -> Tensor:
    if not beta >= 0:
        raise RuntimeError(f"beta is {beta}, but it must not be negative")
    curvature = 1 / beta if beta > 1e-38 else 0  # a smaller one has no reciprocal in float32
    return reduced(ops._huber_error(input, target, beta, curvature, 1), reduction)


def huber_loss(input: Tensor, target: Tensor, reduction: int, delta: float) -> Tensor:
    if not delta > 0:
        raise RuntimeError(f"delta is {delta}, but it must be positive")
    if not input.is_floating_point():
        raise NotImplementedError(f"needs a floating input, not {input.dtype}")
    return reduced(ops._huber_error(input, target, delta, 1, delta), reduction).to(input.dtype)


def binary_cross_entropy(
    input: Tensor, target: Tensor, weight: Tensor | None, reduction: int
) -> Tensor:
    if input.dtype != target.dtype:
        raise RuntimeError(
            f"the input is {input.dtype} but the target is {target.dtype}: convert one of them"
        )
    _check_fits("the target", target, input)
    _check_fits("weight", weight, input)
    losses = ops._probability_error(input, target)
    ops._check_range(input.detach(), 0, 1, "the input holds {}, but probabilities are from 0 to 1")
    ops._check_range(
        target.detach(), 0, 1, "the target holds {}, but probabilities are from 0 to 1"
    )
    return reduced(losses if weight is None else losses * weight, reduction).to(input.dtype)


def binary_cross_entropy_with_logits(
    input: Tensor, target: Tensor, weight: Tensor | None, pos_weight: Tensor | None, reduction: int
) -> Tensor:
    if not target.is_floating_point():
        raise RuntimeError(
            f"the target must be floating, not {target.dtype}: convert with .float()"
        )
    for name, tensor in (("the target", target), ("weight", weight), ("pos_weight", pos_weight)):
        _check_fits(name, tensor, input)
    losses = ops._logit_error(input, target, target if pos_weight is None else target * pos_weight)
    return reduced(losses if weight is None else losses * weight, reduction).to(target.dtype)


@slabbed(lambda input, target, reduction: alike(input, target, reduction=reduction))
def soft_margin_loss(input: Tensor, target: Tensor, reduction: int) -> Tensor:
    _check_fits("the target", target, input)
    return -reduced(ops.log_sigmoid(input * target.to(input.dtype)), reduction)


def kl_div(input: Tensor, target: Tensor, reduction: int, log_target: bool) -> Tensor:
    if not (input.is_floating_point() and target.is_floating_point()):
        raise RuntimeError(f"needs floating tensors, not {input.dtype} and {target.dtype}")
    return reduced(ops._relative_entropy(input, target, log_target), reduction)


@widens_itself
@slabbed(lambda *args: alike(*args[:2], reduction=args[-1]))
def poisson_nll_loss(
    input: Tensor, target: Tensor, log_input: bool, full: bool, eps: float, reduction: int
) -> Tensor:
    input = wide(input)
    if full or not input.ndim:  # otherwise each product promotes it
        target = wide(target)
    losses = input.exp() - target * input if log_input else input - target * (input + eps).log()
    if full:
        small = target <= 1
        count = target.masked_fill(small, 1)
        stirling = count * count.log() - count + 0.5 * tcore.log(2 * math.pi * count)
        losses = losses + stirling.masked_fill(small, 0).to(losses.dtype)
    return reduced(losses, reduction)
