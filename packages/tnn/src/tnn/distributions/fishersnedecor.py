"""The F distribution."""

from __future__ import annotations

import math

import tcore
from tcore import Tensor
from tnn.distributions import constraints
from tnn.distributions._bases import log_beta
from tnn.distributions.distribution import Distribution
from tnn.distributions.gamma import Gamma
from tnn.distributions.utils import Param, Shape, broadcast_all


class FisherSnedecor(Distribution):
    """The ratio of two chi-squared variables, each over its degrees of freedom.

    >>> tnn.distributions.FisherSnedecor(3.0, 4.0).mean
    tensor(2.)
    """

    arg_constraints = {"df1": constraints.positive, "df2": constraints.positive}
    support = constraints.positive
    has_rsample = True
    _batched = ("df1", "df2")

    def __init__(self, df1: Param, df2: Param, validate_args: bool | None = None) -> None:
        self.df1, self.df2 = broadcast_all(df1, df2)
        super().__init__(self.df1.shape, validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        return self.df2 / tcore.where(self.df2 > 2, self.df2 - 2, math.nan)

    @property
    def mode(self) -> Tensor:
        m, n = self.df1, self.df2
        return tcore.where(m > 2, (m - 2) / m * n / (n + 2), math.nan)

    @property
    def variance(self) -> Tensor:
        m, n = self.df1, tcore.where(self.df2 > 4, self.df2, math.nan)
        return 2 * (n / (n - 2)).square() * (m + n - 2) / (m * (n - 4))

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        top, bottom = (
            Gamma(df / 2, df, False).rsample(sample_shape) for df in (self.df1, self.df2)
        )
        return (top / bottom).clamp(min=tcore.finfo(top.dtype).tiny)

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        a, b = self.df1 / 2, self.df2 / 2
        scaled = value * a / b
        return a * scaled.log() - (a + b) * scaled.log1p() - value.log() - log_beta(a, b)
