"""The normal distribution."""

from __future__ import annotations

import math

import tcore
from tcore import Tensor
from tnn.distributions._bases import LocationScale, normal_noise
from tnn.distributions.exp_family import ExponentialFamily
from tnn.distributions.utils import Shape

_LOG_ROOT_TAU = math.log(math.tau) / 2


class Normal(LocationScale, ExponentialFamily):
    """The Gaussian with mean `loc` and standard deviation `scale`.

    >>> tnn.distributions.Normal(0.0, 1.0).cdf(tcore.tensor(1.0))
    tensor(0.8413)
    """

    _mean_carrier_measure = 0
    _standard_entropy = 0.5 + _LOG_ROOT_TAU

    @property
    def stddev(self) -> Tensor:
        return self.scale

    @property
    def variance(self) -> Tensor:
        return self.scale.square()

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self.loc + normal_noise(self._extended_shape(sample_shape), self.loc) * self.scale

    def log_prob(self, value: Tensor) -> Tensor:
        return self._standardised(value).square() * -0.5 - self.scale.log() - _LOG_ROOT_TAU

    def cdf(self, value: Tensor) -> Tensor:
        return (self._standardised(value) * -math.sqrt(0.5)).erfc() / 2

    def icdf(self, value: Tensor) -> Tensor:
        return self.loc + self.scale * tcore.special.ndtri(value)

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return self.loc / self.variance, -0.5 / self.variance

    def _log_normalizer(self, x: Tensor, y: Tensor) -> Tensor:
        return (-math.pi / y).log() / 2 - x.square() / (4 * y)
