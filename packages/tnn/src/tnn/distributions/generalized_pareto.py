"""The generalised Pareto distribution."""

from __future__ import annotations

import math
from collections.abc import Callable

import tcore
from tcore import Tensor
from tnn.distributions import constraints
from tnn.distributions._bases import uniform_noise
from tnn.distributions.constraints import Constraint
from tnn.distributions.distribution import Distribution
from tnn.distributions.utils import Param, Shape, broadcast_all


class GeneralizedPareto(Distribution):
    """Excesses over `loc`: heavy-tailed, exponential or bounded as `concentration` is >, = or < 0.

    >>> tnn.distributions.GeneralizedPareto(0.0, 1.0, 0.5).mean
    tensor(2.)
    """

    arg_constraints = {
        "loc": constraints.real,
        "scale": constraints.positive,
        "concentration": constraints.real,
    }
    has_rsample = True
    _batched = ("loc", "scale", "concentration")

    def __init__(
        self, loc: Param, scale: Param, concentration: Param, validate_args: bool | None = None
    ) -> None:
        self.loc, self.scale, self.concentration = broadcast_all(loc, scale, concentration)
        super().__init__(self.loc.shape, validate_args=validate_args)

    @property
    def _end(self) -> Tensor:
        bounded = self.concentration < 0
        return tcore.where(
            bounded, self.loc - self.scale / tcore.where(bounded, self.concentration, 1), math.inf
        )

    @constraints.dependent_property(is_discrete=False, event_dim=0)
    def support(self) -> Constraint:
        return constraints.interval(self.loc, self._end)

    @property
    def mean(self) -> Tensor:
        c = self.concentration
        return self.loc + self.scale / tcore.where(c < 1, 1 - c, math.nan)

    @property
    def mode(self) -> Tensor:
        return tcore.where(self.concentration < -1, self._end, self.loc)

    @property
    def variance(self) -> Tensor:
        c = tcore.where(self.concentration < 0.5, self.concentration, math.nan)
        return (self.scale / (1 - c)).square() / (1 - 2 * c)

    def _quotient(
        self, function: Callable[[Tensor], Tensor], curvature: float, z: Tensor
    ) -> Tensor:
        """`function(c z) / c`, continued to c = 0 together with its derivative in c."""
        c = self.concentration
        flat = c == 0
        safe_c, safe_z = tcore.where(flat, 1, c), tcore.where(flat, 0, z)
        limit = z + curvature / 2 * c * tcore.where(flat & z.isfinite(), z, 0).square()
        return tcore.where(flat, limit, function(safe_c * safe_z) / safe_c)

    def log_survival_function(self, value: Tensor) -> Tensor:
        """`log(1 - cdf(value))`, accurate far in the tail."""
        self._check(value)
        return -self._quotient(tcore.log1p, -1, (value - self.loc) / self.scale)

    def log_cdf(self, value: Tensor) -> Tensor:
        """`log(cdf(value))`."""
        return self.cdf(value).log()

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self.icdf(uniform_noise(self._extended_shape(sample_shape), self.loc))

    def log_prob(self, value: Tensor) -> Tensor:
        return (1 + self.concentration) * self.log_survival_function(value) - self.scale.log()

    def cdf(self, value: Tensor) -> Tensor:
        return -self.log_survival_function(value).expm1()

    def icdf(self, value: Tensor) -> Tensor:
        return self.loc + self.scale * self._quotient(tcore.expm1, 1, -(-value).log1p())

    def entropy(self) -> Tensor:
        return self.scale.log() + self.concentration + 1
