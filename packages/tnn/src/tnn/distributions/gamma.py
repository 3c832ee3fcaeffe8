"""The gamma distribution."""

from __future__ import annotations

from typing import Any

import tcore
from tautograd import Function
from tcore import Tensor
from tnn.distributions import constraints
from tnn.distributions.exp_family import ExponentialFamily
from tnn.distributions.utils import Param, Shape, broadcast_all


class _StandardCdf(Function):
    """`igamma`, with the derivative in the shape that the op lacks."""

    generate_vmap_rule = True

    @staticmethod
    def forward(shape: Tensor, x: Tensor) -> Tensor:
        return tcore.igamma(shape, x)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Tensor) -> None:
        ctx.save_for_backward(*inputs)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor]:
        shape, x = ctx.saved_tensors
        grad_x = grad * (tcore.xlogy(shape - 1, x) - x - shape.lgamma()).exp()
        return tcore.where(x == 0, 0, -grad_x * tcore.ops._standard_gamma_grad(shape, x)), grad_x


class Gamma(ExponentialFamily):
    """The density proportional to `x^(concentration - 1) exp(-rate x)`.

    >>> tnn.distributions.Gamma(3.0, 2.0).mean
    tensor(1.5000)
    """

    arg_constraints = {"concentration": constraints.positive, "rate": constraints.positive}
    support = constraints.nonnegative
    has_rsample = True
    _batched = ("concentration", "rate")
    _mean_carrier_measure = 0

    def __init__(
        self, concentration: Param, rate: Param, validate_args: bool | None = None
    ) -> None:
        self.concentration, self.rate = broadcast_all(concentration, rate)
        super().__init__(self.rate.shape, validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        return self.concentration / self.rate

    @property
    def mode(self) -> Tensor:
        return (self.concentration - 1).clamp(min=0) / self.rate

    @property
    def variance(self) -> Tensor:
        return self.mean / self.rate

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        shapes = self.concentration.expand(self._extended_shape(sample_shape))
        value = tcore.ops._standard_gamma(shapes) / self.rate
        return value.clamp(min=tcore.finfo(value.dtype).tiny)

    def log_prob(self, value: Tensor) -> Tensor:
        value = tcore.as_tensor(value, dtype=self.rate.dtype, device=self.rate.device)
        self._check(value)
        a, rate = self.concentration, self.rate
        return tcore.xlogy(a - 1, value) - rate * value + (tcore.xlogy(a, rate) - a.lgamma())

    def cdf(self, value: Tensor) -> Tensor:
        self._check(value)
        x = self.rate * value
        if not self.concentration.requires_grad:
            return tcore.igamma(self.concentration, x)
        result: Tensor = _StandardCdf.apply(self.concentration.to(x.dtype).expand_as(x), x)
        return result

    def entropy(self) -> Tensor:
        a = self.concentration
        return a + a.lgamma() + (1 - a) * a.digamma() - self.rate.log()

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return self.concentration - 1, -self.rate

    def _log_normalizer(self, x: Tensor, y: Tensor) -> Tensor:
        return (x + 1).lgamma() - (x + 1) * (-y).log()
