"""The multinomial distribution."""

from __future__ import annotations

import math

import tcore
from tcore import Tensor
from tnn.distributions import constraints
from tnn.distributions.binomial import Binomial
from tnn.distributions.categorical import _OverCategories
from tnn.distributions.constraints import Constraint
from tnn.distributions.utils import Shape


class Multinomial(_OverCategories):
    """The count of each category in `total_count` draws. `log_prob` takes the total from its value.

    >>> tnn.distributions.Multinomial(4, tcore.tensor([1.0, 3.0])).mean
    tensor([1., 3.])
    """

    _batched = ("_categorical",)

    def __init__(
        self,
        total_count: int = 1,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        if not isinstance(total_count, int):
            raise NotImplementedError(
                f"Multinomial: total_count must be an int, got {total_count!r}"
            )
        self.total_count = total_count
        super().__init__(probs, logits, validate_args)

    @constraints.dependent_property(is_discrete=True, event_dim=1)
    def support(self) -> Constraint:
        return constraints.multinomial(self.total_count)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.probs

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.probs)

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        draws = self._categorical.sample((self.total_count, *sample_shape)).movedim(0, -1)
        counts = draws.new_zeros(self._extended_shape(sample_shape))
        return counts.scatter_add(-1, draws, tcore.ones_like(draws)).to(self._param.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        logits, value = self.logits, value.to(self._param.dtype)
        ways = (value.sum(-1) + 1).lgamma() - (value + 1).lgamma().sum(-1)
        return ways + (value * tcore.where((value == 0) & logits.isinf(), 0, logits)).sum(-1)

    def entropy(self) -> Tensor:
        n = self.total_count
        marginals = Binomial(n, self.probs, validate_args=False)
        counts = marginals.enumerate_support(False)
        log_factorials = (marginals.log_prob(counts).exp() * (counts + 1).lgamma()).sum((0, -1))
        return n * self._categorical.entropy() - math.lgamma(n + 1) + log_factorials
