"""The distribution of a function of a random variable."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar, cast

import tcore
from tcore import Tensor
from tnn.distributions import constraints
from tnn.distributions._bases import forwarded
from tnn.distributions.constraints import Constraint, _joined
from tnn.distributions.distribution import Distribution
from tnn.distributions.independent import Independent
from tnn.distributions.transforms import ComposeTransform, Transform
from tnn.distributions.utils import Param, Shape, _sum_rightmost


class TransformedDistribution(Distribution):
    """Draws from `base_distribution`, passed through each transform in turn.

    >>> from tnn.distributions import AffineTransform, TransformedDistribution, Uniform
    >>> TransformedDistribution(Uniform(0.0, 1.0), AffineTransform(0.0, 4.0)).cdf(tcore.tensor(1.0))
    tensor(0.2500)
    """

    arg_constraints: Mapping[str, Constraint] = {}
    has_rsample: bool = forwarded("base_dist", "has_rsample")
    _batched: ClassVar[tuple[str, ...]] = ("base_dist",)

    def __init__(
        self,
        base_distribution: Distribution,
        transforms: Transform | list[Transform],
        validate_args: bool | None = None,
    ) -> None:
        self.transforms = [transforms] if isinstance(transforms, Transform) else transforms
        if not isinstance(self.transforms, list) or not all(
            isinstance(part, Transform) for part in self.transforms
        ):
            raise ValueError(
                "TransformedDistribution: expected a transform or a list of them, "
                f"got {transforms!r}"
            )
        base, whole = base_distribution, ComposeTransform(self.transforms)
        shape, rank, needed = base._extended_shape(), len(base.event_shape), whole.domain.event_dim
        if len(shape) < needed:
            raise ValueError(
                f"TransformedDistribution: the transforms need {needed} dimensions, "
                f"but draws have shape {tuple(shape)}"
            )
        result = whole.forward_shape(shape)
        if (widened := tuple(whole.inverse_shape(result))) != shape:
            base = base.expand(widened[: len(widened) - rank])
        self.base_dist: Any = Independent(base, needed - rank) if needed > rank else base
        cut = len(result) - whole.codomain.event_dim - max(rank - needed, 0)
        super().__init__(result[:cut], result[cut:], validate_args)

    @constraints.dependent_property(is_discrete=False)
    def support(self) -> Constraint:
        last = self.transforms[-1].codomain if self.transforms else self.base_dist.support
        return _joined(last, len(self.event_shape) - last.event_dim)

    def _forward(self, value: Tensor) -> Tensor:
        for transform in self.transforms:
            value = transform(value)
        return value

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        with tcore.no_grad():
            return self._forward(self.base_dist.sample(sample_shape))

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self._forward(self.base_dist.rsample(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        rank, stretch = len(self.event_shape), cast(Param, 0.0)
        for transform in reversed(self.transforms):
            source, spare = transform.inv(value), rank - transform.codomain.event_dim
            stretch = stretch + _sum_rightmost(transform.log_abs_det_jacobian(source, value), spare)
            value, rank = source, spare + transform.domain.event_dim
        base = self.base_dist
        return _sum_rightmost(base.log_prob(value), rank - len(base.event_shape)) - stretch

    def _oriented(self, probability: Tensor) -> Tensor:
        """A falling transform exchanges the two tails."""
        rising = ComposeTransform(self.transforms).sign > 0
        if isinstance(rising, Tensor):
            return tcore.where(rising, probability, 1 - probability)
        return probability if rising else 1 - probability

    def cdf(self, value: Tensor) -> Tensor:
        source = ComposeTransform(self.transforms).inv(value)
        if self._validate_args:
            self.base_dist._validate_sample(source)
        return self._oriented(self.base_dist.cdf(source))

    def icdf(self, value: Tensor) -> Tensor:
        return self._forward(self.base_dist.icdf(self._oriented(value)))
