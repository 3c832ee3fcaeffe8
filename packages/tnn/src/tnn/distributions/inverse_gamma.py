"""The inverse gamma distribution."""

from __future__ import annotations

from tcore import Tensor
from tnn.distributions import constraints
from tnn.distributions._bases import forwarded
from tnn.distributions.gamma import Gamma
from tnn.distributions.transformed_distribution import TransformedDistribution
from tnn.distributions.transforms import PowerTransform
from tnn.distributions.utils import Param


class InverseGamma(TransformedDistribution):
    """The reciprocal of `Gamma(concentration, rate)`.

    >>> tnn.distributions.InverseGamma(3.0, 4.0).mean
    tensor(2.)
    """

    arg_constraints = Gamma.arg_constraints
    support = constraints.positive
    has_rsample = True
    concentration: Tensor = forwarded("base_dist", "concentration")
    rate: Tensor = forwarded("base_dist", "rate")
    _batched = ("base_dist",)

    def __init__(
        self, concentration: Param, rate: Param, validate_args: bool | None = None
    ) -> None:
        base = Gamma(concentration, rate, False)
        super().__init__(base, PowerTransform(base.rate.new_full((), -1)), validate_args)

    @property
    def mean(self) -> Tensor:
        return self.rate / (self.concentration - 1).clamp(min=0)

    @property
    def mode(self) -> Tensor:
        return self.rate / (self.concentration + 1)

    @property
    def variance(self) -> Tensor:
        return self.mean.square() / (self.concentration - 2).clamp(min=0)

    def entropy(self) -> Tensor:
        a = self.concentration
        return a + a.lgamma() - (1 + a) * a.digamma() + self.rate.log()
