"""What follows from singular values: ranks, pseudoinverses, least squares, low-rank estimates."""

from __future__ import annotations

import math

import tcore
from tcore import Tensor, ops
from tcore._matrices import (
    check_least_squares,
    check_matrices,
    holds_vectors,
    new_matrices,
    new_solutions,
    real_dtype,
)

Tolerance = Tensor | float | None


def svd(A: Tensor, some: bool, compute_uv: bool) -> tuple[Tensor, Tensor, Tensor]:
    if compute_uv:
        U, S, Vh = ops.linalg_svd(A, not some)
        return U, S, Vh.mH
    S = ops.linalg_svdvals(A)
    m, n = A.shape[-2:]
    return A.new_zeros((*A.shape[:-2], m, m)), S, new_matrices(A, n, n).zero_()


def _tolerances(A: Tensor, atol: Tolerance, rtol: Tolerance) -> tuple[Tensor, Tensor]:
    def as_tensor(value: Tensor | float) -> Tensor:
        if not isinstance(value, Tensor):
            return A.new_full((), value, dtype=tcore.float64)
        if value.dtype.is_complex:
            raise RuntimeError(f"a tolerance must be real, not of {value.dtype}")
        return value.detach()

    absolute = as_tensor(0.0 if atol is None else atol)
    if rtol is None:
        return absolute, (absolute <= 0).double() * (tcore.finfo(A.dtype).eps * max(A.shape[-2:]))
    return absolute, as_tensor(rtol)


def _significant(sizes: Tensor, atol: Tensor, rtol: Tensor) -> Tensor:
    largest = sizes.amax(-1, True) if sizes.shape[-1] else sizes
    return sizes > ops.maximum(atol.unsqueeze(-1), rtol.unsqueeze(-1) * largest)


def matrix_rank(A: Tensor, atol: Tolerance, rtol: Tolerance, hermitian: bool) -> Tensor:
    check_matrices(A, square=hermitian)
    A = A.detach()
    sizes = ops.linalg_eigvalsh(A).abs() if hermitian else ops.linalg_svdvals(A)
    return _significant(sizes, *_tolerances(A, atol, rtol)).sum(-1)


def matrix_rank_by_tol(A: Tensor, tol: Tensor | float, hermitian: bool) -> Tensor:
    return matrix_rank(A, tol, 0.0, hermitian)


def pseudoinverse(A: Tensor, atol: Tensor, rtol: Tensor, hermitian: bool) -> Tensor:
    if hermitian:
        values, left = ops.linalg_eigh(A)
        right = left
    else:
        left, values, Vh = ops.linalg_svd(A, False)
        right = Vh.mH
    weights = ops.where(_significant(values.abs(), atol, rtol), values.reciprocal(), 0)
    return (right * weights.unsqueeze(-2)) @ left.mH


def pinv(A: Tensor, atol: Tolerance, rtol: Tolerance, hermitian: bool) -> Tensor:
    check_matrices(A, square=hermitian, halves=RuntimeError)
    absolute, relative = _tolerances(A, atol, rtol)
    return ops._pseudoinverse(A, absolute, relative, hermitian)


def pinv_by_rcond(A: Tensor, rcond: Tensor | float, hermitian: bool) -> Tensor:
    return pinv(A, 0.0, rcond, hermitian)


def _solve_by_qr(A: Tensor, B: Tensor, rcond: float) -> Tensor | None:
    """The shortest solutions, or None unless every matrix is clearly of full rank."""
    m, n = A.shape[-2:]
    check_least_squares(A, B)
    packed, tau = ops._householder_factor(A if m >= n else A.mH)
    # R's diagonal alone can hide a small singular value. The estimate is low, hence the margin of
    # two, and rounding blurs any singular value that is below the noise.
    noise = 4 * tcore.finfo(A.dtype).eps * math.sqrt(max(m, n))
    if not (ops._triangle_condition(packed) < 0.5 / max(rcond, noise)).all():
        return None
    R = packed[..., : min(m, n), :]
    if m >= n:
        solved = ops._solve_triangular(
            R, ops._reflect(packed, tau, B, True)[..., :n, :], True, False
        )
        return new_solutions(A, B).copy_(solved)
    X = new_solutions(A, B)
    X[..., :m, :] = ops._solve_triangular(R.mH, B, False, False)
    X[..., m:, :] = 0
    return ops._reflect(packed, tau, X, False)


