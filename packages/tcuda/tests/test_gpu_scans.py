"""Running sums, products and extremes on the GPU."""

import pytest
from parity import EVERY, INEXACT, REALS, check, for_dtypes, sample, with_gaps

import tcore

# Short and long lines, along and across memory, whole and in parts.
CASES = [
    ((), 0),
    ((0, 3), 1),
    ((3, 0), 1),
    ((70, 3), 1),
    ((5, 21), -1),
    ((3, 300), 1),
    ((2, 150, 3), 1),
    ((2, 9, 40), 1),
    ((400, 9), 0),
    ((4500,), 0),
]
each_case = pytest.mark.parametrize(("shape", "dim"), CASES)


@for_dtypes(*EVERY)
@each_case
def test_cumsum(dtype, shape, dim):
    check(tcore.cumsum, with_gaps(sample(*shape, dtype=dtype)), dim)


def test_cumsum_rounds_to_the_dtype_that_is_asked_for_first():
    check(tcore.cumsum, sample(50) * 9, 0, dtype=tcore.int8)
    check(tcore.Tensor.cumsum_, with_gaps(sample(4, 50)), 1)


@for_dtypes(*INEXACT)
@each_case
def test_cumprod_and_its_recurrence(dtype, shape, dim):
    x = 1 + sample(*shape, dtype=dtype) / 50
    check(tcore.cumprod, x, dim, grad=True)
    for backwards in (False, True):
        check(tcore.ops._recurrence, x, sample(*shape, dtype=dtype), dim, backwards)


def test_a_product_stays_zero_before_large_factors():
    check(tcore.cumprod, tcore.tensor([0.0, 1.0, 1e30, 1e30, 1e30, 2.0, 3.0, 4.0]), 0)


@for_dtypes("float32", "complex64", "bfloat16", "float64", "float16", "complex128")
@each_case
def test_logcumsumexp(dtype, shape, dim):
    check(tcore.logcumsumexp, sample(*shape, dtype=dtype), dim)


def test_logcumsumexp_of_infinities():
    inf = float("inf")
    check(tcore.logcumsumexp, tcore.tensor([-inf, -inf, 1, 500, inf, inf, 2, inf - inf, 3]), 0)


@for_dtypes(*REALS)
@pytest.mark.parametrize("function", [tcore.cummax, tcore.cummin])
@each_case
def test_running_extremes_take_the_last_of_ties(dtype, function, shape, dim):
    x = sample(*shape, dtype=dtype)
    if dtype.is_floating_point:
        x = x.round().masked_fill(x > 2.8, float("nan"))
    check(lambda x: tuple(function(x, dim)), x)
