"""The Bernoulli distribution."""

from __future__ import annotations

import math

import tcore
from tcore import Tensor
from tnn import functional as F
from tnn.distributions import constraints
from tnn.distributions._bases import Odds, log_odds_mass
from tnn.distributions.exp_family import ExponentialFamily
from tnn.distributions.utils import Param, Shape


class Bernoulli(Odds, ExponentialFamily):
    """1 with probability `probs`, and otherwise 0.

    >>> tnn.distributions.Bernoulli(logits=0.0).mean
    tensor(0.5000)
    """

    arg_constraints = {"probs": constraints.unit_interval, "logits": constraints.real}
    support = constraints.boolean
    has_enumerate_support = True
    _batched = ("probs", "logits")
    _mean_carrier_measure = 0

    def __init__(
        self,
        probs: Param | None = None,
        logits: Param | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self._hold_odds(probs, logits)
        super().__init__(self.param_shape, validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        return self.probs

    @property
    def mode(self) -> Tensor:
        return (self.probs > 0.5).to(self.probs.dtype).masked_fill(self.probs == 0.5, math.nan)

    @property
    def variance(self) -> Tensor:
        return self.probs * (1 - self.probs)

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        return tcore.bernoulli(self.probs.detach().expand(self._extended_shape(sample_shape)))

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        return log_odds_mass(self.logits, value, 1 - value)

    def entropy(self) -> Tensor:
        return -log_odds_mass(self.logits, self.probs, 1 - self.probs)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        return self._enumerated(self._param.new_tensor([0, 1]), expand)

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return (self.logits,)

    def _log_normalizer(self, x: Tensor) -> Tensor:
        return -F.logsigmoid(-x)
