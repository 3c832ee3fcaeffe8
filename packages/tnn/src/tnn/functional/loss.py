"""Losses of regression and of classification."""

from __future__ import annotations

import math
import warnings

import tcore
from tcore import Tensor, ops
from tcore.overrides import composite
from tnn.functional._reduction import MEAN, NONE, SUM, reduced, reduction_code

__all__ = [
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "cross_entropy",
    "gaussian_nll_loss",
    "huber_loss",
    "kl_div",
    "l1_loss",
    "mse_loss",
    "multilabel_soft_margin_loss",
    "nll_loss",
    "poisson_nll_loss",
    "smooth_l1_loss",
    "soft_margin_loss",
]


def _broadcast(op: str, input: Tensor, target: Tensor) -> tuple[Tensor, ...]:
    if input.shape == target.shape:
        return input, target
    warnings.warn(
        f"{op}: the input {tuple(input.shape)} and the target {tuple(target.shape)} "
        "differ in shape and are broadcast, which is rarely meant",
        stacklevel=3,
    )
    return tuple(tcore.broadcast_tensors(input, target))


def _check_shape(op: str, name: str, tensor: Tensor, input: Tensor) -> None:
    if tensor.shape != input.shape:
        raise ValueError(
            f"{op}: {name} must have the input's shape {tuple(input.shape)}, "
            f"got {tuple(tensor.shape)}"
        )


def _weighted(op: str, losses: Tensor, weight: Tensor, code: int) -> Tensor:
    _check_shape(op, "weight", weight, losses)
    losses = losses * weight
    return losses.sum() / weight.sum() if code == MEAN else reduced(losses, code)


@composite
def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """The cross entropy of logits against class indices or probabilities; classes are dimension 1.

    >>> tnn.functional.cross_entropy(tcore.zeros(1, 2), tcore.tensor([0]))
    tensor(0.6931)
    """
    code = reduction_code("cross_entropy", size_average, reduce, reduction)
    return ops.cross_entropy_loss(input, target, weight, code, ignore_index, label_smoothing)


@composite
def nll_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Minus the log-probability that `input` gives each target class.

    >>> tnn.functional.nll_loss(tcore.tensor([[-1.0, -3.0]]), tcore.tensor([1]))
    tensor(3.)
    """
    code = reduction_code("nll_loss", size_average, reduce, reduction)
    return ops.nll_loss_nd(input, target, weight, code, ignore_index)


@composite
def mse_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """The squared difference, optionally with a weight for each element.

    >>> tnn.functional.mse_loss(tcore.tensor([1.0, 3.0]), tcore.zeros(2))
    tensor(5.)
    """
    code = reduction_code("mse_loss", size_average, reduce, reduction)
    input, target = _broadcast("mse_loss", input, target)
    if weight is None:
        return ops.mse_loss(input, target, code)
    return _weighted("mse_loss", (input - target) ** 2, weight, code)


@composite
def l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """The absolute difference, optionally with a weight for each element.

    >>> tnn.functional.l1_loss(tcore.tensor([0.5, 3.0]), tcore.zeros(2), reduction="none")
    tensor([0.5000, 3.0000])
    """
    code = reduction_code("l1_loss", size_average, reduce, reduction)
    input, target = _broadcast("l1_loss", input, target)
    if weight is None:
        return ops.l1_loss(input, target, code)
    return _weighted("l1_loss", ops.l1_loss(input, target, NONE), weight, code)


@composite
def smooth_l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    beta: float = 1.0,
) -> Tensor:
    """`huber_loss` divided by its `delta`, here `beta`: at 0 it is `l1_loss`.

    >>> tnn.functional.smooth_l1_loss(tcore.tensor([0.5, 3.0]), tcore.zeros(2), reduction="none")
    tensor([0.1250, 2.5000])
    """
    code = reduction_code("smooth_l1_loss", size_average, reduce, reduction)
    input, target = _broadcast("smooth_l1_loss", input, target)
    if beta == 0:
        return ops.l1_loss(input, target, code)
    return ops.smooth_l1_loss(input, target, code, beta)


@composite
def huber_loss(
    input: Tensor,
    target: Tensor,
    reduction: str = "mean",
    delta: float = 1.0,
    weight: Tensor | None = None,
) -> Tensor:
    """Half the squared difference up to `delta`, and a straight line beyond.

    >>> tnn.functional.huber_loss(tcore.tensor([0.5, 3.0]), tcore.zeros(2), reduction="none")
    tensor([0.1250, 2.5000])
    """
    code = reduction_code("huber_loss", None, None, reduction)
    input, target = _broadcast("huber_loss", input, target)
    if weight is None:
        return ops.huber_loss(input, target, code, delta)
    _check_shape("huber_loss", "weight", weight, input)
    return reduced(ops.huber_loss(input, target, NONE, delta) * weight, code)


@composite
def binary_cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """-t log(x) - (1 - t) log(1 - x) of probabilities. No logarithm is taken below -100.

    >>> tnn.functional.binary_cross_entropy(tcore.tensor([0.5]), tcore.ones(1))
    tensor(0.6931)
    """
    code = reduction_code("binary_cross_entropy", size_average, reduce, reduction)
    _check_shape("binary_cross_entropy", "the target", target, input)
    return ops.binary_cross_entropy(input, target, weight, code)


@composite
def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
) -> Tensor:
    """`binary_cross_entropy` of sigmoid(x), accurate for any x. `pos_weight` scales -t log(x).

    >>> tnn.functional.binary_cross_entropy_with_logits(tcore.tensor([-200.0]), tcore.ones(1))
    tensor(200.)
    """
    code = reduction_code("binary_cross_entropy_with_logits", size_average, reduce, reduction)
    _check_shape("binary_cross_entropy_with_logits", "the target", target, input)
    return ops.binary_cross_entropy_with_logits(input, target, weight, pos_weight, code)


@composite
def soft_margin_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """log(1 + exp(-t x)), for targets of 1 and -1.

    >>> tnn.functional.soft_margin_loss(tcore.zeros(1), tcore.ones(1))
    tensor(0.6931)
    """
    code = reduction_code("soft_margin_loss", size_average, reduce, reduction)
    return ops.soft_margin_loss(input, target, code)


@composite
def multilabel_soft_margin_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The mean of `binary_cross_entropy_with_logits` over each sample's classes.

    >>> tnn.functional.multilabel_soft_margin_loss(tcore.zeros(1, 2), tcore.eye(1, 2))
    tensor(0.6931)
    """
    code = reduction_code("multilabel_soft_margin_loss", size_average, reduce, reduction)
    terms = target * ops.log_sigmoid(input) + (1 - target) * ops.log_sigmoid(-input)
    if weight is not None:
        terms = terms * weight
    dim = input.dim() - 1
    return reduced(terms.sum(dim) / -input.size(dim), code)


