"""Linear algebra against NumPy in double precision, and against the identities that define it."""

import math

import numpy as np
import pytest

import tcore
from tcore import linalg

DTYPES = [np.float32, np.float64, np.complex64, np.complex128]
# One panel, a few, and more than one block of the Cholesky factorisation.
SIZES = [1, 2, 3, 4, 37, 130]


def draw(*shape, dtype=np.float64, seed=0):
    parts = np.random.default_rng(seed).standard_normal((2, *shape))
    return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)


def well_conditioned(*shape, dtype=np.float64):
    """Its large elements are off the diagonal, so that elimination has to pivot."""
    n = shape[-1]
    return (draw(*shape, dtype=dtype) / math.sqrt(n) + 5 * np.roll(np.eye(n), 1, 0)).astype(dtype)


def adjoint(a):
    return a.conj().mT


def wide(a):
    return a.astype(np.promote_types(a.dtype, np.float64))


def assert_close(actual, expected):
    actual = actual.numpy()
    assert actual.shape == np.shape(expected)
    scale = np.abs(expected).max(initial=0) or 1
    np.testing.assert_allclose(actual, expected, 0, 200 * np.finfo(actual.dtype).eps * scale)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("n", SIZES)
def test_systems_are_solved(n, dtype):
    a, b = well_conditioned(2, n, n, dtype=dtype), draw(3, 1, n, 21, dtype=dtype, seed=1)
    A, B, inverse = tcore.tensor(a), tcore.tensor(b), np.linalg.inv(wide(a))
    assert_close(linalg.inv(A), inverse)
    assert_close(linalg.solve(A, B), inverse @ b)
    assert_close(linalg.solve(A, B[0, 0, :, 0]), inverse @ b[0, 0, :, 0])
    assert_close(linalg.solve(A, B.mT, left=False), b.mT @ inverse)
    assert_close(linalg.lu_solve(*linalg.lu_factor(A), B, adjoint=True), adjoint(inverse) @ b)
    for actual, expected in zip(linalg.slogdet(A), np.linalg.slogdet(wide(a)), strict=True):
        assert_close(actual, expected)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(3, 5), (2, 5, 3), (50, 19), (19, 50), (0, 3), (0, 2, 2)])
def test_lu_multiplies_back(shape, dtype):
    a = draw(*shape, dtype=dtype)
    P, L, U = linalg.lu(tcore.tensor(a))
    assert_close(P @ L @ U, a)
    assert (L.abs() <= math.sqrt(2)).all()


@pytest.mark.parametrize("upper", [False, True])
@pytest.mark.parametrize("unit", [False, True])
@pytest.mark.parametrize("n", SIZES)
def test_a_triangular_solve_reads_only_its_triangle(n, upper, unit):
    a, b = draw(n, n) / n + 2 * np.eye(n), draw(2, n, n, seed=1)
    read = np.tri(n, k=-unit, dtype=bool)
    read = read.T if upper else read
    inverse = np.linalg.inv(np.where(read, a, np.eye(n)))
    A, B = tcore.tensor(np.where(read, a, np.nan)), tcore.tensor(b)
    assert_close(linalg.solve_triangular(A, B, upper=upper, unitriangular=unit), inverse @ b)
    X = linalg.solve_triangular(A, B, upper=upper, unitriangular=unit, left=False)
    assert_close(X, b @ inverse)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("n", SIZES)
def test_cholesky_and_its_solves(n, dtype):
    root = well_conditioned(2, n, n, dtype=dtype)
    a, b = root @ adjoint(root), draw(n, 3, dtype=dtype)
    L = linalg.cholesky(tcore.tensor(np.tril(a)))
    U = linalg.cholesky(tcore.tensor(np.triu(a)), upper=True)
    assert_close(L, np.linalg.cholesky(wide(a)))
    assert_close(U, np.linalg.cholesky(wide(a), upper=True))
    assert_close(tcore.cholesky_solve(tcore.tensor(b), L), np.linalg.solve(wide(a), b))
    assert_close(tcore.cholesky_inverse(U, upper=True), np.linalg.inv(wide(a)))


