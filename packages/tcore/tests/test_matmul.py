import itertools

import numpy as np
import pytest

import tcore


def values(*shape, dtype="float32", seed=0):
    """Small whole numbers, whose products are exact in any order of summation."""
    rng = np.random.default_rng([seed, *shape])
    array = rng.integers(-4, 5, shape)
    if "complex" in dtype:
        array = array + 1j * rng.integers(-4, 5, shape)
    return np.asarray(array).astype(dtype)


def laid_out(array, layout):
    if layout == "columns":
        return tcore.from_numpy(np.asfortranarray(array))
    if layout == "gaps":
        return tcore.from_numpy(np.repeat(array, 2, axis=-1)[..., ::2])
    return tcore.from_numpy(array)


SIZES = {
    "tiny": (1, 8, 8),
    "one element": (1, 1, 1),
    "trivial": (3, 2, 4),
    "ragged tiles": (13, 19, 7),
    "few rows": (3, 37, 2100),
    "one row": (1, 2100, 45),
    "one column": (70, 1, 33),
    "several blocks of k": (20, 40, 800),
    "several tasks": (530, 290, 24),
    "long k": (9, 10, 5000),
    "no k": (3, 4, 0),
    "no rows": (0, 4, 3),
}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("case", SIZES)
def test_addmm_is_exact_on_whole_numbers_in_every_layout(case, dtype):
    m, n, k = SIZES[case]
    a, b = values(m, k, dtype=dtype), values(k, n, dtype=dtype, seed=1)
    bias, full, product = values(n, dtype=dtype), values(m, n, dtype=dtype), a @ b
    for left in ("rows", "columns", "gaps"):
        for right in ("rows", "columns", "gaps"):
            x, y = laid_out(a, left), laid_out(b, right)
            np.testing.assert_array_equal(tcore.mm(x, y).numpy(), product)
            found = tcore.addmm(tcore.from_numpy(bias), x, y)
            np.testing.assert_array_equal(found.numpy(), product + bias)
            found = tcore.addmm(laid_out(full, left), x, y, beta=-2, alpha=0.5)
            np.testing.assert_array_equal(found.numpy(), product / 2 - 2 * full)


@pytest.mark.parametrize("dtype", [tcore.float16, tcore.bfloat16])
@pytest.mark.parametrize("sizes", [*SIZES.values(), (8, 4200, 40), (600, 300, 400), (2, 9000, 3)])
def test_halves_get_the_rounded_exact_result_in_every_layout(sizes, dtype):
    m, n, k = sizes
    a, b, bias, full = values(m, k), values(k, n, seed=1), values(n), values(m, n)
    for left, right in itertools.product(["rows", "columns"], repeat=2):
        x, y = laid_out(a, left).to(dtype), laid_out(b, right).to(dtype)
        for addend, beta in [(bias, 0), (bias, 1), (full, 3)]:
            found = tcore.addmm(tcore.from_numpy(addend).to(dtype), x, y, beta=beta, alpha=2)
            assert found.equal(tcore.from_numpy(2 * (a @ b) + beta * addend).to(dtype))


@pytest.mark.parametrize("dtype", ["uint8", "int8", "int32", "int64", "complex64", "complex128"])
def test_baddbmm_takes_integers_and_complex_numbers(dtype):
    a, b = values(3, 5, 40, dtype=dtype), values(3, 40, 9, dtype=dtype)
    addend = values(5, 1, dtype=dtype)
    beta, alpha = (2 - 1j, 3j) if "complex" in dtype else (2, 3)
    found = tcore.baddbmm(
        tcore.from_numpy(addend),
        laid_out(a, "gaps"),
        laid_out(b, "columns"),
        beta=beta,
        alpha=alpha,
    )
    np.testing.assert_array_equal(found.numpy(), beta * addend + alpha * (a @ b), strict=True)


@pytest.mark.parametrize("dtype", [tcore.float16, tcore.bfloat16])
@pytest.mark.parametrize("layout", ["rows", "columns"])
@pytest.mark.parametrize("m", [1, 20])
def test_halves_are_summed_in_float32_and_rounded_once(dtype, layout, m):
    a, b = np.abs(values(m, 3000)), np.abs(values(3000, 21))
    found = laid_out(a, layout).to(dtype) @ laid_out(b, layout).to(dtype)
    assert found.dtype == dtype
    assert found.tolist() == tcore.from_numpy(a @ b).to(dtype).tolist()


@pytest.mark.parametrize("dtype", [tcore.float16, tcore.bfloat16])
@pytest.mark.parametrize("k", [5, 31, 33, 769, 1601])
def test_halves_read_nothing_around_their_operands(dtype, k):
    def framed(array, turned):
        array = array.T if turned else array
        inner = tcore.from_numpy(np.pad(array, 1, constant_values=np.nan)).to(dtype)[1:-1, 1:-1]
        return inner.t() if turned else inner

    a, b = values(23, k), values(k, 83)
    for left, right in itertools.product([False, True], repeat=2):
        assert (framed(a, left) @ framed(b, right)).equal(tcore.from_numpy(a @ b).to(dtype))


