"""Covariance matrices, held as lower Cholesky factors."""

from __future__ import annotations

import math

import tcore
from tcore import Size, Tensor
from tnn.distributions import constraints
from tnn.distributions.distribution import Distribution
from tnn.distributions.utils import lazy_property


def half_log_det(tril: Tensor) -> Tensor:
    return tril.diagonal(0, -2, -1).log().sum(-1)


def times(matrix: Tensor, vectors: Tensor) -> Tensor:
    # einsum folds the sample dimensions into one product, where matmul would repeat the matrix.
    return tcore.einsum("...ij,...j->...i", matrix, vectors)


def solve_lower(tril: Tensor, right: Tensor) -> Tensor:
    return tcore.linalg.solve_triangular(tril, right, upper=False)


def mahalanobis(tril: Tensor, vectors: Tensor) -> Tensor:
    """`|tril⁻¹ v|²` for each vector. The vectors that share a matrix are solved together."""
    samples = vectors.shape[: max(vectors.dim() + 1 - tril.dim(), 0)]
    columns = vectors.reshape(math.prod(samples), *vectors.shape[len(samples) :]).movedim(0, -1)
    squares = solve_lower(tril, columns).square().sum(-2).movedim(-1, 0)
    return squares.reshape(samples + squares.shape[1:])


def identity_like(matrix: Tensor) -> Tensor:
    return tcore.eye(matrix.shape[-1], dtype=matrix.dtype, device=matrix.device)


def _factor_of_inverse(precision: Tensor) -> Tensor:
    # Reversing both axes turns Cholesky's L Lᵀ into U Uᵀ, whose inverse has the factor U⁻ᵀ.
    upper = tcore.linalg.cholesky(precision.flip(-2, -1)).flip(-2, -1)
    return solve_lower(upper.mT, identity_like(precision))


class Covariance:
    """Holds whichever of the three forms was given, and derives the others on first use."""

    _batch_shape: Size
    _unbroadcasted_scale_tril: Tensor
    _forms = {
        "covariance_matrix": constraints.positive_definite,
        "precision_matrix": constraints.positive_definite,
        "scale_tril": constraints.lower_cholesky,
    }

    def _given_form(self, error: type[Exception], *matrices: Tensor | None) -> tuple[str, Tensor]:
        given = [(name, m) for name, m in zip(self._forms, matrices, strict=True) if m is not None]
        if len(given) != 1:
            raise error(f"{type(self).__name__}: give exactly one of {', '.join(self._forms)}")
        name, matrix = given[0]
        if matrix.dim() < 2 or matrix.shape[-2] != matrix.shape[-1]:
            raise ValueError(
                f"{type(self).__name__}: {name} must hold square matrices, "
                f"got {tuple(matrix.shape)}"
            )
        return name, matrix

    def _factorise(self, name: str, matrix: Tensor) -> None:
        if name != "scale_tril":
            matrix = (tcore.linalg.cholesky if name == "covariance_matrix" else _factor_of_inverse)(
                matrix
            )
        self._unbroadcasted_scale_tril = matrix

    def _over_batch(self, matrix: Tensor) -> Tensor:
        return matrix.expand(self._batch_shape + matrix.shape[-2:])

    @lazy_property
    def scale_tril(self) -> Tensor:
        return self._over_batch(self._unbroadcasted_scale_tril)

    @lazy_property
    def covariance_matrix(self) -> Tensor:
        return self._over_batch(self._unbroadcasted_scale_tril @ self._unbroadcasted_scale_tril.mT)

    @lazy_property
    def precision_matrix(self) -> Tensor:
        return self._over_batch(tcore.cholesky_inverse(self._unbroadcasted_scale_tril))


class Gaussian(Distribution):
    """A normal distribution of vectors. Subclasses do the algebra of their covariance."""

    support = constraints.real_vector
    has_rsample = True
    loc: Tensor

    def _half_log_det(self) -> Tensor:
        raise self._lacks("_half_log_det")

    def _mahalanobis(self, offsets: Tensor) -> Tensor:
        raise self._lacks("_mahalanobis")

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def mode(self) -> Tensor:
        return self.loc

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        squares = self._mahalanobis(value - self.loc)
        return (squares + self.event_shape[0] * math.log(math.tau)) * -0.5 - self._half_log_det()

    def entropy(self) -> Tensor:
        standard = self.event_shape[0] * (1 + math.log(math.tau)) / 2
        return (standard + self._half_log_det()).expand(self.batch_shape)
