"""The gradients of linear algebra. Each is made of ops, so it has derivatives in turn."""

from __future__ import annotations

import math

from tcore import Tensor, ops
from tcore._matrices import check_shape, diagonal, identity, take_rows
from tcore._slabs import is_large_plain

Needs = tuple[bool, bool]
Pair = tuple[Tensor | None, Tensor | None]


def _divide_left(T: Tensor, X: Tensor, upper: bool, unit: bool = False) -> Tensor:
    """inv(T^H) X, for a triangle T."""
    return ops._solve_triangular(T.mH, X, not upper, unit)


def _divide_right(X: Tensor, T: Tensor, upper: bool) -> Tensor:
    """X inv(T^H), for a triangle T."""
    return ops._solve_triangular(T, X.mH, upper, False).mH


def _mirror_lower(X: Tensor) -> Tensor:
    """The Hermitian matrix that has the lower triangle of X."""
    below = X.tril(-1)
    return below + below.mH + ops.diag_embed(ops.real(diagonal(X)))


def solve_triangular(
    grad: Tensor, A: Tensor, X: Tensor, upper: bool, unit: bool, needs: Needs
) -> Pair:
    grad_B = _divide_left(A, grad, upper, unit)
    if not needs[0]:
        return None, grad_B
    grad_A = -grad_B @ X.mH
    return grad_A.triu(int(unit)) if upper else grad_A.tril(-int(unit)), grad_B


def solve_factored(
    grad: Tensor, A: Tensor, X: Tensor, LU: Tensor, pivots: Tensor, adjoint: bool, needs: Needs
) -> Pair:
    grad_B = ops._solve_factored(A, grad, LU, pivots, not adjoint)
    if not needs[0]:
        return None, grad_B
    return -X @ grad_B.mH if adjoint else -grad_B @ X.mH, grad_B


def lu_factor(grad: Tensor, LU: Tensor, pivots: Tensor) -> Tensor:
    """What lies beyond the leading square is a triangular solve with that square's factors."""
    check_shape(LU)
    m, n = LU.shape[-2:]
    k = min(m, n)
    square, grad_square = LU[..., :k, :k], grad[..., :k, :k]
    if m > k:
        beyond = _divide_right(grad[..., k:, :], square, True)
        grad_square = grad_square - (LU[..., k:, :].mH @ beyond).triu()
    elif n > k:
        beyond = _divide_left(square, grad[..., k:], False, True)
        grad_square = grad_square - (beyond @ LU[..., k:].mH).tril(-1)
    L, U = square.tril(-1) + identity(LU, k), square.triu()
    inner = (L.mH @ grad_square.tril(-1)).tril(-1) + (grad_square.triu() @ U.mH).triu()
    result = _divide_left(square, _divide_right(inner, square, True), False, True)
    if m != n:
        result = ops.cat([result, beyond], -2 if m > n else -1)
    return take_rows(result, ops._pivot_order(pivots, m, True))


def cholesky(grad: Tensor, factor: Tensor, upper: bool) -> Tensor:
    """Murray, "Differentiation of the Cholesky decomposition" (2016), shared by both triangles."""
    L, grad = (factor.mH, grad.mH) if upper else (factor, grad)
    lower = (L.mH @ grad).tril() / 2
    return _divide_left(L, _divide_left(L, lower.mH + lower.tril(-1), False).mH, False)


def _through_factor(grad_A: Tensor, factor: Tensor, upper: bool) -> Tensor:
    """The gradient of L in A = L L^H. As in PyTorch, it is not cut to the triangle."""
    both = grad_A + grad_A.mH
    return factor @ both if upper else both @ factor


def cholesky_solve(grad: Tensor, factor: Tensor, X: Tensor, upper: bool, needs: Needs) -> Pair:
    grad_B = ops.cholesky_solve(grad, factor, upper)
    return grad_B, _through_factor(-grad_B @ X.mH, factor, upper) if needs[1] else None


def cholesky_inverse(grad: Tensor, factor: Tensor, inverse: Tensor, upper: bool) -> Tensor:
    return _through_factor(-inverse @ grad @ inverse, factor, upper)


