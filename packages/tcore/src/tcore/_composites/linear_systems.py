"""Solutions, inverses and determinants, from the LU, Cholesky and LDL factors."""

from __future__ import annotations

import math

import tcore
from tcore import Tensor, ops
from tcore._matrices import (
    check_matrices,
    check_shape,
    check_system,
    column_major,
    diagonal,
    holds_vectors,
    identity,
    take_rows,
)


def lu_factor_ex(A: Tensor, pivot: bool, check_errors: bool) -> tuple[Tensor, Tensor, Tensor]:
    if not pivot:
        raise RuntimeError(f"pivot=False is for CUDA: on {A.device} the rows are always pivoted")
    LU, pivots, info = ops._lu_factor(A)
    if check_errors:
        ops._linalg_require(info, "zero pivot")
    return LU, pivots, info


def lu(A: Tensor, pivot: bool, get_infos: bool) -> tuple[Tensor, ...]:
    results = ops.linalg_lu_factor_ex(A, pivot=pivot)
    return results if get_infos else results[:2]


def lu_into(A: Tensor, pivot: bool, get_infos: bool, out: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    if len(out) != 2 + get_infos:
        raise TypeError(f"out= needs {2 + get_infos} tensors, not {len(out)}")
    targets = out if get_infos else (*out, A.new_empty(0, dtype=tcore.int32))
    ops.linalg_lu_factor_ex.out(A, pivot=pivot, out=targets)
    return out


def _check_pivots(factors: Tensor, pivots: Tensor) -> None:
    expected = (*factors.shape[:-2], min(factors.shape[-2:]))
    if pivots.shape != expected or pivots.dtype != tcore.int32:
        raise RuntimeError(
            f"factors of shape {tuple(factors.shape)} need int32 pivots of shape {expected}, "
            f"not {pivots.dtype} of shape {tuple(pivots.shape)}"
        )


def lu_unpack(
    LU: Tensor, pivots: Tensor, unpack_data: bool, unpack_pivots: bool
) -> tuple[Tensor, Tensor, Tensor]:
    check_shape(LU)
    m, k = LU.shape[-2], min(LU.shape[-2:])
    P, L, U = LU.new_empty(0), LU.new_empty(0), LU.new_empty(0)
    if unpack_pivots:
        _check_pivots(LU, pivots)
        order = ops._pivot_order(pivots, m, True)
        P = (order.unsqueeze(-1) == ops.arange(m, device=LU.device)).to(LU.dtype)
    if unpack_data:
        L = LU[..., :k].tril(-1).contiguous() + identity(LU, m, k)
        U = LU[..., :k, :].triu().contiguous()
    return P, L, U


def lu_solve(LU: Tensor, pivots: Tensor, B: Tensor, left: bool, adjoint: bool) -> Tensor:
    check_system(LU, B, left)
    _check_pivots(LU, pivots)
    if not left:
        return lu_solve(LU, pivots, B.mH, True, not adjoint).mH
    order = ops._pivot_order(pivots, LU.shape[-1], adjoint)
    if adjoint:
        flipped = LU.mH
        B = ops._solve_triangular(flipped, B, False, False)
        return take_rows(ops._solve_triangular(flipped, B, True, True), order)
    B = ops._solve_triangular(LU, take_rows(B, order), False, True)
    return ops._solve_triangular(LU, B, True, False)


def solve_ex(A: Tensor, B: Tensor, left: bool, check_errors: bool) -> tuple[Tensor, Tensor]:
    check_matrices(A, square=True)
    vectors = holds_vectors(A, B)
    if vectors and not left:
        raise RuntimeError(
            f"with left=False, B of shape {tuple(B.shape)} cannot hold vectors: use unsqueeze(-2)"
        )
    B = B.unsqueeze(-1) if vectors else B
    check_system(A, B, left)
    LU, pivots, info = ops._lu_factor(A.detach())
    if check_errors:
        ops._linalg_require(info, "singular")
    if not left:
        return ops._solve_factored(A, B.mH, LU, pivots, True).mH, info
    X = ops._solve_factored(A, B, LU, pivots, False)
    if vectors:
        X = X.squeeze(-1)
        X = column_major(X) if X.ndim > 1 else X
    return X, info


def tensorsolve(input: Tensor, other: Tensor, dims: tuple[int, ...] | None) -> Tensor:
    if dims is not None:
        input = input.movedim(dims, tuple(range(input.ndim - len(dims), input.ndim)))
    shape = input.shape[other.ndim :]
    size = math.prod(shape)
    if size != other.numel() or input.numel() != size * size:
        raise RuntimeError(
            f"the shape {tuple(input.shape)} must split into the {tuple(other.shape)} of the "
            "right-hand side and as many unknowns"
        )
    return ops.linalg_solve(input.reshape(size, size), other.reshape(size)).reshape(shape)


def solve_triangular(A: Tensor, B: Tensor, upper: bool, left: bool, unitriangular: bool) -> Tensor:
    check_system(A, B, left)
    if left:
        return ops._solve_triangular(A, B, upper, unitriangular)
    return column_major(ops._solve_triangular(A.mT, B.mT, not upper, unitriangular).mT)


def triangular_solve(
    B: Tensor, A: Tensor, upper: bool, transpose: bool, unitriangular: bool
) -> tuple[Tensor, Tensor]:
    check_system(A, B)
    X = ops._solve_triangular(A.mT if transpose else A, B, upper != transpose, unitriangular)
    return X, A.expand(*X.shape[:-2], -1, -1).mT.clone(memory_format=tcore.contiguous_format).mT


def inv_ex(A: Tensor, check_errors: bool) -> tuple[Tensor, Tensor]:
    check_matrices(A, square=True, halves=RuntimeError)
    result, info = ops._inverse(A)
    if check_errors:
        ops._linalg_require(info, "singular")
    return result, info


def tensorinv(input: Tensor, ind: int) -> Tensor:
    rows, columns = tuple(input.shape[:ind]), tuple(input.shape[ind:])
    size = math.prod(rows)
    if ind <= 0 or size != math.prod(columns):
        raise RuntimeError(
            f"ind must be positive and split the shape {tuple(input.shape)} into groups of equal "
            f"size, but it is {ind}"
        )
    return ops.linalg_inv(input.reshape(size, size)).reshape(columns + rows)


def _exchange_sign(pivots: Tensor) -> Tensor:
    unmoved = ops.arange(1, pivots.shape[-1] + 1, device=pivots.device)
    return 1 - 2 * ((pivots != unmoved).sum(-1) % 2)


def det(A: Tensor) -> Tensor:
    check_matrices(A, square=True)
    LU, pivots, _ = ops._lu_factor(A)
    return diagonal(LU).prod(-1) * _exchange_sign(pivots)


def cofactors(A: Tensor) -> Tensor:
    """det(A) inv(A)^T, which stays accurate however small a pivot is, so long as it is not zero.

    A zero is replaced by a rounding error of its column (Stewart, "On the adjugate matrix", 1998).
    """
    check_matrices(A, square=True)
    if not A.numel():
        return ops.empty_like(A)
    LU, pivots, _ = ops._lu_factor(A)
    sizes, precision = A.abs().amax(-2), tcore.finfo(A.dtype)
    nudges = ops.where(sizes == 0, math.sqrt(precision.tiny), sizes * precision.eps)
    steps = diagonal(LU)
    steps.copy_(ops.where(steps == 0, nudges, steps))
    determinant = steps.prod(-1) * _exchange_sign(pivots)
    inverse = lu_solve(LU, pivots, identity(A, A.shape[-1]), True, False)
    return determinant[..., None, None] * inverse.mT


def slogdet(A: Tensor) -> tuple[Tensor, Tensor]:
    check_matrices(A, square=True, halves=RuntimeError)
    LU, pivots, _ = ops._lu_factor(A)
    steps = diagonal(LU)
    return steps.sgn().prod(-1) * _exchange_sign(pivots), steps.abs().log().sum(-1)


def logdet(A: Tensor) -> Tensor:
    sign, magnitude = ops.linalg_slogdet(A)
    if A.dtype.is_complex:
        return sign.log() + magnitude
    return ops.where(sign == -1, math.nan, magnitude)


def cholesky_ex(A: Tensor, upper: bool, check_errors: bool) -> tuple[Tensor, Tensor]:
    check_matrices(A, square=True)
    L, info = ops._cholesky(A.mT if upper else A)
    if check_errors:
        ops._linalg_require(info, "indefinite")
    return column_major(L.mT) if upper else L, info


def cholesky_solve(B: Tensor, factor: Tensor, upper: bool) -> Tensor:
    check_system(factor, B)

    def by_factor(X: Tensor) -> Tensor:
        return ops._solve_triangular(factor, X, upper, False)

    def by_adjoint(X: Tensor) -> Tensor:
        """The conjugates are of the right-hand sides, which are usually the smaller."""
        return ops._solve_triangular(factor.mT, X.conj(), not upper, False).conj()

    return by_factor(by_adjoint(B)) if upper else by_adjoint(by_factor(B))


def cholesky_inverse(factor: Tensor, upper: bool) -> Tensor:
    check_matrices(factor, square=True)
    if factor.numel():
        is_zero = (diagonal(factor) == 0).int()
        ops._linalg_require((is_zero.argmax(-1) + 1) * is_zero.amax(-1), "singular")
    size, width = factor.shape[-1], 128
    if size <= width:
        return cholesky_solve(identity(factor, size), factor, upper)
    # A trailing block of the inverse depends only on that block of the factor. So solve for a band
    # of columns from the diagonal down, and mirror it, which needs no whole temporary matrix.
    inverse = factor.new_empty(factor.shape).mT
    for start in range(0, size, width):
        end = min(start + width, size)
        units = identity(factor, size - start, end - start)
        band = cholesky_solve(units, factor[..., start:, start:], upper)
        inverse[..., start:end, start:] = band.mH
        inverse[..., start:, start:end] = band
    return inverse


def ldl_factor_ex(A: Tensor, hermitian: bool, check_errors: bool) -> tuple[Tensor, Tensor, Tensor]:
    check_matrices(A, square=True)
    LD, pivots, info = ops._ldl_factor(A, hermitian)
    if check_errors:
        ops._linalg_require(info, "zero pivot")
    return LD, pivots, info


def ldl_solve(LD: Tensor, pivots: Tensor, B: Tensor, hermitian: bool) -> Tensor:
    check_system(LD, B)
    if pivots.dtype == tcore.int64:
        pivots = pivots.clamp(-(2**31), 2**31 - 1).int()
    return ops._ldl_solve(LD, pivots, B, hermitian)
