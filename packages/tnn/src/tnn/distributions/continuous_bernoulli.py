"""The continuous Bernoulli distribution (Loaiza-Ganem and Cunningham, 2019)."""

from __future__ import annotations

from collections.abc import Callable

import tcore
from tcore import Tensor
from tnn.distributions import constraints
from tnn.distributions._bases import Odds, uniform_noise
from tnn.distributions.exp_family import ExponentialFamily
from tnn.distributions.utils import Param, Shape, clamp_probs

Formula = Callable[[Tensor], Tensor]


class ContinuousBernoulli(Odds, ExponentialFamily):
    """The density on [0, 1] proportional to `exp(logits x)`.

    Its formulas are 0 / 0 at `probs` = 1/2, so for `probs` within `lims` it uses Taylor series.

    >>> tnn.distributions.ContinuousBernoulli(0.5).mean
    tensor(0.5000)
    """

    arg_constraints = {"probs": constraints.unit_interval, "logits": constraints.real}
    support = constraints.unit_interval
    has_rsample = True
    _batched = ("probs", "logits")
    _mean_carrier_measure = 0

    def __init__(
        self,
        probs: Param | None = None,
        logits: Param | None = None,
        lims: tuple[float, float] = (0.499, 0.501),
        validate_args: bool | None = None,
    ) -> None:
        self._hold_odds(probs, logits)
        self._lims = lims
        super().__init__(self.param_shape, validate_args=validate_args)
        if probs is not None:
            self.probs = clamp_probs(self.probs)

    def _either(self, logits: Tensor, exact: Formula, series: Formula) -> Tensor:
        t = logits.double()  # just outside `lims`, the exact formulas still cancel in float32
        near = (t.sigmoid() > self._lims[0]) & (t.sigmoid() <= self._lims[1])
        return tcore.where(near, series(t), exact(tcore.where(near, 1, t))).to(logits.dtype)

    @property
    def mean(self) -> Tensor:
        return self._either(
            self.logits,
            lambda t: 0.5 + 0.5 / (t / 2).tanh() - 1 / t,
            lambda t: 0.5 + t / 12 - t**3 / 720,
        )

    @property
    def variance(self) -> Tensor:
        return self._either(
            self.logits, lambda t: t**-2 - (2 * (t / 2).sinh()) ** -2, lambda t: 1 / 12 - t**2 / 240
        )

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self.icdf(uniform_noise(self._extended_shape(sample_shape), self._param))

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        return self.logits * value - self._log_normalizer(self.logits)

    def cdf(self, value: Tensor) -> Tensor:
        self._check(value)
        x = value.clamp(0, 1)
        return self._either(
            self.logits,
            lambda t: (t.relu() * (x - 1)).exp() * (-t.abs() * x).expm1() / (-t.abs()).expm1(),
            lambda t: x + t * x * (x - 1) * (6 + t * (2 * x - 1)) / 12,
        )

    def icdf(self, value: Tensor) -> Tensor:
        def exact(t: Tensor) -> Tensor:
            u = value.double()  # mirrored for t > 0, so that nothing overflows
            falling = (tcore.where(t > 0, 1 - u, u) * (-t.abs()).expm1()).log1p() / -t.abs()
            return tcore.where(t > 0, 1 - falling, falling).clamp(0, 1)

        return self._either(
            self.logits,
            exact,
            lambda t: value + t * value * (1 - value) * (3 + t * (1 - 2 * value)) / 6,
        )

    def entropy(self) -> Tensor:
        return self._log_normalizer(self.logits) - self.logits * self.mean

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return (self.logits,)

    def _log_normalizer(self, x: Tensor) -> Tensor:
        return self._either(
            x,
            lambda t: t.relu() + (-(-t.abs()).expm1() / t.abs()).log(),
            lambda t: t / 2 + t**2 / 24 - t**4 / 2880,
        )
