"""The Weibull distribution."""

from __future__ import annotations

import tcore
from tcore import Tensor
from tnn.distributions import constraints
from tnn.distributions._bases import filled
from tnn.distributions.exponential import Exponential
from tnn.distributions.transformed_distribution import TransformedDistribution
from tnn.distributions.transforms import AffineTransform, PowerTransform, Transform
from tnn.distributions.utils import Param, broadcast_all, euler_constant


class Weibull(TransformedDistribution):
    """Lifetimes with `1 - cdf(x) = exp(-(x / scale)^concentration)`.

    >>> tnn.distributions.Weibull(2.0, 1.0).mean
    tensor(2.)
    """

    arg_constraints = {"scale": constraints.positive, "concentration": constraints.positive}
    support = constraints.positive
    _batched = ("base_dist", "scale", "concentration", "concentration_reciprocal")

    def __init__(
        self, scale: Param, concentration: Param, validate_args: bool | None = None
    ) -> None:
        self.scale, self.concentration = broadcast_all(scale, concentration)
        self.concentration_reciprocal = self.concentration.reciprocal()
        steps: list[Transform] = [
            PowerTransform(self.concentration_reciprocal),
            AffineTransform(0, self.scale),
        ]
        super().__init__(Exponential(filled(self.scale, 1), False), steps, validate_args)

    def _moment(self, order: int) -> Tensor:
        return self.scale**order * (1 + order * self.concentration_reciprocal).lgamma().exp()

    @property
    def mean(self) -> Tensor:
        return self._moment(1)

    @property
    def mode(self) -> Tensor:
        power = self.concentration_reciprocal
        return self.scale * (1 - power).clamp(min=0) ** power

    @property
    def variance(self) -> Tensor:
        return self._moment(2) - self.mean.square()

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        k, z = self.concentration, value / self.scale
        return (k / self.scale).log() + tcore.xlogy(k - 1, z) - z**k

    def entropy(self) -> Tensor:
        power = self.concentration_reciprocal
        return euler_constant * (1 - power) + (self.scale * power).log() + 1
