"""The pointwise ops that must not round: divisors, and the fields of a float."""

import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tcore

FLOATS = ["float16", "float32", "float64"]


def extremes(dtype):
    info = np.finfo(dtype)
    sizes = np.array([0, info.smallest_subnormal, info.tiny, 0.3, 1, info.max, np.inf], dtype)
    return np.concatenate([sizes, -sizes, np.array([np.nan], dtype)])


@pytest.mark.parametrize("dtype", FLOATS)
def test_nextafter_matches_numpy(dtype):
    a, b = np.meshgrid(extremes(dtype), extremes(dtype))
    with np.errstate(all="ignore"):
        expected = np.nextafter(a, b)
    assert_array_equal(tcore.tensor(a).nextafter(tcore.tensor(b)).numpy(), expected, strict=True)


def test_nextafter_takes_the_steps_of_bfloat16():
    start = tcore.tensor([1, 1, 0, 1], dtype=tcore.bfloat16)
    towards = tcore.tensor([2, 0, -1, 1], dtype=tcore.bfloat16)
    assert start.nextafter(towards).tolist() == [1 + 2**-7, 1 - 2**-8, -(2**-133), 1]


@pytest.mark.parametrize("dtype", FLOATS)
def test_frexp_matches_numpy_and_ldexp_undoes_it(dtype):
    values = extremes(dtype)
    parts = tcore.frexp(tcore.tensor(values))
    mantissa, exponent = np.frexp(values)
    assert_array_equal(parts.mantissa.numpy(), mantissa, strict=True)
    assert_array_equal(parts.exponent.numpy(), exponent * np.isfinite(values), strict=True)
    assert_array_equal(tcore.ldexp(*parts).numpy(), values, strict=True)


def test_ldexp_takes_any_exponent():
    exponents = tcore.tensor([0.5, -1.5, 1e30, -1e30])
    expected = [3 * 2**0.5, 3 * 2**-1.5, math.inf, 0]
    assert tcore.tensor(3.0).ldexp(exponents).tolist() == pytest.approx(expected)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int64"])
def test_gcd_and_lcm_match_numpy(dtype):
    a, b = (grid.astype(dtype) for grid in np.meshgrid(*[np.arange(-40, 41)] * 2))
    assert_array_equal(tcore.tensor(a).gcd(tcore.tensor(b)).numpy(), np.gcd(a, b), strict=True)
    assert_array_equal(tcore.tensor(a).lcm(tcore.tensor(b)).numpy(), np.lcm(a, b), strict=True)


def test_the_most_negative_integer_does_not_trap():
    lowest = tcore.tensor([-(2**63)])
    assert lowest.gcd(tcore.tensor([-1, 6, 0])).tolist() == [1, 2, -(2**63)]
    assert lowest.lcm(tcore.tensor([-1, 0])).tolist() == [-(2**63), 0]


@pytest.mark.parametrize("name", ["isposinf", "isneginf", "isreal"])
def test_classes_of_number_match_numpy(name):
    values = extremes("float32")
    assert_array_equal(
        getattr(tcore, name)(tcore.tensor(values)).numpy(), getattr(np, name)(values)
    )


@pytest.mark.parametrize(
    "action",
    [lambda x: x.gcd(x), lambda x: x.long().nextafter(x.long()), lambda x: x.int().frexp()],
)
def test_the_wrong_kind_of_dtype_raises(action):
    with pytest.raises(RuntimeError, match="float"):
        action(tcore.ones(2))
