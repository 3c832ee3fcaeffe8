"""Losses that ask one score or distance to beat another by a margin."""

from __future__ import annotations

from collections.abc import Callable

from tcore import Tensor, ops
from tcore.overrides import composite
from tnn.functional._reduction import reduced, reduction_code

__all__ = [
    "cosine_embedding_loss",
    "hinge_embedding_loss",
    "margin_ranking_loss",
    "multi_margin_loss",
    "multilabel_margin_loss",
    "triplet_margin_loss",
    "triplet_margin_with_distance_loss",
]


def check_margin(op: str, margin: float) -> None:
    if margin <= 0:
        raise ValueError(f"{op}: margin must be positive, got {margin}")


def check_power_and_weight(op: str, p: int, weight: Tensor | None) -> None:
    if p not in (1, 2):
        raise ValueError(f"{op}: p must be 1 or 2, got {p}")
    if weight is not None and weight.dim() != 1:
        raise ValueError(f"{op}: weight must be a vector, got shape {tuple(weight.shape)}")


@composite
def margin_ranking_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """max(0, `margin` - t (x1 - x2)), for targets of 1 and -1.

    >>> tnn.functional.margin_ranking_loss(tcore.tensor([1.0, 3.0]), tcore.zeros(2), -tcore.ones(2))
    tensor(2.)
    """
    code = reduction_code("margin_ranking_loss", size_average, reduce, reduction)
    return ops.margin_ranking_loss(input1, input2, target, margin, code)


@composite
def hinge_embedding_loss(
    input: Tensor,
    target: Tensor,
    margin: float = 1.0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """x where the target is 1, and max(0, `margin` - x) where it is -1.

    >>> tnn.functional.hinge_embedding_loss(tcore.tensor([1.0, 3.0]), tcore.tensor([1, -1]))
    tensor(0.5000)
    """
    code = reduction_code("hinge_embedding_loss", size_average, reduce, reduction)
    return ops.hinge_embedding_loss(input, target, margin, code)


@composite
def cosine_embedding_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """1 - cos(x1, x2) where the target is 1, and max(0, cos(x1, x2) - `margin`) where it is -1.

    >>> tnn.functional.cosine_embedding_loss(*tcore.eye(2), tcore.tensor(1))
    tensor(1.)
    """
    code = reduction_code("cosine_embedding_loss", size_average, reduce, reduction)
    return ops.cosine_embedding_loss(input1, input2, target, margin, code)


@composite
def multi_margin_loss(
    input: Tensor,
    target: Tensor,
    p: int = 1,
    margin: float = 1.0,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The sum of max(0, `margin` - x[t] + x[i]) ** `p` for i other than t, over the class count.

    >>> tnn.functional.multi_margin_loss(tcore.tensor([1.0, 3.0]), tcore.tensor(0))
    tensor(1.5000)
    """
    code = reduction_code("multi_margin_loss", size_average, reduce, reduction)
    check_power_and_weight("multi_margin_loss", p, weight)
    return ops.multi_margin_loss(input, target, p, margin, weight, code)


@composite
def multilabel_margin_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """`multi_margin_loss` for several labels: a sample's target lists them, up to the first -1.

    >>> tnn.functional.multilabel_margin_loss(tcore.tensor([1.0, 3.0]), tcore.tensor([0, -1]))
    tensor(1.5000)
    """
    code = reduction_code("multilabel_margin_loss", size_average, reduce, reduction)
    return ops.multilabel_margin_loss(input, target, code)


@composite
def triplet_margin_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2,
    eps: float = 1e-6,
    swap: bool = False,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """max(0, d(anchor, positive) - d(anchor, negative) + `margin`), in the `p`-norm.

    With `swap`, d(positive, negative) replaces the second distance where it is smaller.

    >>> tnn.functional.triplet_margin_loss(*tcore.tensor([[0.0], [3.0], [2.0]]), eps=0.0)
    tensor(2.)
    """
    code = reduction_code("triplet_margin_loss", size_average, reduce, reduction)
    check_margin("triplet_margin_loss", margin)
    return ops.triplet_margin_loss(anchor, positive, negative, margin, p, eps, swap, code)


@composite
def triplet_margin_with_distance_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    *,
    distance_function: Callable[[Tensor, Tensor], Tensor] | None = None,
    margin: float = 1.0,
    swap: bool = False,
    reduction: str = "mean",
) -> Tensor:
    """`triplet_margin_loss` with any distance; by default `pairwise_distance`.

    >>> points = tcore.tensor([[0.0], [3.0], [2.0]])
    >>> tnn.functional.triplet_margin_with_distance_loss(*points, distance_function=tcore.dist)
    tensor(2.)
    """
    op = "triplet_margin_with_distance_loss"
    code = reduction_code(op, None, None, reduction)
    check_margin(op, margin)
    if not anchor.dim() == positive.dim() == negative.dim():
        shapes = [tuple(x.shape) for x in (anchor, positive, negative)]
        raise RuntimeError(f"{op}: the three must have one number of dimensions, got {shapes}")
    distance = ops.pairwise_distance if distance_function is None else distance_function
    near, far = distance(anchor, positive), distance(anchor, negative)
    if swap:
        far = ops.minimum(far, distance(positive, negative))
    return reduced((margin + near - far).clamp_min(0), code)
