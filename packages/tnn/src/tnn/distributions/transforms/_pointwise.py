"""Transforms of each number on its own."""

from __future__ import annotations

import math
from typing import Any

import tcore
from tcore import Tensor
from tnn import functional as F
from tnn.distributions import constraints
from tnn.distributions._bases import forwarded
from tnn.distributions.constraints import _joined
from tnn.distributions.distribution import Distribution
from tnn.distributions.transforms._base import Transform, _Fixed
from tnn.distributions.utils import Param, Shape, _sum_rightmost, broadcast_all


class ExpTransform(_Fixed):
    """`exp(x)`."""

    domain, codomain = constraints.real, constraints.positive
    bijective, sign = True, 1

    def _call(self, x: Tensor) -> Tensor:
        return x.exp()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.log()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return x


def _inside_unit_interval(y: Tensor) -> Tensor:
    limits = tcore.finfo(y.dtype)
    return y.clamp(limits.tiny, 1 - limits.eps)


def _log_tanh_slope(x: Tensor) -> Tensor:
    """`log(1 - tanh(x)²)`, which stays finite where tanh rounds to 1."""
    return F.logsigmoid(2 * x) + F.logsigmoid(-2 * x) + math.log(4)


class SigmoidTransform(_Fixed):
    """`1 / (1 + exp(-x))`, kept strictly between 0 and 1."""

    domain, codomain = constraints.real, constraints.unit_interval
    bijective, sign = True, 1

    def _call(self, x: Tensor) -> Tensor:
        return _inside_unit_interval(x.sigmoid())

    def _inverse(self, y: Tensor) -> Tensor:
        y = _inside_unit_interval(y)
        return y.log() - (-y).log1p()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return F.logsigmoid(x) + F.logsigmoid(-x)


class SoftplusTransform(_Fixed):
    """`log(1 + exp(x))`."""

    domain, codomain = constraints.real, constraints.positive
    bijective, sign = True, 1

    def _call(self, x: Tensor) -> Tensor:
        return F.softplus(x)

    def _inverse(self, y: Tensor) -> Tensor:
        return y + (-(-y).expm1()).log()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return F.logsigmoid(x)


class TanhTransform(_Fixed):
    """`tanh(x)`. Use `cache_size=1`, because the inverse is infinite where it rounds to ±1."""

    domain, codomain = constraints.real, constraints.interval(-1.0, 1.0)
    bijective, sign = True, 1

    def _call(self, x: Tensor) -> Tensor:
        return x.tanh()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.atanh()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return _log_tanh_slope(x)


class AbsTransform(_Fixed):
    """`|x|`."""

    domain, codomain = constraints.real, constraints.positive

    def _call(self, x: Tensor) -> Tensor:
        return x.abs()

    def _inverse(self, y: Tensor) -> Tensor:
        return y


class _Broadcasting(Transform):
    """A bijection whose arguments broadcast with its input."""

    bijective = True

    def forward_shape(self, shape: Shape) -> Shape:
        shapes = (getattr(argument, "shape", ()) for argument in self._identity() or ())
        return tcore.broadcast_shapes(shape, *shapes)

    def inverse_shape(self, shape: Shape) -> Shape:
        return self.forward_shape(shape)


class PowerTransform(_Broadcasting):
    """`x ** exponent`, for positive `x`."""

    domain = codomain = constraints.positive

    def __init__(self, exponent: Param, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        (self.exponent,) = broadcast_all(exponent)

    def _identity(self) -> tuple[Any, ...]:
        return (self.exponent,)

    @property
    def sign(self) -> Tensor:
        return self.exponent.sign()

    def _call(self, x: Tensor) -> Tensor:
        return x**self.exponent

    def _inverse(self, y: Tensor) -> Tensor:
        return y ** (1 / self.exponent)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return (self.exponent * y / x).abs().log()


class AffineTransform(_Broadcasting):
    """`loc + scale * x`, on events of `event_dim` dimensions."""

    domain = codomain = constraints.dependent_property(
        lambda self: _joined(constraints.real, self._event_dim), is_discrete=False
    )

    def __init__(self, loc: Param, scale: Param, event_dim: int = 0, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.loc, self.scale, self._event_dim = loc, scale, event_dim

    def _identity(self) -> tuple[Any, ...]:
        return self.loc, self.scale, self._event_dim

    @property
    def sign(self) -> Tensor | int:
        scale = self.scale
        return scale.sign() if isinstance(scale, Tensor) else int(scale > 0) - int(scale < 0)

    def _call(self, x: Tensor) -> Tensor:
        return self.loc + self.scale * x

    def _inverse(self, y: Tensor) -> Tensor:
        return (y - self.loc) / self.scale

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        scale = self.scale if isinstance(self.scale, Tensor) else y.new_tensor(self.scale)
        return _sum_rightmost(
            scale.abs().log().expand(self.forward_shape(x.shape)), self._event_dim
        )


class CumulativeDistributionTransform(Transform):
    """A distribution's `cdf`, as copulas need it."""

    domain = forwarded("distribution", "support")
    codomain = constraints.unit_interval
    bijective, sign = True, 1

    def __init__(self, distribution: Distribution, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.distribution = distribution

    def _call(self, x: Tensor) -> Tensor:
        return self.distribution.cdf(x)

    def _inverse(self, y: Tensor) -> Tensor:
        return self.distribution.icdf(y)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return self.distribution.log_prob(x)
