"""A few extreme eigenpairs by Knyazev's locally optimal block preconditioned conjugate gradient."""

from __future__ import annotations

import itertools
import math
from typing import Any

import tcore
from tcore import Tensor, linalg


def _extreme_pairs(A: Tensor, B: Tensor | None, count: int, largest: bool) -> tuple[Tensor, Tensor]:
    """Directly. With B = L L^T, they are those of L^-1 A L^-T, with the vectors times L^-T."""
    if B is None:
        values, vectors = linalg.eigh(A)
    else:
        factor = linalg.cholesky(B)
        half = linalg.solve_triangular(factor, A, upper=False)
        values, vectors = linalg.eigh(linalg.solve_triangular(factor, half.mT, upper=False))
        vectors = linalg.solve_triangular(factor.mT, vectors, upper=True)
    if largest:
        values, vectors = values.flip(-1), vectors.flip(-1)
    return values[..., :count], vectors[..., :count]


def _iterate(
    A: Tensor,
    B: Tensor | None,
    X: Tensor,
    iK: Tensor | None,
    *,
    k: int,
    niter: int,
    tol: float,
    largest: bool,
) -> tuple[Tensor, Tensor]:
    n, span = X.shape[-1], X
    for done in itertools.count(1):
        # Householder's basis stays orthonormal even when the directions become dependent.
        basis = linalg.qr(span).Q
        a_basis, b_basis = A @ basis, basis if B is None else B @ basis
        gram = None if B is None else basis.mT @ b_basis
        values, weights = _extreme_pairs(basis.mT @ a_basis, gram, n, largest)
        X = basis @ weights
        residuals = a_basis @ weights - b_basis @ weights * values.unsqueeze(-2)
        a_size, b_size = (m.norm(dim=-2).amax(-1, keepdim=True) for m in (a_basis, b_basis))
        allowed = tol * (a_size + values.abs() * b_size) * X.norm(dim=-2)
        if done == niter or (residuals.norm(dim=-2) <= allowed)[..., :k].all():
            break
        steps = [basis[..., n:] @ weights[..., n:, :]] if done > 1 else []
        span = tcore.cat([X, residuals if iK is None else iK @ residuals, *steps], -1)
    return values[..., :k], X[..., :k]


def lobpcg(
    A: Tensor,
    k: int | None = None,
    B: Tensor | None = None,
    X: Tensor | None = None,
    n: int | None = None,
    iK: Tensor | None = None,
    niter: int | None = None,
    tol: float | None = None,
    largest: bool | None = None,
    method: str | None = None,
    tracker: Any = None,
    ortho_iparams: Any = None,
    ortho_fparams: Any = None,
    ortho_bparams: Any = None,
) -> tuple[Tensor, Tensor]:
    """The `k` largest or smallest eigenpairs of `A x = e B x`, for real symmetric matrices.

    `B` must be positive definite. It improves `n` vectors, starting from `X` or at random, with the
    preconditioner `iK`, until their relative residuals are within `tol` or for `niter` rounds
    (1000; -1 for no limit). When a gradient is needed it decomposes the whole matrix instead.

    >>> tcore.lobpcg(tcore.diag(tcore.arange(1.0, 10.0)), k=2)[0].round()
    tensor([9., 8.])
    """
    hooks = {"tracker": tracker, "ortho_iparams": ortho_iparams}
    hooks |= {"ortho_fparams": ortho_fparams, "ortho_bparams": ortho_bparams}
    if given := [name for name, value in hooks.items() if value is not None]:
        raise NotImplementedError(f"lobpcg: {', '.join(given)} is not implemented")
    if method not in (None, "ortho", "basic"):
        raise ValueError(f"lobpcg: the method must be 'ortho' or 'basic', not {method!r}")
    if A.ndim < 2 or A.shape[-1] != A.shape[-2] or (B is not None and B.shape != A.shape):
        shapes = [tuple(m.shape) for m in (A, B) if m is not None]
        raise AssertionError(f"lobpcg: expected square matrices of one shape, not {shapes}")
    if not A.is_floating_point():
        raise RuntimeError(f"lobpcg: expected a real floating dtype, not {A.dtype}")
    if k is None:
        k = 1 if X is None else X.shape[-1]
    n = X.shape[-1] if X is not None else k if n is None else n
    if not 1 <= k <= n <= A.shape[-1] / 3:
        raise ValueError(
            f"lobpcg: expected 1 <= k <= n <= rows / 3, but {k=}, {n=} and rows={A.shape[-1]};"
            " use linalg.eigh"
        )
    largest = largest is None or largest
    if tcore.is_grad_enabled() and (A.requires_grad or (B is not None and B.requires_grad)):
        return _extreme_pairs((A + A.mT) / 2, None if B is None else (B + B.mT) / 2, k, largest)
    start = A.new_empty((*A.shape[:-1], n)).normal_() if X is None else X
    tol = math.sqrt(tcore.finfo(A.dtype).eps) if tol is None else tol
    niter = 1000 if niter is None else niter or 1
    with tcore.no_grad():
        return _iterate(A, B, start, iK, k=k, niter=niter, tol=tol, largest=largest)
