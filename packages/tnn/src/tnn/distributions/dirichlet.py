"""The Dirichlet distribution."""

from __future__ import annotations

import tcore
from tcore import Tensor
from tnn.distributions import constraints
from tnn.distributions.exp_family import ExponentialFamily
from tnn.distributions.utils import Shape


class Dirichlet(ExponentialFamily):
    """Vectors that sum to 1, with density proportional to the product of `x^(concentration - 1)`.

    >>> tnn.distributions.Dirichlet(tcore.tensor([1.0, 3.0])).mean
    tensor([0.2500, 0.7500])
    """

    arg_constraints = {"concentration": constraints.independent(constraints.positive, 1)}
    support = constraints.simplex
    has_rsample = True
    _batched = ("concentration",)

    def __init__(self, concentration: Tensor, validate_args: bool | None = None) -> None:
        if concentration.dim() < 1:
            raise ValueError("Dirichlet: concentration must have at least one dimension")
        self.concentration = concentration
        super().__init__(concentration.shape[:-1], concentration.shape[-1:], validate_args)

    @property
    def _total(self) -> Tensor:
        return self.concentration.sum(-1, keepdim=True)

    @property
    def mean(self) -> Tensor:
        return self.concentration / self._total

    @property
    def mode(self) -> Tensor:
        excess = (self.concentration - 1).clamp(min=0)
        # With every concentration below 1, the density is infinite at each corner.
        corner = tcore.eye(1, excess.shape[-1], dtype=excess.dtype, device=excess.device)[0]
        excess = tcore.where((self.concentration < 1).all(-1, keepdim=True), corner, excess)
        return excess / excess.sum(-1, keepdim=True)

    @property
    def variance(self) -> Tensor:
        total = self._total
        return self.mean * (total - self.concentration) / (total * (total + 1))

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return tcore.ops._sample_dirichlet(
            self.concentration.expand(self._extended_shape(sample_shape))
        )

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        return tcore.xlogy(self.concentration - 1, value).sum(-1) - self._log_normalizer(
            self.concentration
        )

    def _mean_log(self) -> Tensor:
        return self.concentration.digamma() - self._total.digamma()

    def entropy(self) -> Tensor:
        a = self.concentration
        return self._log_normalizer(a) - ((a - 1) * self._mean_log()).sum(-1)

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return (self.concentration,)

    def _log_normalizer(self, x: Tensor) -> Tensor:
        return x.lgamma().sum(-1) - x.sum(-1).lgamma()
