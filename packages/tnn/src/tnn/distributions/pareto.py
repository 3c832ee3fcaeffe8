"""The Pareto distribution."""

from __future__ import annotations

from tcore import Tensor
from tnn.distributions import constraints
from tnn.distributions.constraints import Constraint
from tnn.distributions.exponential import Exponential
from tnn.distributions.transformed_distribution import TransformedDistribution
from tnn.distributions.transforms import AffineTransform, ExpTransform
from tnn.distributions.utils import Param, broadcast_all


class Pareto(TransformedDistribution):
    """A power law: above `scale`, `1 - cdf(x) = (scale / x)^alpha`.

    >>> tnn.distributions.Pareto(1.0, 2.0).mean
    tensor(2.)
    """

    arg_constraints = {"alpha": constraints.positive, "scale": constraints.positive}
    _batched = ("base_dist", "scale", "alpha")

    def __init__(self, scale: Param, alpha: Param, validate_args: bool | None = None) -> None:
        self.scale, self.alpha = broadcast_all(scale, alpha)
        super().__init__(
            Exponential(self.alpha, False),
            [ExpTransform(), AffineTransform(0, self.scale)],
            validate_args,
        )

    @constraints.dependent_property(is_discrete=False, event_dim=0)
    def support(self) -> Constraint:
        return constraints.greater_than_eq(self.scale)

    @property
    def mean(self) -> Tensor:
        return self.scale * self.alpha / (self.alpha - 1).clamp(min=0)

    @property
    def mode(self) -> Tensor:
        return self.scale

    @property
    def variance(self) -> Tensor:
        return self.mean.square() / (self.alpha * (self.alpha - 2).clamp(min=0))

    def entropy(self) -> Tensor:
        return (self.scale / self.alpha).log() + 1 + 1 / self.alpha
