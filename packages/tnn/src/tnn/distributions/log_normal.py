"""The log-normal distribution."""

from __future__ import annotations

from typing import cast

from tcore import Tensor
from tnn.distributions import constraints
from tnn.distributions._bases import forwarded
from tnn.distributions.normal import Normal
from tnn.distributions.transformed_distribution import TransformedDistribution
from tnn.distributions.transforms import ExpTransform
from tnn.distributions.utils import Param


class LogNormal(TransformedDistribution):
    """The exponential of `Normal(loc, scale)`.

    >>> tnn.distributions.LogNormal(0.0, 1.0).mean
    tensor(1.6487)
    """

    arg_constraints = Normal.arg_constraints
    support = constraints.positive
    has_rsample = True
    loc: Tensor = forwarded("base_dist", "loc")
    scale: Tensor = forwarded("base_dist", "scale")
    _batched = ("base_dist",)

    def __init__(self, loc: Param, scale: Param, validate_args: bool | None = None) -> None:
        super().__init__(Normal(loc, scale, False), ExpTransform(), validate_args)

    @property
    def mean(self) -> Tensor:
        return (self.loc + self.scale.square() / 2).exp()

    @property
    def mode(self) -> Tensor:
        return (self.loc - self.scale.square()).exp()

    @property
    def variance(self) -> Tensor:
        return self.scale.square().expm1() * self.mean.square()

    def entropy(self) -> Tensor:
        return self.loc + cast(Tensor, self.base_dist.entropy())