@pytest.mark.parametrize("hermitian", [False, True])
@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_ldl_solves_indefinite_systems(dtype, hermitian):
    half, b = draw(6, 12, 12, dtype=dtype), draw(12, 2, dtype=dtype, seed=1)
    a = half + (adjoint(half) if hermitian else half.mT)
    a[:3, range(12), range(12)] = 0
    LD, pivots = linalg.ldl_factor(tcore.tensor(np.tril(a)), hermitian=hermitian)
    assert (pivots < 0).any()
    assert (pivots > 0).any()
    X = linalg.ldl_solve(LD, pivots, tcore.tensor(b), hermitian=hermitian)
    assert_close(X, np.linalg.solve(a, b))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(2, 5, 3), (3, 5), (4, 4), (2, 0, 3)])
def test_orthogonal_factors_multiply_back(shape, dtype):
    a = draw(*shape, dtype=dtype)
    A, k = tcore.tensor(a), min(shape[-2:])
    Q, R = linalg.qr(A)
    assert_close(Q @ R, a)
    packed, tau = tcore.geqrf(A)
    assert_close(linalg.householder_product(packed[..., :k], tau), Q.numpy())
    assert_close(tcore.ormqr(packed, tau, A, transpose=True), np.triu(packed.numpy()))
    assert_close(tcore.ormqr(packed, tau, packed.triu().mH, False, True), adjoint(a))
    U, S, Vh = linalg.svd(A, full_matrices=False)
    assert_close(U * S.unsqueeze(-2) @ Vh, a)
    assert_close(linalg.pinv(A), np.linalg.pinv(wide(a)))


@pytest.fixture(params=["lapacke", "scipy_routines", "numpy"])
def each_lapack(request, monkeypatch):
    """Leaves one source of routines for large matrices, as other builds of NumPy may."""
    for name in {"lapacke", "scipy_routines"} - {request.param}:
        monkeypatch.setattr(f"tcore._kernels.{name}.is_available", lambda: False)


@pytest.mark.parametrize("dtype", DTYPES)
def test_large_decompositions_agree_with_numpy(dtype, each_lapack):
    a = well_conditioned(2, 128, 128, dtype=dtype)
    x, exact = tcore.tensor(a), wide(a)
    u, values, vh = linalg.svd(x)
    assert_close(u * values.unsqueeze(-2) @ vh, exact)
    assert_close(linalg.svdvals(x), np.linalg.svdvals(exact))
    for triangle in "LU":
        assert_close(linalg.eigvalsh(x, triangle), np.linalg.eigvalsh(exact, triangle))
        assert_close(linalg.eigh(x, triangle)[0], np.linalg.eigvalsh(exact, triangle))
    values, vectors = linalg.eig(x)
    assert_close(vectors * values.unsqueeze(-2), exact @ vectors.numpy())
    assert_close(linalg.eigvals(x).abs().sort().values, np.sort(abs(np.linalg.eigvals(exact))))
    solution = linalg.lstsq(x[0], x[1], driver="gelsd").solution
    assert_close(solution, np.linalg.solve(*exact))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(600, 30), (30, 600)])
def test_large_oblong_matrices_of_low_rank(shape, dtype, each_lapack):
    a = draw(shape[0], 7, dtype=dtype) @ draw(7, shape[1], dtype=dtype, seed=1) / 7
    b = draw(shape[0], 3, dtype=dtype, seed=2)
    A, B = tcore.tensor(a.T).mT, tcore.tensor(b)
    for full in (True, False):
        u, values, vh = linalg.svd(A, full)
        assert_close(u[:, :30] * values @ vh[:30], a)
        assert_close(u.mH @ u, np.eye(u.shape[1]))
        assert_close(vh @ vh.mH, np.eye(len(vh)))
    for driver in ("gelsy", "gelsd"):
        solution, _, rank, _ = linalg.lstsq(A, B, 1e-4, driver=driver)
        assert rank == 7
        assert_close(solution, np.linalg.pinv(wide(a), 1e-4) @ b)
    assert tcore.equal(A, tcore.tensor(a)) and tcore.equal(B, tcore.tensor(b))


