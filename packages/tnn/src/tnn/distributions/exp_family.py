"""Exponential families, whose entropy and divergence follow from one function."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tautograd
import tcore
from tcore import Tensor
from tnn.distributions.distribution import Distribution
from tnn.distributions.utils import Param, _sum_rightmost


class ExponentialFamily(Distribution):
    """Densities `exp(<t(x), η> - A(η) + k(x))`, given by `η`, `A` and the mean of `k(x)`.

    The gradient of `A` is the mean of `t(x)` (Nielsen and Nock, 2010).
    """

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        raise self._lacks("_natural_params")

    def _log_normalizer(self, *natural_params: Any, **kwargs: Any) -> Tensor:
        raise self._lacks("_log_normalizer")

    @property
    def _mean_carrier_measure(self) -> Param:
        raise self._lacks("_mean_carrier_measure")

    def _normalizer_and_means(self) -> tuple[Tensor, Sequence[Tensor]]:
        params = self._natural_params
        tracked = tcore.is_grad_enabled() and any(param.requires_grad for param in params)
        with tcore.enable_grad():
            inputs = [
                (p.clone() if tracked and p.requires_grad else p.detach().clone().requires_grad_())
                for p in params
            ]
            normalizer = self._log_normalizer(*inputs)
            means: Any = tautograd.grad(normalizer.sum(), inputs, create_graph=tracked)
        return normalizer if tracked else normalizer.detach(), means

    def _inner(self, params: Sequence[Tensor], means: Sequence[Tensor]) -> Tensor:
        rank = len(self.batch_shape)
        terms = [_sum_rightmost(a * b, b.dim() - rank) for a, b in zip(params, means, strict=True)]
        return sum(terms[1:], terms[0])

    def entropy(self) -> Tensor:
        carrier = self._mean_carrier_measure
        normalizer, means = self._normalizer_and_means()
        return normalizer - self._inner(self._natural_params, means) - carrier