def test_float16_keeps_subnormals_and_infinities():
    column = np.array([[6e-8], [-np.inf], [np.nan], [65504]], "float16")
    found = tcore.from_numpy(column) @ tcore.ones(1, 1, dtype=tcore.float16)
    np.testing.assert_array_equal(found.numpy(), column)


def test_a_long_dot_product_stays_accurate():
    x = np.random.default_rng(0).random(1 << 21, dtype="float32")
    found = tcore.dot(tcore.from_numpy(x), tcore.from_numpy(x)).item()
    assert found == pytest.approx(np.sum(x.astype("float64") ** 2), rel=1e-6)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((3,), (3,)),
        ((2, 3), (3,)),
        ((3,), (3, 4)),
        ((5, 2, 3), (3,)),
        ((3,), (5, 3, 4)),
        ((5, 2, 3), (3, 4)),
        ((2, 3), (5, 3, 4)),
        ((5, 2, 3), (5, 3, 4)),
        ((6, 1, 2, 3), (5, 3, 4)),
        ((40, 33, 17), (40, 17, 35)),
        ((5000, 3, 3), (5000, 3, 2)),
        ((0, 2, 3), (3, 4)),
        ((5, 2, 0), (0, 4)),
        ((1, 2, 3), (0, 3, 4)),
    ],
)
@pytest.mark.parametrize("layout", ["rows", "columns"])
def test_matmul_broadcasts_as_numpy_does(left, right, layout):
    a, b = values(*left), values(*right, seed=1)
    found = laid_out(a, layout) @ laid_out(b, layout)
    assert found.is_contiguous()
    np.testing.assert_array_equal(found.numpy(), a @ b, strict=True)


@pytest.mark.parametrize("bias_shape", [(4,), (1,), (), (2, 4)])
@pytest.mark.parametrize("layout", ["rows", "columns", "gaps"])
def test_linear_broadcasts_its_bias(bias_shape, layout):
    x, w, bias = values(5, 2, 3), values(4, 3), values(*bias_shape)
    found = tcore.ops.linear(laid_out(x, layout), laid_out(w, layout), tcore.from_numpy(bias))
    np.testing.assert_array_equal(found.numpy(), x @ w.T + bias)


def test_vector_products():
    a, u, v = values(4, 3), values(4), values(3)
    x, y, z = map(tcore.from_numpy, (a, u, v))
    np.testing.assert_array_equal(tcore.addmv(y, x, z, beta=3, alpha=2).numpy(), 3 * u + 2 * a @ v)
    np.testing.assert_array_equal(tcore.outer(y, z).numpy(), np.outer(u, v))


def test_a_zero_factor_drops_nan():
    nan, ones = tcore.full((2, 2), float("nan")), tcore.ones(2, 2)
    assert tcore.addmm(nan, ones, ones, beta=0).tolist() == [[2, 2], [2, 2]]
    assert tcore.addmm(ones, nan, ones, alpha=0).tolist() == [[1, 1], [1, 1]]


@pytest.mark.parametrize(
    ("name", "shapes", "message"),
    [
        ("matmul", [(64, 784), (512, 10)], r"matmul: .*\(64, 784\).*\(512, 10\).*784 and 512"),
        ("matmul", [(), (2,)], "at least one dimension"),
        ("matmul", [(2, 2, 3), (3, 3, 4)], "matmul"),
        ("mm", [(3,), (3, 4)], "2 and 2 dimensions"),
        ("bmm", [(2, 2, 3), (3, 3, 4)], "batch sizes 2 and 3"),
        ("mv", [(2, 3), (4,)], "3 and 4"),
        ("dot", [(2,), (3,)], "2 and 3"),
        ("outer", [(2, 2), (3,)], "vectors"),
        ("addmm", [(3,), (2, 2), (2, 2)], r"add \(3"),
        ("linear", [(2, 3), (4, 5)], "3 features.*takes 5"),
        ("linear", [(2, 3), (4, 3), (5,)], r"add \(5"),
    ],
)
def test_wrong_shapes_raise(name, shapes, message):
    with pytest.raises(RuntimeError, match=message):
        getattr(tcore.ops, name)(*map(tcore.ones, shapes))


def test_wrong_dtypes_raise():
    ones = tcore.ones(2, 2)
    with pytest.raises(RuntimeError, match=r"float32.*float64"):
        ones @ ones.double()
    with pytest.raises(NotImplementedError, match="bool"):
        ones.bool() @ ones.bool()
    with pytest.raises(RuntimeError, match="addmm"):
        tcore.addmm(ones, ones, ones, alpha=1j)


def test_out_dtype_is_refused_on_the_cpu():
    x = tcore.ones(2, 2).half()
    with pytest.raises(NotImplementedError, match="out_dtype"):
        tcore.mm(x, x, out_dtype=tcore.float32)
    x = x.to("meta")
    assert tcore.addmm(x, x, x, out_dtype=tcore.float32).dtype is tcore.float32
