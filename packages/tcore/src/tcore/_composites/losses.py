"""Losses in their general forms, over kernels that take a batch of rows and class indices."""

from __future__ import annotations

import math
from collections.abc import Callable

from tcore import Tensor, ops
from tcore._widening import Slabs, alike, slabbed, wide, widened, widens_itself

NONE, MEAN, SUM = range(3)


def reduced(losses: Tensor, reduction: int) -> Tensor:
    if reduction not in (NONE, MEAN, SUM):
        raise ValueError(f"reduction is {reduction}, but it must be 0 (none), 1 (mean) or 2 (sum)")
    if reduction == NONE:
        return losses
    return ops.mean(losses) if reduction == MEAN else ops.sum(losses)


def _by_rows(
    kernel: Callable[..., tuple[Tensor, ...]],
    input: Tensor,
    target: Tensor,
    weight: Tensor | None,
    reduction: int,
    ignore_index: int,
) -> tuple[Tensor, ...]:
    """Run a kernel on scores of any rank. It gives the loss, then the total weight."""
    if input.ndim <= 2:
        return kernel(input, target, weight, reduction, ignore_index)
    batch, classes, *rest = input.shape
    shape = (batch, *rest)
    if target.shape != shape:
        kind = RuntimeError if target.shape[:1] == (batch,) else ValueError
        raise kind(
            f"an input of shape {tuple(input.shape)} needs class indices of shape {shape}, "
            f"not {tuple(target.shape)}"
        )
    classes_last = ops.permute(input, [0, *range(2, input.ndim), 1])
    rows = ops.reshape(classes_last, [math.prod(shape), classes])
    loss, total, *_ = kernel(rows, ops.reshape(target, [-1]), weight, reduction, ignore_index)
    return ops.view(loss, shape) if reduction == NONE else loss, total


def nll_loss_nd(
    input: Tensor, target: Tensor, weight: Tensor | None, reduction: int, ignore_index: int
) -> Tensor:
    if input.ndim == 0:
        raise ValueError("the input needs a dimension of classes, but it has the shape ()")
    return _by_rows(ops.nll_loss_forward, input, target, weight, reduction, ignore_index)[0]


def nll_loss_backward(
    grad_output: Tensor,
    input: Tensor,
    target: Tensor,
    weight: Tensor | None,
    reduction: int,
    ignore_index: int,
    total_weight: Tensor,
) -> Tensor:
    """The gradient is linear in `grad_output`, so the kernel gives its coefficients."""
    ones = ops.ones_like(grad_output)
    slopes = ops.nll_loss_backward(
        ones, input.detach(), target, weight, reduction, ignore_index, total_weight.detach()
    )
    return slopes * (ops.unsqueeze(grad_output, -1) if input.ndim == 2 else grad_output)


def cross_entropy_backward(
    grad_output: Tensor,
    input: Tensor,
    target: Tensor,
    weight: Tensor | None,
    reduction: int,
    ignore_index: int,
    total_weight: Tensor,
    log_sums: Tensor,
) -> Tensor:
    """`log_sums` depend on the input, so to be differentiated they are computed afresh."""
    grad = nll_loss_backward(
        grad_output, input, target, weight, reduction, ignore_index, total_weight
    )
    return grad - ops._softmax(input, -1, False) * ops.sum(grad, -1, True)


def _weighted(log_probabilities: Tensor, weight: Tensor | None, dim: int) -> Tensor:
    if weight is None:
        return log_probabilities
    classes = log_probabilities.shape[dim]
    if weight.shape != (classes,):
        raise RuntimeError(
            f"there are {classes} classes, so the weight needs the shape {(classes,)}, "
            f"not {tuple(weight.shape)}"
        )
    trailing = [1] * (log_probabilities.ndim - dim - 1)
    return log_probabilities * ops.reshape(weight, [classes, *trailing])


def _samples(
    input: Tensor, target: Tensor, _: Tensor | None, reduction: int, __: float
) -> Slabs | None:
    return alike(input, target, along=(int(input.ndim > 1),), reduction=reduction)


@widened
@widens_itself
@slabbed(_samples)
def _with_probabilities(
    input: Tensor, target: Tensor, weight: Tensor | None, reduction: int, smoothing: float
) -> Tensor:
    dim = int(input.ndim > 1)
    if smoothing > 0:
        target = wide(target) * (1 - smoothing) + smoothing / max(input.shape[dim], 1)
    terms = _weighted(ops._log_softmax(wide(input), dim, False), weight, dim) * target
    return reduced(-ops.sum(terms, dim), reduction)


@widened
def _with_smoothed_indices(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None,
    reduction: int,
    ignore_index: int,
    smoothing: float,
) -> Tensor:
    dim = int(input.ndim > 1)
    logs = ops._log_softmax(input, dim, False)
    sharp, total = _by_rows(ops.nll_loss_forward, logs, target, weight, reduction, ignore_index)
    flat = -ops.mean(_weighted(logs, weight, dim), dim)
    flat = ops.masked_fill(flat, ops.reshape(target.long() == ignore_index, flat.shape), 0)
    if reduction != NONE:
        flat = ops.sum(flat) / total.detach() if reduction == MEAN else ops.sum(flat)
    return (1 - smoothing) * sharp + smoothing * flat


def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None,
    reduction: int,
    ignore_index: int,
    smoothing: float,
) -> Tensor:
    if not smoothing <= 1:
        raise RuntimeError(f"label_smoothing is {smoothing}, but it must be from 0 to 1")
    if input.ndim == 0:
        raise IndexError("the input needs a dimension of classes, but it has the shape ()")
    if input.shape == target.shape:
        if not target.dtype.is_floating_point:
            raise RuntimeError(
                f"a target of the input's shape, {tuple(input.shape)}, holds class probabilities, "
                f"so it must be floating, not {target.dtype}"
            )
        if ignore_index >= 0:
            raise RuntimeError(f"ignore_index={ignore_index} needs class indices as the target")
        return _with_probabilities(input, target, weight, reduction, smoothing)
    if smoothing > 0:
        return _with_smoothed_indices(input, target, weight, reduction, ignore_index, smoothing)
    return _by_rows(ops._cross_entropy_forward, input, target, weight, reduction, ignore_index)[0]
