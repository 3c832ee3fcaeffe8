"""The von Mises distribution."""

from __future__ import annotations

import math

import tcore
from tcore import Tensor
from tnn.distributions import constraints
from tnn.distributions._bases import uniform_noise
from tnn.distributions.distribution import Distribution
from tnn.distributions.utils import Param, Shape, broadcast_all


class VonMises(Distribution):
    """Angles in [-π, π), with density proportional to `exp(concentration cos(x - loc))`.

    >>> tnn.distributions.VonMises(0.0, 1.0).variance
    tensor(0.5536)
    """

    arg_constraints = {"loc": constraints.real, "concentration": constraints.positive}
    support = constraints.real
    _batched = ("loc", "concentration")

    def __init__(self, loc: Param, concentration: Param, validate_args: bool | None = None) -> None:
        self.loc, self.concentration = broadcast_all(loc, concentration)
        super().__init__(self.loc.shape, validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        """The circular variance: one minus the length of the mean unit vector."""
        return 1 - tcore.special.i1e(self.concentration) / tcore.special.i0e(self.concentration)

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        # Rejection from a wrapped Cauchy distribution (Best and Fisher, 1979). Their r is
        # (1 + rho²) / (2 rho), which simplifies to this and then does not cancel for small k.
        shape, k = self._extended_shape(sample_shape), self.concentration.detach().double()
        r = (1 + (1 + 4 * k.square()).sqrt()) / (2 * k)
        angle, done = k.new_zeros(shape), k.new_zeros(shape, dtype=tcore.bool)
        while not (k.is_meta or done.all()):
            turn, height, side = uniform_noise((3, *shape), k)
            z = (math.pi * turn).cos()
            cosine = (1 + r * z) / (r + z)
            c = k * (r - cosine)
            accepted = ~((c / height).log() + 1 < c)  # NaN ends the loop too
            angle = tcore.where(accepted, (side - 0.5).sign() * cosine.clamp(-1, 1).acos(), angle)
            done |= accepted
        return ((angle + self.loc.detach() + math.pi) % math.tau - math.pi).to(self.loc.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        k = self.concentration
        return (
            -2 * k * ((value - self.loc) / 2).sin().square()
            - (math.tau * tcore.special.i0e(k)).log()
        )
