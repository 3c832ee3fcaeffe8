"""The adaptive softmax (Grave et al., 2017), for very many classes of unequal frequency."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import tcore
from tcore import Tensor
from tnn.modules._layer import Device, DType
from tnn.modules.container import ModuleList, Sequential
from tnn.modules.linear import Linear
from tnn.modules.module import Module

__all__ = ["AdaptiveLogSoftmaxWithLoss"]


class _ASMoutput(NamedTuple):
    output: Tensor
    loss: Tensor


def _log_probability(logits: Tensor, classes: Tensor) -> Tensor:
    return logits.log_softmax(1).gather(1, classes.unsqueeze(1)).squeeze(1)


class AdaptiveLogSoftmaxWithLoss(Module):
    """A classifier that spends less on rarer classes, which must be those of higher index.

    The head scores the classes below `cutoffs[0]`, and each cluster between later cutoffs as a
    whole. A cluster scores its own classes through a projection, each `div_value` times narrower
    than the last. A call gives each target's log-probability, and minus their mean.

    >>> layer = tnn.AdaptiveLogSoftmaxWithLoss(16, 100, [10, 50])
    >>> output, loss = layer(tcore.ones(2, 16), tcore.tensor([3, 70]))
    >>> tuple(output.shape), tuple(layer.log_prob(tcore.ones(2, 16)).shape)
    ((2,), (2, 100))
    """

    def __init__(
        self,
        in_features: int,
        n_classes: int,
        cutoffs: Sequence[int],
        div_value: float = 4.0,
        head_bias: bool = False,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__()
        rising = all(a < b and b == int(b) for a, b in pairwise([0, *cutoffs, n_classes]))
        if len(cutoffs) == 0 or not rising:
            raise ValueError(
                "AdaptiveLogSoftmaxWithLoss: cutoffs must be rising integers "
                f"from 1 to {n_classes - 1}, got {list(cutoffs)}"
            )
        self.in_features = in_features
        self.n_classes = n_classes
        self.cutoffs = [*cutoffs, n_classes]
        self.div_value = div_value
        self.head_bias = head_bias
        self.shortlist_size = self.cutoffs[0]
        self.n_clusters = len(cutoffs)
        self.head_size = self.shortlist_size + self.n_clusters
        self.head = Linear(in_features, self.head_size, head_bias, device, dtype)
        self.tail = ModuleList()
        for depth, (low, high) in enumerate(pairwise(self.cutoffs), 1):
            width = int(in_features // div_value**depth)
            projection = Linear(in_features, width, False, device, dtype)
            self.tail.append(
                Sequential(projection, Linear(width, high - low, False, device, dtype))
            )

    def reset_parameters(self) -> None:
        for layer in self.modules():
            if isinstance(layer, Linear):
                layer.reset_parameters()

    def forward(self, input_: Tensor, target_: Tensor) -> _ASMoutput:
        if target_.dim() > 1 or input_.dim() == 0 or input_.shape[:-1] != target_.shape:
            raise RuntimeError(
                "AdaptiveLogSoftmaxWithLoss: expected an input ([batch,] features) and a target "
                f"([batch]), got {tuple(input_.shape)} and {tuple(target_.shape)}"
            )
        input, target = input_.reshape(target_.numel(), input_.shape[-1]), target_.reshape(-1)
        if len(outside := target[(target < 0) | (target >= self.n_classes)]):
            raise RuntimeError(
                f"AdaptiveLogSoftmaxWithLoss: the target {outside[0].item()} is out of range "
                f"for {self.n_classes} classes"
            )
        output, in_head = input.new_zeros(len(target)), target.long().clone()
        for cluster, (low, high) in enumerate(pairwise(self.cutoffs)):
            rows = ((target >= low) & (target < high)).nonzero().squeeze(1)
            if len(rows):
                within = _log_probability(self.tail[cluster](input[rows]), target[rows] - low)
                output = output.index_copy(0, rows, within.to(output.dtype))
                in_head.index_fill_(0, rows, self.shortlist_size + cluster)
        output = output + _log_probability(self.head(input), in_head)
        return _ASMoutput(output.reshape(target_.shape), -output.mean())

    def _all_classes(self, input: Tensor, head_logits: Tensor) -> Tensor:
        shortlist, *clusters = head_logits.log_softmax(1).split(
            [self.shortlist_size, *[1] * self.n_clusters], 1
        )
        tails = [
            tail(input).log_softmax(1) + own for tail, own in zip(self.tail, clusters, strict=True)
        ]
        return tcore.cat([shortlist, *tails], 1)

    def log_prob(self, input: Tensor) -> Tensor:
        """The log-probability of every class, for an input (batch, features)."""
        return self._all_classes(input, self.head(input))

    def predict(self, input: Tensor) -> Tensor:
        """The most probable class of each sample. It scores the clusters only where one may win."""
        logits: Tensor = self.head(input)
        best = logits.argmax(1)
        if (open_ := best >= self.shortlist_size).any():
            best[open_] = self._all_classes(input[open_], logits[open_]).argmax(1)
        return best
