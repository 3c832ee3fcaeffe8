"""The negative binomial distribution."""

from __future__ import annotations

import tcore
from tcore import Tensor
from tnn.distributions import constraints
from tnn.distributions._bases import Odds, log_odds_mass
from tnn.distributions.distribution import Distribution
from tnn.distributions.gamma import Gamma
from tnn.distributions.utils import Param, Shape


class NegativeBinomial(Odds, Distribution):
    """The number of successes before `total_count` failures, which need not be an integer.

    >>> tnn.distributions.NegativeBinomial(3.0, 0.5).mean
    tensor(3.)
    """

    arg_constraints = {
        "total_count": constraints.greater_than_eq(0),
        "probs": constraints.half_open_interval(0.0, 1.0),
        "logits": constraints.real,
    }
    support = constraints.nonnegative_integer
    _batched = ("total_count", "probs", "logits")

    def __init__(
        self,
        total_count: Param,
        probs: Param | None = None,
        logits: Param | None = None,
        validate_args: bool | None = None,
    ) -> None:
        (self.total_count,) = self._hold_odds(probs, logits, total_count)
        super().__init__(self.param_shape, validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.logits.exp()

    @property
    def mode(self) -> Tensor:
        return ((self.total_count - 1) * self.logits.exp()).floor().clamp(min=0)

    @property
    def variance(self) -> Tensor:
        return self.mean / (-self.logits).sigmoid()

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        rates = Gamma(self.total_count, (-self.logits).exp(), False).sample(sample_shape)
        return tcore.poisson(rates)

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        n = self.total_count
        ways = (n + value).lgamma() - n.lgamma() - (value + 1).lgamma()
        return ways.masked_fill(n + value == 0, 0) + log_odds_mass(self.logits, value, n)
