"""The uniform distribution."""

from __future__ import annotations

import math
from collections.abc import Mapping

import tcore
from tcore import Tensor
from tnn.distributions import constraints
from tnn.distributions._bases import filled, uniform_noise
from tnn.distributions.constraints import Constraint
from tnn.distributions.distribution import Distribution
from tnn.distributions.utils import Param, Shape, broadcast_all


class Uniform(Distribution):
    """Equal density on [low, high).

    >>> tnn.distributions.Uniform(1.0, 3.0).mean
    tensor(2.)
    """

    has_rsample = True
    _batched = ("low", "high")

    def __init__(self, low: Param, high: Param, validate_args: bool | None = None) -> None:
        self.low, self.high = broadcast_all(low, high)
        super().__init__(self.low.shape, validate_args=validate_args)

    @property
    def arg_constraints(self) -> Mapping[str, Constraint]:
        return {"low": constraints.less_than(self.high), "high": constraints.greater_than(self.low)}

    @constraints.dependent_property(is_discrete=False, event_dim=0)
    def support(self) -> Constraint:
        return constraints.interval(self.low, self.high)

    @property
    def mean(self) -> Tensor:
        return (self.low + self.high) / 2

    @property
    def mode(self) -> Tensor:
        return filled(self.low, math.nan)

    @property
    def variance(self) -> Tensor:
        return (self.high - self.low).square() / 12

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self.icdf(uniform_noise(self._extended_shape(sample_shape), self.low))

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        return tcore.where((self.low <= value) & (value < self.high), -self.entropy(), -math.inf)

    def cdf(self, value: Tensor) -> Tensor:
        self._check(value)
        return ((value - self.low) / (self.high - self.low)).clamp(0, 1)

    def icdf(self, value: Tensor) -> Tensor:
        return self.low + value * (self.high - self.low)

    def entropy(self) -> Tensor:
        return (self.high - self.low).log()
