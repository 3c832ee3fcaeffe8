"""Mixtures whose components are one batch of distributions."""

from __future__ import annotations

from typing import Any, Self

from tcore import Tensor
from tnn.distributions import constraints
from tnn.distributions.categorical import Categorical
from tnn.distributions.constraints import Constraint
from tnn.distributions.distribution import Distribution
from tnn.distributions.utils import Shape


class MixtureSameFamily(Distribution):
    """Picks a component along the last batch dimension, and draws from that.

    >>> from tnn.distributions import Categorical, MixtureSameFamily, Normal
    >>> MixtureSameFamily(Categorical(tcore.ones(2)), Normal(tcore.tensor([0.0, 4.0]), 1.0)).mean
    tensor(2.)
    """

    arg_constraints = {}
    _batched = ("_component_distribution",)

    def __init__(
        self,
        mixture_distribution: Categorical,
        component_distribution: Distribution,
        validate_args: bool | None = None,
    ) -> None:
        weights, parts = mixture_distribution, component_distribution
        if not (isinstance(weights, Categorical) and isinstance(parts, Distribution)):
            raise ValueError(
                "MixtureSameFamily: expected a Categorical and a Distribution, "
                f"got {type(weights).__name__} and {type(parts).__name__}"
            )
        pairs = zip(reversed(weights.param_shape), reversed(parts.batch_shape), strict=False)
        if weights.param_shape[-1:] != parts.batch_shape[-1:] or any(
            a != b and 1 not in (a, b) for a, b in pairs
        ):
            raise ValueError(
                f"MixtureSameFamily: weights of shape {tuple(weights.param_shape)} do not fit "
                f"components of batch shape {tuple(parts.batch_shape)}"
            )
        self._mixture_distribution, self._component_distribution = weights, parts
        self._axis = -1 - len(parts.event_shape)  # of the components, in a tensor of their events
        super().__init__(parts.batch_shape[:-1], parts.event_shape, validate_args)

    def expand(self, batch_shape: Shape, _instance: Any = None) -> Self:
        new = super().expand(batch_shape, _instance)
        new._mixture_distribution = self._mixture_distribution.expand(batch_shape)
        return new

    @property
    def mixture_distribution(self) -> Categorical:
        return self._mixture_distribution

    @property
    def component_distribution(self) -> Distribution:
        return self._component_distribution

    @constraints.dependent_property
    def support(self) -> Constraint:
        return constraints.MixtureSameFamilyConstraint(self.component_distribution.support)

    def _average(self, values: Tensor) -> Tensor:
        probs = self.mixture_distribution.probs
        return (probs.reshape(*probs.shape, *(1,) * len(self.event_shape)) * values).sum(self._axis)

    @property
    def mean(self) -> Tensor:
        return self._average(self.component_distribution.mean)

    @property
    def variance(self) -> Tensor:
        parts = self.component_distribution
        return self._average(
            parts.variance + (parts.mean - self.mean.unsqueeze(self._axis)).square()
        )

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        index = self.mixture_distribution.expand(self.batch_shape).sample(sample_shape)
        draws = self.component_distribution.sample(sample_shape)
        index = index.reshape(*index.shape, *(1,) * -self._axis)
        return draws.take_along_dim(index, self._axis).squeeze(self._axis)

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        each = self.component_distribution.log_prob(value.unsqueeze(self._axis))
        return (each + self.mixture_distribution.logits.log_softmax(-1)).logsumexp(-1)

    def cdf(self, value: Tensor) -> Tensor:
        return self._average(self.component_distribution.cdf(value.unsqueeze(self._axis)))

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}(\n  {self.mixture_distribution},\n  "
            f"{self.component_distribution})"
        )
