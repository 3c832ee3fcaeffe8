"""Losses."""

from __future__ import annotations

import warnings

import tcore
from tcore import Tensor, ops
from tcore.overrides import composite

__all__ = ["cross_entropy", "mse_loss", "nll_loss"]

_REDUCTION_CODES = {"none": 0, "mean": 1, "sum": 2}


def reduction_name(size_average: bool | None, reduce: bool | None, reduction: str) -> str:
    """Settle the reduction: the two older flags win where either is given."""
    if size_average is None and reduce is None:
        return reduction
    averaged, reduced = (flag is None or flag for flag in (size_average, reduce))
    reduction = ("mean" if averaged else "sum") if reduced else "none"
    warnings.warn(f"size_average and reduce are deprecated: pass {reduction=}", stacklevel=4)
    return reduction


def _reduction(op: str, size_average: bool | None, reduce: bool | None, reduction: str) -> int:
    code = _REDUCTION_CODES.get(reduction_name(size_average, reduce, reduction))
    if code is None:
        raise ValueError(f"{op}: reduction must be 'none', 'mean' or 'sum', got {reduction!r}")
    return code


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
    code = _reduction("cross_entropy", size_average, reduce, reduction)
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
    code = _reduction("nll_loss", size_average, reduce, reduction)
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
    code = _reduction("mse_loss", size_average, reduce, reduction)
    if input.shape != target.shape:
        warnings.warn(
            f"mse_loss: the input {tuple(input.shape)} and the target {tuple(target.shape)} "
            "differ in shape and are broadcast, which is rarely meant",
            stacklevel=2,
        )
        input, target = tcore.broadcast_tensors(input, target)
    if weight is None:
        return ops.mse_loss(input, target, code)
    if weight.shape != input.shape:
        raise ValueError(
            f"mse_loss: weight must have the input's shape {tuple(input.shape)}, "
            f"got {tuple(weight.shape)}"
        )
    losses = (input - target) ** 2 * weight
    if code == _REDUCTION_CODES["none"]:
        return losses
    return losses.sum() if code == _REDUCTION_CODES["sum"] else losses.sum() / weight.sum()