def cofactors(grad: Tensor, A: Tensor) -> Tensor:
    """With A = U S V^H, this needs only the determinant's Hessian at S, which has no division.

    It pairs the elements (i, i) with (j, j), and (i, j) with (j, i), by the product of the singular
    values other than i and j.
    """
    U, S, Vh = ops.linalg_svd(A, False)
    is_zero = S == 0
    logs, zeros = S.masked_fill(is_zero, 1).log(), is_zero.int()

    def others(terms: Tensor) -> Tensor:
        return terms.sum(-1)[..., None, None] - terms.unsqueeze(-1) - terms.unsqueeze(-2)

    vanishes = (others(zeros) > 0) | (identity(S, S.shape[-1]) == 1)
    products = others(logs).masked_fill(vanishes, -math.inf).exp()
    M = U.mH @ grad.conj() @ Vh.mH
    hessian = ops.diag_embed((products * diagonal(M).unsqueeze(-2)).sum(-1)) - products * M.mT
    phase = ops.linalg_det(U @ Vh)[..., None, None]
    return phase.conj() * (U @ hessian.conj() @ Vh)


def slogdet(grad_sign: Tensor, grad_magnitude: Tensor, A: Tensor, sign: Tensor) -> Tensor:
    weight = grad_magnitude
    if A.dtype.is_complex:
        weight = ops.complex(weight, (grad_sign * sign.conj()).imag)
    return weight[..., None, None] * ops._inverse(A)[0].mH


def pseudoinverse(grad: Tensor, A: Tensor, P: Tensor) -> Tensor:
    """Golub and Pereyra (1973), with no product larger than A."""
    check_shape(A)
    if A.shape[-2] < A.shape[-1]:
        return pseudoinverse(grad.mH, A.mH, P.mH).mH
    columns = grad.mH @ (P @ P.mH)
    rows = P.mH @ (P @ grad.mH)
    return columns - A @ (P @ columns) + rows - rows @ (P @ A) - P.mH @ (grad @ P.mH)


def least_squares(grad: Tensor, A: Tensor, B: Tensor, rcond: float, needs: Needs) -> Pair:
    P = ops.linalg_pinv(A, rcond)
    grad_A = pseudoinverse(grad @ B.mH, A, P) if needs[0] else None
    return grad_A, P.mH @ grad if needs[1] else None


def qr(grad_Q: Tensor, grad_R: Tensor, Q: Tensor, R: Tensor, mode: str) -> Tensor:
    """Liao and others, "Differentiable programming tensor networks" (2019)."""
    check_shape(R)
    k, n = R.shape[-2:]
    if mode == "r" or k > n:
        raise RuntimeError(
            f"QR in mode {mode!r} has no derivative for this shape: use mode='reduced'"
        )
    if k < n:  # the last columns of R are Q^H times those of A
        first = qr(
            grad_Q + Q @ (R[..., k:] @ grad_R[..., k:].mH), grad_R[..., :k], Q, R[..., :k], mode
        )
        return ops.cat([first, Q @ grad_R[..., k:]], -1)
    return _divide_right(grad_Q + Q @ _mirror_lower(R @ grad_R.mH - grad_Q.mH @ Q), R, True)


def _unused(*grads: Tensor) -> Tensor:
    """Which matrices' vectors have no gradient, so that their equal or zero values do no harm."""
    return ops.stack([(grad == 0).flatten(-2).all(-1) for grad in grads]).all(0)[..., None, None]


def _gaps(values: Tensor, unused: Tensor) -> Tensor:
    """values[j] - values[i] at (i, j), as a divisor: it is 1 on the diagonal."""
    gaps = values.unsqueeze(-2) - values.unsqueeze(-1)
    on_diagonal = identity(values, values.shape[-1]) == 1
    return gaps.masked_fill(on_diagonal | (unused & (gaps == 0)), 1)


def _without_diagonal(X: Tensor) -> Tensor:
    return X.masked_fill(identity(X, X.shape[-1]) == 1, 0)


def _check_phase(inner: Tensor, *others: Tensor) -> None:
    """Each argument is V^H grad, whose imaginary diagonal is the slope along the phases of V."""
    if inner.dtype.is_complex and inner.numel():
        slope = sum((diagonal(other).imag for other in others), diagonal(inner).imag)
        scale = inner.detach().abs().amax(-2)
        ops._linalg_require((slope.abs() > 1e-2 * (1 + scale)).any(-1), "phase")


