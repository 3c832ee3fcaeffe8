"""Cholesky factors of random correlation matrices (Lewandowski, Kurowicka and Joe, 2009)."""

from __future__ import annotations

import math

import tcore
from tcore import Tensor
from tnn.distributions import constraints
from tnn.distributions._bases import normal_noise
from tnn.distributions.beta import Beta
from tnn.distributions.distribution import Distribution
from tnn.distributions.utils import Param, Shape, broadcast_all


class LKJCholesky(Distribution):
    """The factor of a correlation matrix `R` whose density follows `det(R)^(concentration - 1)`.

    >>> tuple(tnn.distributions.LKJCholesky(3).sample().shape)
    (3, 3)
    """

    arg_constraints = {"concentration": constraints.positive}
    support = constraints.corr_cholesky
    _batched = ("concentration",)

    def __init__(
        self, dim: int, concentration: Param = 1.0, validate_args: bool | None = None
    ) -> None:
        if dim < 2:
            raise ValueError(f"LKJCholesky: dim must be at least 2, got {dim}")
        self.dim = dim
        (self.concentration,) = broadcast_all(concentration)
        super().__init__(self.concentration.shape, (dim, dim), validate_args)

    def _row_shapes(self) -> tuple[Tensor, Tensor]:
        """Left of the diagonal, row k points anywhere, and its squared length is Beta(a, b).

        Row 0 has no such part. It repeats row 1, which keeps the seeds in step with PyTorch.
        """
        k = tcore.arange(self.dim).to(self.concentration).clamp(min=1)
        return k / 2, self.concentration.unsqueeze(-1) + (self.dim - 1 - k) / 2

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        squares = Beta(*self._row_shapes(), validate_args=False).sample(sample_shape)
        noise = normal_noise(self._extended_shape(sample_shape), squares).tril(-1)
        tiny = tcore.finfo(noise.dtype).tiny
        lengths = tcore.linalg.vector_norm(noise, dim=-1, keepdim=True).clamp(min=tiny)
        below = noise / lengths * squares.sqrt().unsqueeze(-1)
        return below + (1 - below.square().sum(-1)).clamp(min=tiny).sqrt().diag_embed()

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        a, b = self._row_shapes()
        log_volume = a * math.log(math.pi) + b.lgamma() - (a + b).lgamma()
        return (2 * (b - 1) * value.diagonal(0, -2, -1).log() - log_volume)[..., 1:].sum(-1)
