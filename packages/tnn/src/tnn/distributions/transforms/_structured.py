"""Transforms onto simplices and matrices."""

from __future__ import annotations

import tcore
from tcore import Tensor
from tnn import functional as F
from tnn.distributions import constraints
from tnn.distributions._covariance import identity_like
from tnn.distributions.transforms._base import Transform, _Fixed
from tnn.distributions.transforms._pointwise import _inside_unit_interval, _log_tanh_slope
from tnn.distributions.utils import Shape, _triangle_size, tril_matrix_to_vec, vec_to_tril_matrix


def _with_event(transform: Transform, shape: Shape, rank: int) -> Shape:
    if len(shape) < rank:
        raise ValueError(f"{type(transform).__name__}: needs {rank} dimensions, got {tuple(shape)}")
    return shape


def _shifted(values: Tensor, first: float) -> Tensor:
    """Each position of the last dimension takes the value before it."""
    return F.pad(values[..., :-1], (1, 0), value=first)


class SoftmaxTransform(_Fixed):
    """The softmax of the last dimension. It is not bijective, but treats all entries alike."""

    domain, codomain = constraints.real_vector, constraints.simplex

    def _call(self, x: Tensor) -> Tensor:
        return x.softmax(-1)

    def _inverse(self, y: Tensor) -> Tensor:
        return y.log()

    def forward_shape(self, shape: Shape) -> Shape:
        return _with_event(self, shape, 1)

    inverse_shape = forward_shape


class StickBreakingTransform(_Fixed):
    """n numbers to n + 1 shares: each takes a fraction of what is left. Zeros give equal shares."""

    domain, codomain = constraints.real_vector, constraints.simplex
    bijective = True

    @staticmethod
    def _offsets(x: Tensor) -> Tensor:
        return tcore.arange(x.shape[-1], 0, -1, dtype=x.dtype, device=x.device).log()

    def _call(self, x: Tensor) -> Tensor:
        fractions = F.pad(_inside_unit_interval((x - self._offsets(x)).sigmoid()), (0, 1), value=1)
        return fractions * _shifted(1 - fractions, 1).cumprod(-1)

    def _inverse(self, y: Tensor) -> Tensor:
        later = y[..., 1:].flip(-1).cumsum(-1).flip(-1).clamp(min=tcore.finfo(y.dtype).tiny)
        return y[..., :-1].log() - later.log() + self._offsets(later)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return (y[..., :-1].log() + F.logsigmoid(self._offsets(x) - x)).sum(-1)

    def forward_shape(self, shape: Shape) -> Shape:
        return (*shape[:-1], _with_event(self, shape, 1)[-1] + 1)

    def inverse_shape(self, shape: Shape) -> Shape:
        return (*shape[:-1], _with_event(self, shape, 1)[-1] - 1)


class CorrCholeskyTransform(Transform):
    """n (n - 1) / 2 numbers to the Cholesky factor of an n by n correlation matrix.

    The tanh of each number is the signed fraction that its entry takes of the row's length left.
    """

    domain, codomain = constraints.real_vector, constraints.corr_cholesky
    bijective = True

    def _call(self, x: Tensor) -> Tensor:
        eps = tcore.finfo(x.dtype).eps
        fractions = vec_to_tril_matrix(x.tanh().clamp(eps - 1, 1 - eps), -1)
        left = _shifted((1 - fractions.square()).sqrt(), 1).cumprod(-1)
        return (fractions + identity_like(fractions)) * left

    def _inverse(self, y: Tensor) -> Tensor:
        left = y.square().flip(-1).cumsum(-1).flip(-1)
        return (tril_matrix_to_vec(y, -1) / tril_matrix_to_vec(left, -1).sqrt()).atanh()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        slopes = _log_tanh_slope(x)
        log_left = _shifted(vec_to_tril_matrix(slopes, -1), 0).cumsum(-1) / 2
        return (slopes + tril_matrix_to_vec(log_left, -1)).sum(-1)

    def forward_shape(self, shape: Shape) -> Shape:
        size = _triangle_size(_with_event(self, shape, 1)[-1], -1)
        return (*shape[:-1], size, size)

    def inverse_shape(self, shape: Shape) -> Shape:
        *batch, rows, size = _with_event(self, shape, 2)
        if rows != size:
            raise ValueError(f"CorrCholeskyTransform: needs square matrices, got {tuple(shape)}")
        return (*batch, size * (size - 1) // 2)


class LowerCholeskyTransform(_Fixed):
    """The lower triangle of a matrix, with the exponential of its diagonal."""

    domain, codomain = constraints.independent(constraints.real, 2), constraints.lower_cholesky

    def _call(self, x: Tensor) -> Tensor:
        return x.tril(-1) + x.diagonal(0, -2, -1).exp().diag_embed()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.tril(-1) + y.diagonal(0, -2, -1).log().diag_embed()


class PositiveDefiniteTransform(_Fixed):
    """The matrix whose Cholesky factor `LowerCholeskyTransform` gives."""

    domain, codomain = LowerCholeskyTransform.domain, constraints.positive_definite

    def _call(self, x: Tensor) -> Tensor:
        factor = LowerCholeskyTransform()(x)
        return factor @ factor.mT

    def _inverse(self, y: Tensor) -> Tensor:
        return LowerCholeskyTransform().inv(tcore.linalg.cholesky(y))
