"""The Laplace distribution."""

from __future__ import annotations

import math

import tcore
from tcore import Tensor
from tnn.distributions._bases import LocationScale
from tnn.distributions.utils import Shape


class Laplace(LocationScale):
    """An exponential distribution of mean `scale` on each side of `loc`.

    >>> tnn.distributions.Laplace(0.0, 1.0).variance
    tensor(2.)
    """

    _standard_entropy = 1 + math.log(2)

    @property
    def variance(self) -> Tensor:
        return 2 * self.scale.square()

    def _from_signed_uniform(self, u: Tensor) -> Tensor:
        return self.loc - self.scale * u.sign() * (-u.abs()).log1p()

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        noise = self.loc.new_empty(self._extended_shape(sample_shape))
        return self._from_signed_uniform(noise.uniform_(tcore.finfo(noise.dtype).eps - 1, 1))

    def log_prob(self, value: Tensor) -> Tensor:
        return -self._standardised(value).abs() - (2 * self.scale).log()

    def cdf(self, value: Tensor) -> Tensor:
        z = self._standardised(value)
        tail = tcore.where(z < 0, z, -z).exp() / 2  # unlike abs, this has a slope at zero
        return tcore.where(z < 0, tail, 1 - tail)

    def icdf(self, value: Tensor) -> Tensor:
        return self._from_signed_uniform(2 * value - 1)
