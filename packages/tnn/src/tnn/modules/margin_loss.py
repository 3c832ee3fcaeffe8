"""Losses that ask one score or distance to beat another by a margin."""

from __future__ import annotations

from collections.abc import Callable

from tcore import Tensor
from tnn import functional as F
from tnn.functional.margin_loss import check_margin, check_power_and_weight
from tnn.modules._loss_base import _Loss, _WeightedLoss
from tnn.modules.distance import PairwiseDistance

__all__ = [
    "CosineEmbeddingLoss",
    "HingeEmbeddingLoss",
    "MarginRankingLoss",
    "MultiLabelMarginLoss",
    "MultiMarginLoss",
    "TripletMarginLoss",
    "TripletMarginWithDistanceLoss",
]

Distance = Callable[[Tensor, Tensor], Tensor]


class MarginRankingLoss(_Loss):
    """max(0, `margin` - t (x1 - x2)), for targets of 1 and -1.

    >>> tnn.MarginRankingLoss()(tcore.tensor([1.0, 3.0]), tcore.zeros(2), -tcore.ones(2))
    tensor(2.)
    """

    __module__ = "tnn.modules.loss"  # where PyTorch looks for it when it loads a pickle

    def __init__(
        self,
        margin: float = 0.0,
        size_average: bool | None = None,
        reduce: bool | None = None,
        reduction: str = "mean",
    ) -> None:
        super().__init__(size_average, reduce, reduction)
        self.margin = margin

    def forward(self, input1: Tensor, input2: Tensor, target: Tensor) -> Tensor:
        return F.margin_ranking_loss(input1, input2, target, self.margin, reduction=self.reduction)


class HingeEmbeddingLoss(_Loss):
    """x where the target is 1, and max(0, `margin` - x) where it is -1.

    >>> tnn.HingeEmbeddingLoss()(tcore.tensor([1.0, 3.0]), tcore.tensor([1, -1]))
    tensor(0.5000)
    """

    __module__ = "tnn.modules.loss"  # where PyTorch looks for it when it loads a pickle

    def __init__(
        self,
        margin: float = 1.0,
        size_average: bool | None = None,
        reduce: bool | None = None,
        reduction: str = "mean",
    ) -> None:
        super().__init__(size_average, reduce, reduction)
        self.margin = margin

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return F.hinge_embedding_loss(input, target, self.margin, reduction=self.reduction)


class CosineEmbeddingLoss(_Loss):
    """1 - cos(x1, x2) where the target is 1, and max(0, cos(x1, x2) - `margin`) where it is -1.

    >>> tnn.CosineEmbeddingLoss()(*tcore.eye(2), tcore.tensor(1))
    tensor(1.)
    """

    __module__ = "tnn.modules.loss"  # where PyTorch looks for it when it loads a pickle

    def __init__(
        self,
        margin: float = 0.0,
        size_average: bool | None = None,
        reduce: bool | None = None,
        reduction: str = "mean",
    ) -> None:
        super().__init__(size_average, reduce, reduction)
        self.margin = margin

    def forward(self, input1: Tensor, input2: Tensor, target: Tensor) -> Tensor:
        return F.cosine_embedding_loss(
            input1, input2, target, self.margin, reduction=self.reduction
        )


class MultiMarginLoss(_WeightedLoss):
    """The sum of max(0, `margin` - x[t] + x[i]) ** `p` for i other than t, over the class count.

    >>> tnn.MultiMarginLoss()(tcore.tensor([1.0, 3.0]), tcore.tensor(0))
    tensor(1.5000)
    """

    __module__ = "tnn.modules.loss"  # where PyTorch looks for it when it loads a pickle

    def __init__(
        self,
        p: int = 1,
        margin: float = 1.0,
        weight: Tensor | None = None,
        size_average: bool | None = None,
        reduce: bool | None = None,
        reduction: str = "mean",
    ) -> None:
        super().__init__(weight, size_average, reduce, reduction)
        check_power_and_weight(type(self).__name__, p, weight)
        self.p = p
        self.margin = margin

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return F.multi_margin_loss(
            input, target, self.p, self.margin, self.weight, reduction=self.reduction
        )


class MultiLabelMarginLoss(_Loss):
    """`MultiMarginLoss` for several labels: a sample's target lists them, up to the first -1.

    >>> tnn.MultiLabelMarginLoss()(tcore.tensor([1.0, 3.0]), tcore.tensor([0, -1]))
    tensor(1.5000)
    """

    __module__ = "tnn.modules.loss"  # where PyTorch looks for it when it loads a pickle

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return F.multilabel_margin_loss(input, target, reduction=self.reduction)


class TripletMarginLoss(_Loss):
    """max(0, d(anchor, positive) - d(anchor, negative) + `margin`), in the `p`-norm.

    >>> tnn.TripletMarginLoss(eps=0.0)(*tcore.tensor([[0.0], [3.0], [2.0]]))
    tensor(2.)
    """

    __module__ = "tnn.modules.loss"  # where PyTorch looks for it when it loads a pickle

    def __init__(
        self,
        margin: float = 1.0,
        p: float = 2.0,
        eps: float = 1e-6,
        swap: bool = False,
        size_average: bool | None = None,
        reduce: bool | None = None,
        reduction: str = "mean",
    ) -> None:
        super().__init__(size_average, reduce, reduction)
        check_margin(type(self).__name__, margin)
        self.margin = margin
        self.p = p
        self.eps = eps
        self.swap = swap

    def forward(self, anchor: Tensor, positive: Tensor, negative: Tensor) -> Tensor:
        return F.triplet_margin_loss(
            anchor,
            positive,
            negative,
            self.margin,
            self.p,
            self.eps,
            self.swap,
            reduction=self.reduction,
        )


class TripletMarginWithDistanceLoss(_Loss):
    """`TripletMarginLoss` with any distance; by default `PairwiseDistance`.

    >>> loss = tnn.TripletMarginWithDistanceLoss(distance_function=tcore.dist)
    >>> loss(*tcore.tensor([[0.0], [3.0], [2.0]]))
    tensor(2.)
    """

    __module__ = "tnn.modules.loss"  # where PyTorch looks for it when it loads a pickle

    def __init__(
        self,
        *,
        distance_function: Distance | None = None,
        margin: float = 1.0,
        swap: bool = False,
        reduction: str = "mean",
    ) -> None:
        super().__init__(reduction=reduction)
        check_margin(type(self).__name__, margin)
        self.distance_function: Distance = (
            PairwiseDistance() if distance_function is None else distance_function
        )
        self.margin = margin
        self.swap = swap

    def forward(self, anchor: Tensor, positive: Tensor, negative: Tensor) -> Tensor:
        return F.triplet_margin_with_distance_loss(
            anchor,
            positive,
            negative,
            distance_function=self.distance_function,
            margin=self.margin,
            swap=self.swap,
            reduction=self.reduction,
        )
