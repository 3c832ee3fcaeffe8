"""The Gumbel distribution."""

from __future__ import annotations

import math

import tcore
from tcore import Tensor
from tnn.distributions import constraints
from tnn.distributions._bases import filled
from tnn.distributions.transformed_distribution import TransformedDistribution
from tnn.distributions.transforms import AffineTransform, ExpTransform
from tnn.distributions.uniform import Uniform
from tnn.distributions.utils import Param, broadcast_all, euler_constant


class Gumbel(TransformedDistribution):
    """The limit of maxima, with `cdf(x) = exp(-exp(-(x - loc) / scale))`.

    >>> tnn.distributions.Gumbel(0.0, 1.0).mean
    tensor(0.5772)
    """

    arg_constraints = {"loc": constraints.real, "scale": constraints.positive}
    support = constraints.real
    _batched = ("base_dist", "loc", "scale")

    def __init__(self, loc: Param, scale: Param, validate_args: bool | None = None) -> None:
        self.loc, self.scale = broadcast_all(loc, scale)
        limits, log = tcore.finfo(self.loc.dtype), ExpTransform().inv
        base = Uniform(filled(self.loc, limits.tiny), 1 - limits.eps, False)
        super().__init__(
            base,
            [log, AffineTransform(0, -1), log, AffineTransform(self.loc, -self.scale)],
            validate_args,
        )

    @property
    def mean(self) -> Tensor:
        return self.loc + self.scale * euler_constant

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return (self.scale * math.pi).square() / 6

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        z = (self.loc - value) / self.scale
        return z - z.exp() - self.scale.log()

    def cdf(self, value: Tensor) -> Tensor:
        self._check(value)
        return (-((self.loc - value) / self.scale).exp()).exp()

    def entropy(self) -> Tensor:
        return self.scale.log() + (1 + euler_constant)
