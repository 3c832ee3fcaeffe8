"""The half-normal distribution."""

from __future__ import annotations

import math

from tcore import Tensor
from tnn.distributions._folded import Folded
from tnn.distributions.normal import Normal


class HalfNormal(Folded):
    """The absolute value of `Normal(0, scale)`.

    >>> tnn.distributions.HalfNormal(1.0).mean
    tensor(0.7979)
    """

    _whole = Normal

    @property
    def mean(self) -> Tensor:
        return self.scale * math.sqrt(2 / math.pi)

    @property
    def variance(self) -> Tensor:
        return self.scale.square() * (1 - 2 / math.pi)