@composite
def kl_div(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    log_target: bool = False,
) -> Tensor:
    """t (log(t) - x), where x is a log-probability, and so is the target with `log_target`.

    The Kullback-Leibler divergence of a sample is its sum: `reduction="batchmean"` averages those.

    >>> tnn.functional.kl_div(tcore.full((2,), 0.5).log(), tcore.eye(2)[0], reduction="sum")
    tensor(0.6931)
    """
    if reduction == "batchmean" and size_average is None and reduce is None:
        total = ops.kl_div(input, target, SUM, log_target=log_target)
        return total / len(input) if input.dim() else total
    code = reduction_code("kl_div", size_average, reduce, reduction)
    if code == MEAN and size_average is None and reduce is None:
        warnings.warn(
            "kl_div: 'mean' averages over classes too; the divergence is 'batchmean'", stacklevel=2
        )
    return ops.kl_div(input, target, code, log_target=log_target)


@composite
def poisson_nll_loss(
    input: Tensor,
    target: Tensor,
    log_input: bool = True,
    full: bool = False,
    size_average: bool | None = None,
    eps: float = 1e-8,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Minus the log-likelihood of counts at the rate exp(x), or x without `log_input`.

    `full` adds Stirling's approximation of the constant term, log(t!).

    >>> tnn.functional.poisson_nll_loss(tcore.zeros(1), tcore.ones(1))
    tensor(1.)
    """
    code = reduction_code("poisson_nll_loss", size_average, reduce, reduction)
    return ops.poisson_nll_loss(input, target, log_input, full, eps, code)


@composite
def gaussian_nll_loss(
    input: Tensor,
    target: Tensor,
    var: Tensor | float,
    full: bool = False,
    eps: float = 1e-6,
    reduction: str = "mean",
) -> Tensor:
    """Minus the log-likelihood of the target at the mean x and variance `var`, at least `eps`.

    `var` may lack the last dimension, or have a size of 1 in any one. `full` adds log(2 pi) / 2.

    >>> tnn.functional.gaussian_nll_loss(tcore.zeros(1), tcore.ones(1), 1.0)
    tensor(0.5000)
    """
    code = reduction_code("gaussian_nll_loss", None, None, reduction)
    if not isinstance(var, Tensor):
        var = ops.full_like(input, var)
    try:
        ops._check_range(var.detach().nan_to_num(), 0, math.inf, "a variance is {}")
    except RuntimeError as error:
        raise ValueError(f"gaussian_nll_loss: {error}, but none may be negative") from None
    if var.shape != input.shape:
        narrowed = [own for own, size in zip(var.shape, input.shape, strict=False) if own != size]
        if var.shape == input.shape[:-1]:
            var = var.unsqueeze(-1)
        elif var.dim() != input.dim() or narrowed != [1]:
            raise ValueError(
                f"gaussian_nll_loss: var must have the input's shape {tuple(input.shape)}, with "
                f"at most one size of 1 or without the last, got {tuple(var.shape)}"
            )
    var = var.clone()
    var.detach().clamp_min_(eps)  # the floor does not stop the gradient
    losses = 0.5 * (var.log() + (input - target) ** 2 / var)
    return reduced(losses + 0.5 * math.log(2 * math.pi) if full else losses, code)