@pytest.mark.parametrize("shape", [(40, 9), (9, 40)])
def test_a_complex_matrix_of_low_rank_is_recovered(shape):
    a = draw(shape[0], 3, dtype=np.complex128) @ draw(3, shape[1], dtype=np.complex128, seed=1)
    u, values, v = tcore.svd_lowrank(tcore.tensor(a), 4)
    assert_close(u * values @ v.mH, a)


def test_nan_outside_a_large_problem_does_not_spread(each_lapack):
    a, b = well_conditioned(130, 130, dtype=np.float32), draw(130, 2, dtype=np.float32)
    lower = np.where(np.tri(130, dtype=bool), a, np.nan)
    assert_close(linalg.eigvalsh(tcore.tensor(lower)), np.linalg.eigvalsh(wide(a)))
    b[5, 1] = np.nan
    solution = linalg.lstsq(tcore.tensor(a), tcore.tensor(b), driver="gelsd").solution
    assert_close(solution[:, 0], np.linalg.solve(wide(a), b[:, 0]))
    assert solution[:, 1].isnan().all()


@pytest.mark.parametrize("batch", [(1500,), (3, 700), (700, 3), (2, 1, 1100)])
def test_a_batch_that_is_decomposed_in_parts(batch):
    a = well_conditioned(*batch, 4, 4, dtype=np.float32)
    A = tcore.tensor(a)
    u, values, vh = linalg.svd(A)
    assert_close(u * values.unsqueeze(-2) @ vh, a)
    first = a[:1]
    assert_close(linalg.lstsq(A, A[:1], driver="gelsd").solution, np.linalg.solve(wide(a), first))
    assert_close(linalg.lstsq(A[:1], A, driver="gelsd").solution, np.linalg.solve(wide(first), a))


@pytest.mark.parametrize("dtype", DTYPES)
def test_eigenvectors_are_only_scaled(dtype):
    a = draw(2, 5, 5, dtype=dtype)
    values, vectors = linalg.eig(tcore.tensor(a))
    assert_close(vectors * values.unsqueeze(-2), a @ vectors.numpy())
    a = a + adjoint(a)
    values, vectors = linalg.eigh(tcore.tensor(np.triu(a)), "U")
    assert_close(vectors * values.unsqueeze(-2), a @ vectors.numpy())
    assert_close(linalg.eigvalsh(tcore.tensor(a)), values.numpy())


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    "shape", [(1, 1), (2, 9, 9), (150, 70), (70, 150), (2, 131, 131), (9, 2100), (1100, 70)]
)
def test_qr_has_lapacks_signs(shape, dtype):
    a, b = draw(*shape, dtype=dtype), draw(*shape[:-1], 20, dtype=dtype, seed=1)
    a += 30 * np.eye(*shape[-2:]) * np.sign(a.real)
    A, B = tcore.tensor(a), tcore.tensor(b)
    for mode in ("reduced", "complete"):
        q, r = np.linalg.qr(wide(a), mode)
        assert_close(linalg.qr(A, mode).Q, q)
        assert_close(linalg.qr(A, mode).R, r)
    packed, tau = tcore.geqrf(A)
    assert_close(tau, np.linalg.qr(wide(a), "raw")[1])
    assert_close(tcore.ormqr(packed.contiguous(), tau, B), q @ b)
    assert_close(tcore.ormqr(packed, tau, B.mT, False, True), b.mT @ adjoint(q))


@pytest.mark.parametrize("dtype", DTYPES)
def test_qr_holds_at_any_scale_and_rank(dtype):
    a, limits = draw(40, 30, dtype=dtype), np.finfo(dtype)
    for scale in (limits.max / 1000, limits.tiny * 1000):
        Q, R = linalg.qr(tcore.tensor(a * scale))
        assert_close(Q @ R, a * scale)
    for matrix in (a * (limits.tiny / 1000), 0 * a, np.ones((90, 90), dtype)):
        Q = linalg.qr(tcore.tensor(matrix)).Q
        assert_close(Q.mH @ Q, np.eye(Q.shape[1]))


