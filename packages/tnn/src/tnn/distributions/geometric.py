"""The geometric distribution."""

from __future__ import annotations

import tcore
from tcore import Tensor
from tnn.distributions import constraints
from tnn.distributions._bases import Odds, filled, log_odds_mass
from tnn.distributions._validation import require
from tnn.distributions.distribution import Distribution
from tnn.distributions.utils import Param, Shape


class Geometric(Odds, Distribution):
    """The number of failures before the first success.

    >>> tnn.distributions.Geometric(0.25).mean
    tensor(3.)
    """

    arg_constraints = {"probs": constraints.unit_interval, "logits": constraints.real}
    support = constraints.nonnegative_integer
    _batched = ("probs", "logits")

    def __init__(
        self,
        probs: Param | None = None,
        logits: Param | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self._hold_odds(probs, logits)
        super().__init__(self.param_shape, validate_args=validate_args)
        if self._validate_args and probs is not None:
            require(self, "probs", self.probs, constraints.positive)

    @property
    def mean(self) -> Tensor:
        return 1 / self.probs - 1

    @property
    def mode(self) -> Tensor:
        return filled(self.probs, 0)

    @property
    def variance(self) -> Tensor:
        return self.mean / self.probs

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        probs = self.probs.detach()
        noise = probs.new_empty(self._extended_shape(sample_shape))
        return (noise.uniform_(tcore.finfo(probs.dtype).tiny, 1).log() / (-probs).log1p()).floor()

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        return value * (-tcore.where(value == 0, 0, self.probs)).log1p() + self.probs.log()

    def entropy(self) -> Tensor:
        return -log_odds_mass(self.logits, self.probs, 1 - self.probs) / self.probs
