"""The absolute value of a symmetric variable."""

from __future__ import annotations

import math
from typing import ClassVar

import tcore
from tcore import Tensor
from tnn.distributions import constraints
from tnn.distributions._bases import LocationScale, filled, forwarded
from tnn.distributions.transformed_distribution import TransformedDistribution
from tnn.distributions.transforms import AbsTransform
from tnn.distributions.utils import Param


class Folded(TransformedDistribution):
    """The right half of a distribution that is symmetric about zero."""

    arg_constraints = {"scale": constraints.positive}
    support = constraints.nonnegative
    has_rsample = True
    base_dist: LocationScale
    scale: Tensor = forwarded("base_dist", "scale")
    _batched = ("base_dist",)
    _whole: ClassVar[type[LocationScale]]

    def __init__(self, scale: Param, validate_args: bool | None = None) -> None:
        super().__init__(self._whole(0, scale, False), AbsTransform(), validate_args)

    @property
    def mode(self) -> Tensor:
        return filled(self.scale, 0)

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        value = tcore.as_tensor(value, dtype=self.scale.dtype, device=self.scale.device)
        return tcore.where(value >= 0, self.base_dist.log_prob(value) + math.log(2), -math.inf)

    def cdf(self, value: Tensor) -> Tensor:
        self._check(value)
        return 2 * self.base_dist.cdf(value) - 1

    def icdf(self, value: Tensor) -> Tensor:
        return self.base_dist.icdf((value + 1) / 2)

    def entropy(self) -> Tensor:
        return self.base_dist.entropy() - math.log(2)
