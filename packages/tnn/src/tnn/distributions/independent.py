"""Treating batch dimensions as parts of one event."""

from __future__ import annotations

from typing import Any, Generic, TypeVar

from tcore import Tensor
from tnn.distributions import constraints
from tnn.distributions._bases import forwarded
from tnn.distributions.constraints import Constraint, _joined
from tnn.distributions.distribution import Distribution
from tnn.distributions.utils import Shape, _sum_rightmost

D = TypeVar("D", bound=Distribution)


class Independent(Distribution, Generic[D]):
    """Joins the last `reinterpreted_batch_ndims` batch dimensions, so `log_prob` sums over them.

    >>> diagonal = tnn.distributions.Independent(tnn.distributions.Normal(tcore.zeros(3), 1.0), 1)
    >>> tuple(diagonal.event_shape)
    (3,)
    """

    arg_constraints = {}
    has_rsample: bool = forwarded("base_dist", "has_rsample")
    mean: Tensor = forwarded("base_dist", "mean")
    mode: Tensor = forwarded("base_dist", "mode")
    variance: Tensor = forwarded("base_dist", "variance")
    has_enumerate_support: Any = property(
        lambda self: not self.reinterpreted_batch_ndims and self.base_dist.has_enumerate_support
    )
    _batched = ("base_dist",)

    def __init__(
        self,
        base_distribution: D,
        reinterpreted_batch_ndims: int,
        validate_args: bool | None = None,
    ) -> None:
        batch = base_distribution.batch_shape
        if not 0 <= reinterpreted_batch_ndims <= len(batch):
            raise ValueError(
                f"Independent: cannot take {reinterpreted_batch_ndims} dimensions from "
                f"the batch shape {tuple(batch)}"
            )
        self.base_dist, self.reinterpreted_batch_ndims = (
            base_distribution,
            reinterpreted_batch_ndims,
        )
        kept = len(batch) - reinterpreted_batch_ndims
        super().__init__(batch[:kept], batch[kept:] + base_distribution.event_shape, validate_args)

    @constraints.dependent_property
    def support(self) -> Constraint:
        return _joined(self.base_dist.support, self.reinterpreted_batch_ndims)

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        return self.base_dist.sample(sample_shape)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self.base_dist.rsample(sample_shape)

    def log_prob(self, value: Tensor) -> Tensor:
        return _sum_rightmost(self.base_dist.log_prob(value), self.reinterpreted_batch_ndims)

    def entropy(self) -> Tensor:
        return _sum_rightmost(self.base_dist.entropy(), self.reinterpreted_batch_ndims)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        if self.reinterpreted_batch_ndims:
            raise self._lacks("enumerate_support for joined dimensions")
        return self.base_dist.enumerate_support(expand)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.base_dist}, {self.reinterpreted_batch_ndims})"
