"""The Kumaraswamy distribution."""

from __future__ import annotations

import math

import tcore
from tcore import Tensor
from tnn.distributions import constraints
from tnn.distributions._bases import filled, log_beta
from tnn.distributions.transformed_distribution import TransformedDistribution
from tnn.distributions.transforms import AffineTransform, PowerTransform, Transform
from tnn.distributions.uniform import Uniform
from tnn.distributions.utils import Param, broadcast_all, euler_constant


class Kumaraswamy(TransformedDistribution):
    """Like `Beta`, but with the closed form `cdf(x) = 1 - (1 - x^concentration1)^concentration0`.

    >>> tnn.distributions.Kumaraswamy(1.0, 3.0).mean
    tensor(0.2500)
    """

    arg_constraints = {
        "concentration1": constraints.positive,
        "concentration0": constraints.positive,
    }
    support = constraints.unit_interval
    has_rsample = True
    _batched = ("base_dist", "concentration1", "concentration0")

    def __init__(
        self, concentration1: Param, concentration0: Param, validate_args: bool | None = None
    ) -> None:
        a, b = self.concentration1, self.concentration0 = broadcast_all(
            concentration1, concentration0
        )
        steps: list[Transform] = [
            PowerTransform(1 / b),
            AffineTransform(1.0, -1.0),
            PowerTransform(1 / a),
        ]
        super().__init__(Uniform(filled(a, 0), 1, False), steps, validate_args)

    def _moment(self, order: int) -> Tensor:
        return (
            self.concentration0
            * log_beta(1 + order / self.concentration1, self.concentration0).exp()
        )

    @property
    def mean(self) -> Tensor:
        return self._moment(1)

    @property
    def mode(self) -> Tensor:
        a, b = self.concentration1, self.concentration0
        return tcore.where((a >= 1) & (b >= 1), ((a - 1) / (a * b - 1)) ** (1 / a), math.nan)

    @property
    def variance(self) -> Tensor:
        return self._moment(2) - self.mean.square()

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        a, b = self.concentration1, self.concentration0
        return (a * b).log() + tcore.xlogy(a - 1, value) + tcore.special.xlog1py(b - 1, -(value**a))

    def entropy(self) -> Tensor:
        a, b = self.concentration1, self.concentration0
        return 1 - 1 / b + (1 - 1 / a) * ((b + 1).digamma() + euler_constant) - (a * b).log()
