"""The half-Cauchy distribution."""

from __future__ import annotations

import math

from tcore import Tensor
from tnn.distributions._bases import filled
from tnn.distributions._folded import Folded
from tnn.distributions.cauchy import Cauchy


class HalfCauchy(Folded):
    """The absolute value of `Cauchy(0, scale)`.

    >>> tnn.distributions.HalfCauchy(1.0).cdf(tcore.tensor(1.0))
    tensor(0.5000)
    """

    _whole = Cauchy

    @property
    def mean(self) -> Tensor:
        return filled(self.scale, math.inf)

    @property
    def variance(self) -> Tensor:
        return self.mean
