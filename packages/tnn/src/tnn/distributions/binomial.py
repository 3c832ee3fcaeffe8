"""The binomial distribution."""

from __future__ import annotations

import tcore
from tcore import Tensor
from tnn.distributions import constraints
from tnn.distributions._bases import Odds, log_odds_mass
from tnn.distributions.constraints import Constraint
from tnn.distributions.distribution import Distribution
from tnn.distributions.utils import Param, Shape


class Binomial(Odds, Distribution):
    """The number of successes in `total_count` trials.

    >>> tnn.distributions.Binomial(10, 0.25).mean
    tensor(2.5000)
    """

    arg_constraints = {
        "total_count": constraints.nonnegative_integer,
        "probs": constraints.unit_interval,
        "logits": constraints.real,
    }
    has_enumerate_support = True
    _batched = ("total_count", "probs", "logits")

    def __init__(
        self,
        total_count: Param = 1,
        probs: Param | None = None,
        logits: Param | None = None,
        validate_args: bool | None = None,
    ) -> None:
        (self.total_count,) = self._hold_odds(probs, logits, total_count)
        super().__init__(self.param_shape, validate_args=validate_args)

    @constraints.dependent_property(is_discrete=True, event_dim=0)
    def support(self) -> Constraint:
        return constraints.integer_interval(0, self.total_count)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.probs

    @property
    def mode(self) -> Tensor:
        return ((self.total_count + 1) * self.probs).floor().minimum(self.total_count)

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.probs)

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        return tcore.binomial(
            self.total_count.expand(self._extended_shape(sample_shape)), self.probs
        )

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        failures = self.total_count - value
        ways = (self.total_count + 1).lgamma() - (value + 1).lgamma() - (failures + 1).lgamma()
        return ways + log_odds_mass(self.logits, value, failures)

    def entropy(self) -> Tensor:
        log_mass = self.log_prob(self.enumerate_support(False))
        return -(log_mass.exp() * log_mass).sum(0)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        low, high = map(int, self.total_count.aminmax())
        if low != high:
            raise NotImplementedError(
                f"Binomial: listing the support needs one total_count, got {low} and {high}"
            )
        return self._enumerated(tcore.arange(high + 1).to(self._param), expand)
