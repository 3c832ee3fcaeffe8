"""The Cauchy distribution."""

from __future__ import annotations

import math

from tcore import Tensor
from tnn.distributions._bases import LocationScale, filled
from tnn.distributions.utils import Shape


class Cauchy(LocationScale):
    """The ratio of two normals: half of its draws lie within `scale` of `loc`.

    >>> tnn.distributions.Cauchy(0.0, 1.0).cdf(tcore.tensor(1.0))
    tensor(0.7500)
    """

    _standard_entropy = math.log(4 * math.pi)

    @property
    def mean(self) -> Tensor:
        return filled(self.loc, math.nan)

    @property
    def variance(self) -> Tensor:
        return filled(self.loc, math.inf)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return (
            self.loc + self.loc.new_empty(self._extended_shape(sample_shape)).cauchy_() * self.scale
        )

    def log_prob(self, value: Tensor) -> Tensor:
        return -self._standardised(value).square().log1p() - (math.pi * self.scale).log()

    def cdf(self, value: Tensor) -> Tensor:
        return self._standardised(value).atan() / math.pi + 0.5

    def icdf(self, value: Tensor) -> Tensor:
        return self.loc + self.scale * (math.pi * (value - 0.5)).tan()
