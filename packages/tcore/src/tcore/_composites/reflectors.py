"""QR, and products of the Householder reflectors I - tau v v^H that `geqrf` returns."""

from __future__ import annotations

from tcore import Tensor, ops
from tcore._matrices import (
    check_matrices,
    check_same_dtype,
    check_shape,
    column_major,
    identity,
    new_matrices,
)


def _check(packed: Tensor, tau: Tensor) -> None:
    check_matrices(packed)
    check_same_dtype(packed, tau)
    most = min(packed.shape[-2:])
    if not tau.ndim or tau.shape[:-1] != packed.shape[:-2] or tau.shape[-1] > most:
        raise RuntimeError(
            f"reflectors of shape {tuple(packed.shape)} need a tau of shape "
            f"{(*packed.shape[:-2], most)}, or with a smaller last size, not {tuple(tau.shape)}"
        )


def geqrf(A: Tensor) -> tuple[Tensor, Tensor]:
    check_matrices(A)
    return ops._householder_factor(A)


def qr(A: Tensor, mode: str) -> tuple[Tensor, Tensor]:
    if mode not in ("reduced", "complete", "r"):
        raise RuntimeError(f"mode is {mode!r}, but it must be 'reduced', 'complete' or 'r'")
    packed, tau = geqrf(A)
    m, n = A.shape[-2:]
    inner = m if mode == "complete" else min(m, n)
    Q = A.new_empty(0) if mode == "r" else ops._reflect_identity(packed, tau, inner)
    R = packed if inner == m else new_matrices(A, inner, n).copy_(packed[..., :inner, :])
    R.mT.tril_()
    return Q, R


def reflect(packed: Tensor, tau: Tensor, X: Tensor, adjoint: bool) -> Tensor:
    """Q X or Q^H X, where Q = I - V inv(I + D N) D V^H, D = diag(tau) and N = triu(V^H V, 1)."""
    count = tau.shape[-1]
    V = packed[..., :count].tril(-1) + identity(packed, packed.shape[-2], count)
    weights = (tau.conj() if adjoint else tau).unsqueeze(-1)
    # Q^H applies them in the other order, which reads the other triangle.
    amounts = ops._solve_triangular(weights * (V.mH @ V), weights * (V.mH @ X), not adjoint, True)
    return column_major(X - V @ amounts)


def reflect_identity(packed: Tensor, tau: Tensor, columns: int) -> Tensor:
    return reflect(packed, tau, identity(packed, packed.shape[-2], columns), False)


def householder_product(packed: Tensor, tau: Tensor) -> Tensor:
    _check(packed, tau)
    m, n = packed.shape[-2:]
    if m < n:
        raise RuntimeError(f"needs at least as many rows as columns, not {m} rows and {n} columns")
    return ops._reflect_identity(packed, tau, n)


def ormqr(packed: Tensor, tau: Tensor, other: Tensor, left: bool, transpose: bool) -> Tensor:
    _check(packed, tau)
    check_shape(other)
    check_same_dtype(packed, other)
    if other.shape[:-2] != packed.shape[:-2] or other.shape[-2 if left else -1] != packed.shape[-2]:
        raise RuntimeError(
            f"reflectors of shape {tuple(packed.shape)} need matrices with the same batch and "
            f"{packed.shape[-2]} {'rows' if left else 'columns'}, not shape {tuple(other.shape)}"
        )
    if left:
        return ops._reflect(packed, tau, other, transpose)
    return column_major(ops._reflect(packed, tau, other.mH, not transpose).mH)
