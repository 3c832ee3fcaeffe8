"""Student's t distribution."""

from __future__ import annotations

import math

import tcore
from tcore import Tensor
from tnn.distributions import constraints
from tnn.distributions._bases import filled, log_beta, normal_noise
from tnn.distributions.chi2 import Chi2
from tnn.distributions.distribution import Distribution
from tnn.distributions.utils import Param, Shape, broadcast_all


class StudentT(Distribution):
    """A normal whose variance is itself estimated from `df` draws.

    >>> tnn.distributions.StudentT(4.0).variance
    tensor(2.)
    """

    arg_constraints = {
        "df": constraints.positive,
        "loc": constraints.real,
        "scale": constraints.positive,
    }
    support = constraints.real
    has_rsample = True
    _batched = ("df", "loc", "scale")

    def __init__(
        self, df: Param, loc: Param = 0.0, scale: Param = 1.0, validate_args: bool | None = None
    ) -> None:
        self.df, self.loc, self.scale = broadcast_all(df, loc, scale)
        super().__init__(self.df.shape, validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        return tcore.where(self.df > 1, self.loc, math.nan)

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        df = self.df
        finite = self.scale.square() * df / tcore.where(df > 2, df - 2, 1)
        return finite.masked_fill(df <= 2, math.inf).masked_fill(df <= 1, math.nan)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        noise = normal_noise(self._extended_shape(sample_shape), self.df)
        spread = Chi2(self.df, validate_args=False).rsample(sample_shape) / self.df
        return self.loc + self.scale * noise * spread.rsqrt()

    def _log_area(self) -> Tensor:
        return self.scale.log() + self.df.log() / 2 + log_beta(self.df / 2, filled(self.df, 0.5))

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        z = (value - self.loc) / self.scale
        return -(self.df + 1) / 2 * (z.square() / self.df).log1p() - self._log_area()

    def entropy(self) -> Tensor:
        power = (self.df + 1) / 2
        return self._log_area() + power * (power.digamma() - (self.df / 2).digamma())
