"""First and second derivatives of linear algebra against finite differences."""

import pytest

import tautograd
import tcore
from tcore import linalg

SQUARE, TALL, WIDE = (3, 3), (3, 2), (2, 3)


def draw(shape, dtype):
    tcore.manual_seed(0)
    return tcore.randn(shape, dtype=dtype) + 2 * tcore.eye(*shape, dtype=dtype).flip(0)


def definite(A):
    return A @ A.mH


def without_phase(factors):
    return tcore.cat([factor.abs().flatten() for factor in factors])


CASES = {
    "inv": (linalg.inv, [SQUARE]),
    "det": (linalg.det, [SQUARE]),
    "slogdet": (lambda A: linalg.slogdet(A).sign * linalg.slogdet(A).logabsdet, [SQUARE]),
    "solve": (lambda A: linalg.solve(A, A.mT) + linalg.solve(A, A.mT, left=False), [SQUARE]),
    "triangular": (lambda A: linalg.solve_triangular(A, A.mT, upper=True), [SQUARE]),
    "lu": (lambda A: linalg.lu_factor(A).LU, [TALL, WIDE]),
    "cholesky": (lambda A: linalg.cholesky(definite(A)), [WIDE]),
    "cholesky_solve": (lambda A: tcore.cholesky_solve(A, A.tril()), [SQUARE]),
    "cholesky_inverse": (lambda A: tcore.cholesky_inverse(A.triu(), True), [SQUARE]),
    "qr": (lambda A: without_phase([linalg.qr(A).Q, linalg.qr(A).R + 1j]), [TALL, WIDE]),
    "reflectors": (lambda A: tcore.orgqr(A, A[0]) + tcore.ormqr(A, A[1], A), [TALL]),
    "eigh": (lambda A: without_phase(linalg.eigh(definite(A))), [WIDE]),
    "eigvalsh": (lambda A: linalg.eigvalsh(definite(A)), [WIDE]),
    "eig": (lambda A: without_phase(linalg.eig(A)), [(2, 2)]),
    "svd": (lambda A: without_phase(linalg.svd(A, False)), [TALL, WIDE]),
    "polar": (lambda A: tcore.matmul(*linalg.svd(A, False)[::2]), [TALL]),
    "svdvals": (linalg.svdvals, [TALL]),
    "pinv": (linalg.pinv, [TALL, WIDE]),
    "lstsq": (lambda A: linalg.lstsq(A, A * A).solution, [TALL]),
    "matrix_exp": (linalg.matrix_exp, [(2, 2)]),
}


def check_twice(function, A):
    weights = tcore.randn_like(function(A))

    def gradient(A):
        return tautograd.grad(function(A), A, weights, create_graph=True)[0]

    assert tautograd.gradcheck(function, (A.requires_grad_(),))
    assert tautograd.gradcheck(gradient, (A,))


@pytest.mark.parametrize("dtype", [tcore.float64, tcore.complex128])
@pytest.mark.parametrize("name", CASES)
def test_derivatives_match_finite_differences(name, dtype):
    function, shapes = CASES[name]
    for shape in shapes:
        check_twice(function, draw(shape, dtype))


@pytest.mark.parametrize("rows", [[[1, 2], [2, 4]], [[0, 1], [0, 3]], [[0]], [[1] * 3] * 3])
def test_the_determinant_is_smooth_at_singular_matrices(rows):
    check_twice(linalg.det, tcore.tensor(rows, dtype=tcore.float64))


@pytest.mark.parametrize("decompose", [linalg.eigh, linalg.eig, lambda A: linalg.svd(A)[1:]])
def test_equal_values_have_a_gradient_when_the_vectors_are_unused(decompose):
    A = tcore.eye(3, requires_grad=True)
    decompose(A)[0].real.sum().backward()
    assert tcore.allclose(A.grad, tcore.eye(3))


def test_a_loss_that_depends_on_an_arbitrary_phase_is_refused():
    A = draw(SQUARE, tcore.complex128).requires_grad_()
    with pytest.raises(RuntimeError, match="phase"):
        linalg.svd(A).U.imag.sum().backward()


def test_the_singular_values_of_a_large_svd_have_the_gradient_of_svdvals():
    tcore.manual_seed(0)
    x = tcore.randn(20_000, 30, dtype=tcore.float64, requires_grad=True)
    seed = tcore.rand(30, dtype=tcore.float64)
    (wanted,) = tautograd.grad(tcore.linalg.svdvals(x), x, seed)
    (found,) = tautograd.grad(tcore.linalg.svd(x, full_matrices=False).S, x, seed)
    tcore.testing.assert_close(found, wanted)