@pytest.mark.parametrize("driver", ["gels", "gelsy"])
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(2, 1, 7, 3), (1, 1, 150, 70), (2, 1, 70, 150)])
def test_least_squares_of_full_rank(shape, dtype, driver):
    a, b = draw(*shape, dtype=dtype), draw(1, 3, shape[-2], 17, dtype=dtype, seed=1)
    found = linalg.lstsq(tcore.tensor(a), tcore.tensor(b), driver=driver)
    assert_close(found.solution, np.linalg.pinv(wide(a)) @ b)
    assert (found.rank == min(shape[-2:])).all()


def test_least_squares_sees_a_lost_rank_that_the_diagonal_hides():
    a, b = np.eye(60) - np.tri(60, k=-1).T, draw(60, 1)
    found = linalg.lstsq(tcore.tensor(a), tcore.tensor(b))
    assert found.rank == 59
    assert_close(found.solution, np.linalg.lstsq(a, b)[0])


@pytest.mark.parametrize("batch", [(), (2,)])
@pytest.mark.parametrize("rank", [2, 3])
def test_least_squares_gives_the_shortest_solution(rank, batch):
    a, b = draw(6, rank) @ draw(rank, 3, seed=1), draw(6, 1, seed=2)
    A, B = (tcore.tensor(x).expand(*batch, -1, -1) for x in (a, b))
    found = linalg.lstsq(A, B, driver="gelsd")
    solution, residuals, _, values = np.linalg.lstsq(a, b)
    assert_close(found.solution, np.broadcast_to(solution, (*batch, 3, 1)))
    assert_close(found.residuals.flatten(), np.tile(residuals, math.prod(batch)))
    assert_close(found.singular_values, np.broadcast_to(values, (*batch, 3)))
    assert (found.rank == rank).all()
    assert (linalg.matrix_rank(A) == rank).all()


