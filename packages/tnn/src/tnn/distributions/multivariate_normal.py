"""The multivariate normal distribution."""

from __future__ import annotations

import tcore
from tcore import Tensor
from tnn.distributions import constraints
from tnn.distributions._bases import normal_noise
from tnn.distributions._covariance import Covariance, Gaussian, half_log_det, mahalanobis, times
from tnn.distributions.utils import Shape


class MultivariateNormal(Covariance, Gaussian):
    """A Gaussian vector, given its covariance, the inverse of that, or its Cholesky factor.

    >>> tnn.distributions.MultivariateNormal(tcore.zeros(2), 4 * tcore.eye(2)).stddev
    tensor([2., 2.])
    """

    arg_constraints = {"loc": constraints.real_vector, **Covariance._forms}
    _batched = ("loc", *Covariance._forms)

    def __init__(
        self,
        loc: Tensor,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        name, matrix = self._given_form(ValueError, covariance_matrix, precision_matrix, scale_tril)
        if loc.shape[-1:] != matrix.shape[-1:]:
            raise ValueError(
                "MultivariateNormal: "
                f"loc {tuple(loc.shape)} does not fit {name} {tuple(matrix.shape)}"
            )
        batch = tcore.broadcast_shapes(loc.shape[:-1], matrix.shape[:-2])
        self.loc = loc.expand(*batch, -1)
        setattr(self, name, matrix.expand(*batch, -1, -1))
        super().__init__(batch, loc.shape[-1:], validate_args)
        self._factorise(name, matrix)

    @property
    def variance(self) -> Tensor:
        return self._unbroadcasted_scale_tril.square().sum(-1).expand(self.loc.shape)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self.loc + times(
            self._unbroadcasted_scale_tril,
            normal_noise(self._extended_shape(sample_shape), self.loc),
        )

    def _half_log_det(self) -> Tensor:
        return half_log_det(self._unbroadcasted_scale_tril)

    def _mahalanobis(self, offsets: Tensor) -> Tensor:
        return mahalanobis(self._unbroadcasted_scale_tril, offsets)