def least_squares(
    A: Tensor, B: Tensor, rcond: float, spectrum: bool
) -> tuple[Tensor, Tensor, Tensor]:
    if spectrum:
        return ops._shortest_solution(A, B, rcond, True)
    X = _solve_by_qr(A, B, rcond) if A.numel() and not A.is_meta else None
    if X is None:
        X, rank, _ = ops._shortest_solution(A, B, rcond, False)
    else:
        rank = A.new_full(A.shape[:-2], min(A.shape[-2:]), dtype=tcore.int64)
    return X, rank, A.new_empty(0, dtype=real_dtype(A.dtype))


def lstsq(
    A: Tensor, B: Tensor, rcond: float | None, driver: str | None
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The driver decides only the cutoff and what is returned."""
    check_matrices(A)
    name = "gelsy" if driver is None else driver.lower()
    if name not in ("gels", "gelsy", "gelsd", "gelss"):
        raise RuntimeError(f"driver is {driver!r}, but must be 'gels', 'gelsy', 'gelsd' or 'gelss'")
    (m, n), eps = A.shape[-2:], tcore.finfo(A.dtype).eps
    cutoff = eps * max(m, n) if rcond is None else eps if rcond < 0 else rcond
    vectors = holds_vectors(A, B)
    B = B.unsqueeze(-1) if vectors else B
    spectrum = name in ("gelsd", "gelss")
    X, rank, values = ops._least_squares(A, B, 0.0 if name == "gels" else cutoff, spectrum)
    deficient = rank < min(m, n)
    if name == "gels":
        ops._linalg_require(deficient & (rank > 0), "deficient")
    residuals = A.new_empty(0, dtype=real_dtype(A.dtype))
    if m > n and name != "gelsy" and (name == "gels" or A.is_meta or not deficient.any()):
        misses = A @ X - B
        residuals = ops.real(misses * misses.conj()).sum(-2)
    return (
        X.squeeze(-1) if vectors else X,
        residuals,
        rank.new_empty(0) if name == "gels" else rank,
        values.detach(),
    )


def svd_lowrank(
    A: Tensor, q: int | None, niter: int | None, M: Tensor | None
) -> tuple[Tensor, Tensor, Tensor]:
    """Algorithms 4.4 and 5.1 of Halko, Martinsson and Tropp (2011)."""
    check_matrices(A)
    A = A if M is None else A - M
    is_wide = A.shape[-2] < A.shape[-1]

    def times(X: Tensor, adjoint: bool) -> Tensor:
        """By whichever of A and its adjoint is tall, or by the other, with no conjugate of A."""
        return A @ X if adjoint == is_wide else (X.mH @ A).mH

    probes = ops.randn((min(A.shape[-2:]), 6 if q is None else q), dtype=A.dtype, device=A.device)
    basis = ops.linalg_qr(times(probes, False))[0]
    for _ in range(2 if niter is None else niter):
        basis = ops.linalg_qr(times(ops.linalg_qr(times(basis, True))[0], False))[0]
    U, S, Vh = ops.linalg_svd(times(basis, True).mH, False)
    return (Vh.mH, S, basis @ U) if is_wide else (basis @ U, S, Vh.mH)


def pca_lowrank(
    A: Tensor, q: int | None, center: bool, niter: int
) -> tuple[Tensor, Tensor, Tensor]:
    check_matrices(A)
    most = min(A.shape[-2:])
    q = min(6, most) if q is None else q
    if not 0 <= q <= most:
        raise ValueError(f"q is {q}, but for shape {tuple(A.shape)} it must be from 0 to {most}")
    if niter < 0:
        raise ValueError(f"niter is {niter}, but it cannot be negative")
    return svd_lowrank(A, q, niter, A.mean(-2, True) if center else None)