def eigh(grad_values: Tensor, grad_vectors: Tensor, values: Tensor, V: Tensor) -> Tensor:
    inner = V.mH @ grad_vectors
    _check_phase(inner)
    turns = _without_diagonal(inner - inner.mH) / (2 * _gaps(values, _unused(grad_vectors)))
    return V @ (turns + ops.diag_embed(grad_values)) @ V.mH


def eigvalsh(grad: Tensor, A: Tensor, triangle: str) -> Tensor:
    V = ops.linalg_eigh(A, triangle)[1]
    return (V * grad.unsqueeze(-2)) @ V.mH


def eigvals(grad: Tensor, A: Tensor, values: Tensor) -> Tensor:
    """With the vectors, LAPACK may find the values in another order, so they are matched up."""
    again, V = ops.linalg_eig(A)
    if values.numel():
        distances = (again.unsqueeze(-1) - values.unsqueeze(-2)).detach().abs()
        in_order = distances.diagonal(0, -2, -1) <= distances.amin(-1)  # keeps equal values apart
        own = ops.arange(A.shape[-1], device=A.device)
        grad = grad.gather(-1, own.where(in_order, distances.argmin(-1)))
    return eig(grad, ops.zeros_like(V), again, V)


def eig(grad_values: Tensor, grad_vectors: Tensor, values: Tensor, V: Tensor) -> Tensor:
    """Boeddeker and others (2017); the correction keeps the eigenvectors at unit length."""
    inner = V.mH @ grad_vectors
    _check_phase(inner)
    inner = inner - V.mH @ (V * ops.real(diagonal(inner)).unsqueeze(-2))
    turns = _without_diagonal(inner) / _gaps(values.conj(), _unused(grad_vectors))
    return ops.linalg_solve(V.mH, (turns + ops.diag_embed(grad_values)) @ V.mH)


def svd(
    grad_U: Tensor, grad_S: Tensor, grad_Vh: Tensor, U: Tensor, S: Tensor, Vh: Tensor
) -> Tensor:
    """Townsend (2016), and Wan and Zhang (2019) for the complex term.

    Vectors that only complete a basis are arbitrary, and their gradients are left out.
    """
    k = S.size(-1)
    U, grad_U, Vh, grad_Vh = U[..., :k], grad_U[..., :k], Vh[..., :k, :], grad_Vh[..., :k, :]
    if is_large_plain(U, grad_U, grad_S, grad_Vh, S, Vh) and not (grad_U.any() or grad_Vh.any()):
        return U * grad_S.unsqueeze(-2) @ Vh
    left, right = U.mH @ grad_U, Vh @ grad_Vh.mH
    _check_phase(left, right)
    unused, row, column = _unused(grad_U, grad_Vh), S.unsqueeze(-2), S.unsqueeze(-1)
    divisor = row.masked_fill(unused & (row == 0), 1)
    # The difference of squares is divided out in two steps, so that it cannot overflow.
    sums = row + column
    sums = sums.masked_fill((sums == 0) & (unused | (identity(S, k) == 1)), 1)
    turns = _without_diagonal((left - left.mH) * row + column * (right - right.mH))
    core = turns / sums / _gaps(S, unused) + ops.diag_embed(grad_S)
    if U.dtype.is_complex:
        core = core + ops.diag_embed(diagonal(left - left.mH)) / (2 * divisor)
    if Vh.shape[-1] > k:
        return U @ (core @ Vh + (grad_Vh - right.mH @ Vh) / divisor.mT)
    if U.shape[-2] > k:
        return (U @ core + (grad_U - U @ left) / divisor) @ Vh
    return U @ core @ Vh


def svdvals(grad: Tensor, A: Tensor) -> Tensor:
    U, _, Vh = ops.linalg_svd(A, False)
    return (U * grad.unsqueeze(-2)) @ Vh


def matrix_exp(grad: Tensor, A: Tensor) -> Tensor:
    """The upper right block of exp([[A^H, grad], [0, A^H]]) (Mathias, 1996)."""
    check_shape(A)
    if not A.numel():
        return grad.clone()
    # The block is linear in `grad`, whose size would otherwise add squarings and their rounding.
    scale = grad.detach().abs().sum(-2, True).amax(-1, True).clamp(min=1)
    rows = [ops.cat(pair, -1) for pair in ([A.mH, grad / scale], [ops.zeros_like(A), A.mH])]
    n = A.shape[-1]
    return ops.linalg_matrix_exp(ops.cat(rows, -2))[..., :n, n:] * scale
