"""The vectorised kernels on complex numbers and points in the plane."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tcore

every_dtype = pytest.mark.parametrize("dtype", ["complex64", "complex128"])
EXTREMES = [-np.inf, -1e37, -85, -1, -0.0, 0.0, 1e-42, 1e-25, 1, 89, 1e25, np.inf, np.nan]


def scattered(dtype, count=1003, seed=0):
    random = np.random.default_rng(seed)
    parts = random.normal(size=(count, 2)) * 10 ** random.uniform(-4, 1, (count, 2))
    return parts.view("complex128")[:, 0].astype(dtype)


def assert_within_units(actual, expected, units):
    assert_allclose(actual.numpy(), expected, rtol=units * tcore.finfo(actual.real.dtype).eps)


@every_dtype
@pytest.mark.parametrize("name", ["exp", "log", "sqrt", "sin", "cos", "abs", "angle", "reciprocal"])
def test_functions_match_numpy(name, dtype):
    z = scattered(dtype)
    assert_within_units(
        getattr(tcore, name)(tcore.tensor(z)), getattr(np, name)(z + np.cdouble()), 4
    )


@every_dtype
@pytest.mark.parametrize("name", ["add", "subtract", "multiply", "divide"])
def test_arithmetic_matches_numpy_at_every_length(name, dtype):
    for count in range(1, 35):
        a, b = scattered(dtype, count), scattered(dtype, count, seed=1)
        for other in (b, b[:1]):
            actual = getattr(tcore, name)(tcore.tensor(a), tcore.tensor(other))
            assert_within_units(actual, getattr(np, name)(a.astype("complex128"), other), 3)


@every_dtype
@pytest.mark.parametrize("name", ["exp", "log", "sqrt", "sin", "cos", "abs", "angle"])
def test_special_values_match_numpy(name, dtype):
    z = np.stack(np.meshgrid(EXTREMES, EXTREMES), -1).view("complex128").ravel().astype(dtype)
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(z)
    actual = getattr(tcore, name)(tcore.tensor(z)).numpy()
    assert_allclose(actual.real, expected.real, rtol=1e-6, atol=1e-42)
    assert_allclose(actual.imag, expected.imag, rtol=1e-6, atol=1e-42)


@every_dtype
def test_products_commute_and_a_squared_magnitude_is_real(dtype):
    a, b = tcore.tensor(scattered(dtype)), tcore.tensor(scattered(dtype, seed=1))
    assert (a * b).equal(b * a)
    assert not (a * a.conj()).imag.any()


def test_division_does_not_overflow_on_the_way():
    z = tcore.tensor([1e20 + 1e38j, 1e-30 + 1e-30j])
    assert_allclose((z / z).numpy(), [1, 1], rtol=1e-6)
    assert (tcore.tensor([1 - 2j]) / 0).tolist() == [complex(np.inf, -np.inf)]


@every_dtype
def test_polar_and_sgn_rebuild_a_number(dtype):
    z = tcore.tensor(scattered(dtype))
    assert_within_units(tcore.polar(z.abs(), z.angle()), z.numpy(), 4)
    assert_within_units(z.sgn() * z.abs(), z.numpy(), 2)
    assert_array_equal(tcore.complex(z.real, z.imag).numpy(), z.numpy())


def test_float32_angles_and_lengths_are_within_three_units():
    y, x = np.random.default_rng(0).normal(size=(2, 20000)).astype("float32")
    for ours, theirs in ((tcore.atan2, np.arctan2), (tcore.hypot, np.hypot)):
        expected = theirs(y.astype("float64"), x)
        error = np.abs(ours(tcore.tensor(y), tcore.tensor(x)).numpy() - expected)
        assert np.all(error <= 3 * np.spacing(np.abs(expected).astype("float32")))