@pytest.mark.parametrize("order", ["fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf])
def test_norms_and_condition_numbers(order):
    a = draw(4, 2, 4)
    assert_close(
        linalg.norm(tcore.tensor(a), order, (2, 0), True), np.linalg.norm(a, order, (2, 0), True)
    )
    assert_close(linalg.cond(tcore.tensor(a[:, 0]), order), np.linalg.cond(a[:, 0], order))
    if isinstance(order, str):
        assert_close(tcore.tensor(a).norm(order, (2, 0)), np.linalg.norm(a, order, (2, 0)))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_exponential_of_a_turn_is_a_rotation(dtype):
    angles = np.array([0, 1e-3, 1, 30])
    turns = (angles[:, None, None] * np.array([[0, -1], [1, 0]])).astype(dtype)
    cos, sin = np.cos(angles), np.sin(angles)
    assert_close(linalg.matrix_exp(tcore.tensor(turns)), np.array([[cos, sin], [-sin, cos]]).T)


def test_products_and_powers():
    a, b, c = well_conditioned(3, 3), draw(3, 7), draw(7)
    A, B, C = map(tcore.tensor, (a, b, c))
    for n in (-3, 0, 1, 6):
        assert_close(linalg.matrix_power(A, n), np.linalg.matrix_power(a, n))
    assert_close(linalg.det(A), np.linalg.det(a))
    assert_close(linalg.multi_dot([A, A, B, C]), a @ a @ b @ c)
    assert_close(linalg.cross(A[:, :1], B, dim=0), np.cross(a[:, :1], b, axis=0))
    assert_close(tcore.vander(C, 4), np.vander(c, 4))


@pytest.mark.parametrize("estimate", [tcore.svd_lowrank, tcore.pca_lowrank])
@pytest.mark.parametrize("shape", [(9, 20), (20, 9)])
def test_low_rank_estimates_are_exact_at_the_rank(estimate, shape):
    a = draw(shape[0], 3) @ draw(3, shape[1], seed=1)
    U, S, V = estimate(tcore.tensor(a), 3)
    assert_close(U * S @ V.mT, a - a.mean(0) if estimate is tcore.pca_lowrank else a)


@pytest.mark.parametrize("device", ["cpu", "meta"])
@pytest.mark.parametrize(
    "function",
    [
        linalg.inv,
        linalg.cholesky,
        lambda A: linalg.solve(A, A),
        lambda A: linalg.lstsq(A, A).solution,
        lambda A: linalg.qr(A).Q,
        lambda A: linalg.svd(A).Vh,
        lambda A: linalg.eigh(A).eigenvectors,
        lambda A: linalg.ldl_factor(A).LD,
    ],
)
def test_results_are_column_major(function, device):
    assert function(tcore.eye(3, device=device).expand(2, 3, 3)).stride() == (9, 1, 3)


def test_info_says_where_each_matrix_failed():
    batch = tcore.eye(120).repeat(3, 1, 1)
    batch[1, 2, 2] = batch[2, 110, 110] = batch[2, 115, 115] = 0
    for function in (linalg.inv_ex, linalg.cholesky_ex, linalg.lu_factor_ex, linalg.ldl_factor_ex):
        assert function(batch).info.tolist() == [0, 3, 111]
    with pytest.raises(linalg.LinAlgError, match=r"linalg_cholesky: matrix \[1\] .* order 3"):
        linalg.cholesky(batch)


EYE, NAN = tcore.eye(2), tcore.full((2, 2), math.nan)


def pivots(*values):
    return tcore.tensor(values, dtype=tcore.int32)


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda: linalg.solve(tcore.ones(2, 2), EYE), linalg.LinAlgError, "singular"),
        (lambda: tcore.cholesky_inverse(0 * EYE), linalg.LinAlgError, "singular"),
        (lambda: linalg.svd(NAN), linalg.LinAlgError, "NaN"),
        (lambda: linalg.eigh(NAN), linalg.LinAlgError, "NaN"),
        (lambda: linalg.eig(NAN), RuntimeError, "NaN"),
        (lambda: linalg.lstsq(NAN, EYE), RuntimeError, "NaN"),
        (lambda: linalg.det(tcore.ones(2, 3)), RuntimeError, r"square.*\(2, 3\)"),
        (lambda: linalg.inv(EYE.long()), RuntimeError, "int64"),
        (lambda: linalg.qr(EYE.half()), NotImplementedError, "float16"),
        (lambda: linalg.qr(EYE, "raw"), RuntimeError, "'raw'"),
        (lambda: linalg.solve(EYE, tcore.ones(3, 1)), RuntimeError, "2 rows"),
        (lambda: linalg.solve(EYE, EYE.double()), RuntimeError, "float64"),
        (lambda: linalg.lu_solve(EYE, pivots(1, 3), EYE), RuntimeError, "pivot is 3"),
        (lambda: linalg.ldl_solve(EYE, pivots(1, -2), EYE), RuntimeError, "pairs"),
        (lambda: linalg.matrix_norm(EYE, 3), RuntimeError, "order is 3"),
        (lambda: linalg.multi_dot([EYE, tcore.ones(3)]), RuntimeError, "inner sizes"),
    ],
)
def test_bad_input_is_refused(call, error, text):
    with pytest.raises(error, match=text):
        call()


def test_a_tiny_imaginary_pivot_is_inverted():
    inverse = linalg.inv(tcore.tensor([[1e-25j]]))
    assert inverse.item() == pytest.approx(-1e25j, rel=1e-6)


@pytest.mark.parametrize(("phase", "hermitian"), [(0, False), (1j, False), (1j, True)])
def test_ldl_pivots_across_its_panels(phase, hermitian):
    a, other, b = np.random.default_rng(0).normal(size=(3, 150, 150))
    a = a + phase * other
    a, b = a + (a.conj().T if hermitian else a.T), b[:, :70].astype(a.dtype)
    factors, pivots = tcore.linalg.ldl_factor(tcore.tensor(a), hermitian=hermitian)
    assert (pivots < 0).any()
    x = tcore.linalg.ldl_solve(factors, pivots, tcore.tensor(b), hermitian=hermitian)
    np.testing.assert_allclose(a @ x.numpy(), b, atol=1e-10)
