"""The multivariate normal distribution with a low-rank plus diagonal covariance."""

from __future__ import annotations

import tcore
from tcore import Tensor
from tnn.distributions import constraints
from tnn.distributions._bases import normal_noise
from tnn.distributions._covariance import (
    Gaussian,
    half_log_det,
    identity_like,
    mahalanobis,
    solve_lower,
    times,
)
from tnn.distributions.utils import Shape, lazy_property


class LowRankMultivariateNormal(Gaussian):
    """A Gaussian vector with covariance `W Wᵀ + D`, for `W = cov_factor` and `D = diag(cov_diag)`.

    By Woodbury's identity, it only ever factorises the small matrix `I + Wᵀ D⁻¹ W`.

    >>> ones = tcore.ones(2)
    >>> tnn.distributions.LowRankMultivariateNormal(ones, ones.view(2, 1), ones).variance
    tensor([2., 2.])
    """

    arg_constraints = {
        "loc": constraints.real_vector,
        "cov_factor": constraints.independent(constraints.real, 2),
        "cov_diag": constraints.independent(constraints.positive, 1),
    }
    _batched = ("loc", "cov_factor", "cov_diag")

    def __init__(
        self, loc: Tensor, cov_factor: Tensor, cov_diag: Tensor, validate_args: bool | None = None
    ) -> None:
        event = loc.shape[-1:]
        misfit = ValueError(
            "LowRankMultivariateNormal: expected shapes (..., n), (..., n, rank) and (..., n), got "
            f"{tuple(loc.shape)}, {tuple(cov_factor.shape)} and {tuple(cov_diag.shape)}"
        )
        if not event or cov_factor.shape[-2:-1] != event or cov_diag.shape[-1:] != event:
            raise misfit
        try:
            batch = tcore.broadcast_shapes(
                loc.shape[:-1], cov_factor.shape[:-2], cov_diag.shape[:-1]
            )
        except RuntimeError:
            raise misfit from None
        self.loc, self.cov_diag = loc.expand(*batch, -1), cov_diag.expand(*batch, -1)
        self.cov_factor = cov_factor.expand(*batch, -1, -1)
        super().__init__(batch, event, validate_args)
        self._unbroadcasted_cov_factor, self._unbroadcasted_cov_diag = cov_factor, cov_diag
        self._scaled_factor = cov_factor.mT / cov_diag.unsqueeze(-2)  # Wᵀ D⁻¹
        small = self._scaled_factor @ cov_factor
        self._capacitance_tril = tcore.linalg.cholesky(small + identity_like(small))

    def _over_batch(self, matrix: Tensor) -> Tensor:
        return matrix.expand(*self.batch_shape, -1, -1)

    def _covariance(self) -> Tensor:
        factor = self._unbroadcasted_cov_factor
        return factor @ factor.mT + self._unbroadcasted_cov_diag.diag_embed()

    def _correction(self) -> Tensor:
        """The matrix `C` for which the precision is `D⁻¹ - Cᵀ C`."""
        return solve_lower(self._capacitance_tril, self._scaled_factor)

    @property
    def variance(self) -> Tensor:
        return self._unbroadcasted_cov_factor.square().sum(-1) + self.cov_diag

    @lazy_property
    def covariance_matrix(self) -> Tensor:
        return self._over_batch(self._covariance())

    @lazy_property
    def scale_tril(self) -> Tensor:
        return self._over_batch(tcore.linalg.cholesky(self._covariance()))

    @lazy_property
    def precision_matrix(self) -> Tensor:
        correction = self._correction()
        return self._over_batch(
            (1 / self._unbroadcasted_cov_diag).diag_embed() - correction.mT @ correction
        )

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        shape, factor = self._extended_shape(sample_shape), self._unbroadcasted_cov_factor
        shared = times(factor, normal_noise(shape[:-1] + factor.shape[-1:], self.loc))
        return (
            self.loc + shared + self._unbroadcasted_cov_diag.sqrt() * normal_noise(shape, self.loc)
        )

    def _half_log_det(self) -> Tensor:
        return half_log_det(self._capacitance_tril) + self._unbroadcasted_cov_diag.log().sum(-1) / 2

    def _mahalanobis(self, offsets: Tensor) -> Tensor:
        plain = (offsets.square() / self._unbroadcasted_cov_diag).sum(-1)
        return plain - mahalanobis(self._capacitance_tril, times(self._scaled_factor, offsets))
