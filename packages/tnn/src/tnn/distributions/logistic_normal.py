"""The logistic-normal distribution."""

from __future__ import annotations

from tcore import Tensor
from tnn.distributions import constraints
from tnn.distributions._bases import forwarded
from tnn.distributions.normal import Normal
from tnn.distributions.transformed_distribution import TransformedDistribution
from tnn.distributions.transforms import StickBreakingTransform
from tnn.distributions.utils import Param


class LogisticNormal(TransformedDistribution):
    """`Normal(loc, scale)` through `StickBreakingTransform`: n normals give n + 1 shares.

    >>> tuple(tnn.distributions.LogisticNormal(tcore.zeros(2), 1.0).sample().shape)
    (3,)
    """

    arg_constraints = Normal.arg_constraints
    support = constraints.simplex
    has_rsample = True
    loc: Tensor = forwarded("base_dist", "base_dist.loc")
    scale: Tensor = forwarded("base_dist", "base_dist.scale")
    _batched = ("base_dist",)

    def __init__(self, loc: Param, scale: Param, validate_args: bool | None = None) -> None:
        normal = Normal(loc, scale, False)
        super().__init__(
            normal.expand(normal.batch_shape or (1,)), StickBreakingTransform(), validate_args
        )
