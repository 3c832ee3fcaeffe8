"""Products, statistics and calculus on tensors that are cut into slabs give what NumPy does."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tcore
from tcore import linalg

TOLERANCES = {tcore.float16: 2e-3, tcore.float32: 1e-5, tcore.complex64: 1e-5}


def draw(*shape, dtype=tcore.float32, seed=0):
    """A tensor, and its values in double precision."""
    real, imaginary = np.random.default_rng(seed).normal(size=(2, *shape))
    x = tcore.tensor(real + 1j * imaginary if dtype.is_complex else real).to(dtype)
    return x, x.numpy().astype(complex if dtype.is_complex else float)


def assert_close(found, wanted, dtype):
    assert found.dtype == dtype
    assert found.shape == np.shape(wanted)
    slack = TOLERANCES[dtype] * np.abs(wanted).max()
    assert_allclose(found.numpy(), wanted, rtol=0, atol=slack)


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("dim", [0, -1])
@pytest.mark.parametrize("shape", [(600_001,), (801, 700), (3, 200_001)])
def test_vecdot(shape, dim, dtype):
    (x, a), (y, b) = draw(*shape, dtype=dtype), draw(shape[-1], dtype=dtype, seed=1)
    assert_close(linalg.vecdot(y, x, dim=dim), (b.conj() * a).sum(dim), dtype)


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize(("shape", "dim"), [((200_001, 3), -1), ((3, 2, 100_001), 0)])
def test_cross(shape, dim, dtype):
    (x, a), (y, b) = draw(*shape, dtype=dtype), draw(*shape, dtype=dtype, seed=1)
    assert_close(linalg.cross(x, y, dim=dim), np.cross(a, b, axis=dim), dtype)


@pytest.mark.parametrize("shape", [(801, 700), (200_001, 3), (3, 200_001), (5, 7)])
def test_complex_sums_norms_and_products_with_vectors(shape):
    dtype = tcore.complex64
    x, a = draw(*shape, dtype=dtype)
    for matrix, array in ((x, a), (x.t(), a.T), (x[:, ::2], a[:, ::2])):
        for dim in (0, 1, (0, 1)):
            assert_close(matrix.sum(dim), array.sum(dim), dtype)
            assert_close(matrix.mean(dim, True), array.mean(dim, keepdims=True), dtype)
            assert_close(matrix.norm(dim=dim), np.linalg.norm(array, axis=dim), tcore.float32)
        assert_close(matrix @ matrix[0], array @ array[0], dtype)
        assert_close(matrix[:, 0] @ matrix, array[:, 0] @ array, dtype)
        assert_close(matrix @ matrix[:1].t(), array @ array[:1].T, dtype)
    flat = x.flatten()
    assert_close(tcore.vdot(flat, flat * 1j), np.vdot(a, a * 1j), dtype)


@pytest.mark.parametrize("dtype", [tcore.float32, tcore.complex64])
@pytest.mark.parametrize(("shape", "dim"), [((50_001, 3), 1), ((3, 50_001), 0), ((5, 2, 9001), 1)])
def test_the_moments_of_many_short_lines(shape, dim, dtype):
    x, a = draw(*shape, dtype=dtype)
    variance, mean = tcore.var_mean(x, dim)
    assert_close(variance, a.var(dim, ddof=1), tcore.float32)
    assert_close(mean, a.mean(dim), dtype)


@pytest.mark.parametrize("shape", [(3, 200_001), (801, 700)])
def test_covariances_of_halves(shape):
    x, a = draw(*shape, dtype=tcore.float16)
    assert_close(tcore.cov(x), np.cov(a), tcore.float16)
    assert_close(tcore.corrcoef(x), np.corrcoef(a), tcore.float16)


@pytest.mark.parametrize("edge_order", [1, 2])
@pytest.mark.parametrize("shape", [(600_001,), (801, 700), (63, 9000)])
def test_derivatives_of_halves(shape, edge_order):
    x, a = draw(*shape, dtype=tcore.float16)
    for dim, size in enumerate(shape):
        (found,) = tcore.gradient(x, spacing=0.5, dim=dim, edge_order=edge_order)
        assert_close(found, np.gradient(a, 0.5, axis=dim, edge_order=edge_order), tcore.float16)
        if size < 1000:
            points = np.cumsum(np.arange(size) % 2 + 1.0)
            spacing = [tcore.tensor(points).half()]
            (found,) = tcore.gradient(x, spacing=spacing, dim=[dim], edge_order=edge_order)
            wanted = np.gradient(a, points, axis=dim, edge_order=edge_order)
            assert_close(found, wanted, tcore.float16)


@pytest.mark.parametrize("dtype", [tcore.float16, tcore.float32])
def test_an_integral_and_a_distance_over_one_long_line(dtype):
    (x, a), (y, b) = draw(600_001, dtype=dtype), draw(600_001, dtype=dtype, seed=1)
    assert_close(tcore.trapezoid(y, x), np.trapezoid(b, a), dtype)
    assert_close(tcore.pairwise_distance(x, y), np.linalg.norm(a - b + 1e-6), dtype)
    assert_array_equal(x.numpy(), a)


@pytest.mark.parametrize("dtype", [tcore.float16, tcore.float32])
@pytest.mark.parametrize(
    ("rows", "columns", "runs"), [(600_001, 1, 7), (600_001, 1, 50_000), (801, 700, 90)]
)
def test_segments(rows, columns, runs, dtype):
    x, a = draw(rows, columns, dtype=dtype)
    inner = np.random.default_rng(1).choice(np.arange(1, rows), runs - 1, replace=False)
    bounds = np.concatenate([[0], np.sort(inner), [rows]])
    means = np.add.reduceat(a, bounds[:-1]) / np.diff(bounds)[:, None]
    lengths, offsets = tcore.tensor(np.diff(bounds)), tcore.tensor(bounds[1:-1])
    assert_close(tcore.segment_reduce(x, "mean", lengths=lengths), means, dtype)
    maxima = np.maximum.reduceat(a, bounds[:-1])[1:-1]
    assert_close(tcore.segment_reduce(x, "max", offsets=offsets), maxima, dtype)


@pytest.mark.parametrize("repeats", [1, 3, 100_000, 600_001])
def test_the_first_of_each_run(repeats):
    a = np.arange(600_001) // repeats % 5
    wanted = a[np.diff(a, prepend=-1) != 0]
    assert_array_equal(tcore.tensor(a).unique_consecutive().numpy(), wanted)


@pytest.mark.parametrize("zeros", [0, 1, 2])
@pytest.mark.parametrize("dim", [None, 0, 1])
def test_the_gradient_of_a_product(dim, zeros):
    a = np.exp(draw(801, 700)[1] / 1000)
    a[[3, 500][:zeros], 9] = 0
    is_zero = a == 0
    rest = np.where(is_zero, 1, a)
    others = rest.prod(dim, keepdims=True) / rest * (is_zero.sum(dim, keepdims=True) == is_zero)
    x = tcore.tensor(a)
    grad = 2 * tcore.ones_like(x.prod() if dim is None else x.prod(dim))
    assert_allclose(tcore.ops._prod_backward(grad, x, dim, False).numpy(), 2 * others, rtol=1e-9)


@pytest.mark.parametrize("dtype", [tcore.float16, tcore.float32])
@pytest.mark.parametrize(("size", "step"), [(3, 1), (5, 2), (2, 2), (2, 7), (40, 17), (9000, 8000)])
def test_the_sum_over_windows(size, step, dtype):
    wanted = np.zeros((3, 50_001))
    grad, values = draw(3, (50_001 - size) // step + 1, size, dtype=dtype)
    places = np.arange(grad.shape[1])[:, None] * step + np.arange(size)
    np.add.at(wanted, (slice(None), places), values)
    assert_close(tcore.ops.unfold_backward(grad, wanted.shape, -1, size, step), wanted, dtype)


@pytest.mark.parametrize("dtype", TOLERANCES)
def test_addbmm_of_a_long_batch(dtype):
    (x, a), (y, b) = draw(130, 70, 60, dtype=dtype), draw(130, 60, 9, dtype=dtype, seed=1)
    z, c = draw(9, dtype=dtype)
    assert_close(tcore.addbmm(z, x, y, beta=30, alpha=2), 30 * c + 2 * (a @ b).sum(0), dtype)


@pytest.mark.parametrize(
    ("first", "second"), [((9, 5), (8, 3)), ((2, 4, 2), (8, 7)), ((8, 1), (8, 2)), ((8, 0), (8, 2))]
)
def test_kron_of_many_short_rows(first, second):
    (x, a), (y, b) = draw(*first), draw(*second, seed=1)
    assert_array_equal(tcore.kron(x, y).numpy(), np.kron(a, b).astype(np.float32))


def test_block_diag():
    (x, a), (y, b) = draw(801, 700), draw(3)
    wanted = np.zeros((701, 804))
    wanted[:700, :801], wanted[700, 801:] = a.T, b
    assert_array_equal(tcore.block_diag(x.t(), y).numpy(), wanted)


def test_renorm_of_a_transpose_leaves_it_as_it_was():
    x, a = draw(801, 700)
    factors = np.minimum(28 / np.linalg.norm(a, axis=0), 1)
    assert_close(x.t().renorm(2, 0, 28), (a * factors).T, tcore.float32)
    assert_array_equal(x.numpy(), a)


def test_the_gradient_of_moments():
    (x, a), (slope, s), (level, m) = draw(801, 700), draw(801), draw(801, seed=1)
    found = tcore.ops._moments_backward(slope, level, x, x.mean(1), [1], 1, False)
    wanted = 2 * s[:, None] * (a - a.mean(1, keepdims=True)) / 699 + m[:, None] / 700
    assert_close(found, wanted, tcore.float32)
