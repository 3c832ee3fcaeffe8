"""Extremes with their positions, and variances, on the GPU."""

import pytest
from parity import INEXACT, REALS, check, for_dtypes, sample, with_gaps

import tcore

CASES = [((), 0), ((0, 3), 1), ((7, 5), 1), ((4, 300, 6), 1), ((3, 1000), -1), ((70001,), 0)]
INF = float("inf")


@for_dtypes(*REALS[:-1])
@pytest.mark.parametrize("arrange", [tcore.clone, with_gaps])
@pytest.mark.parametrize(("shape", "dim"), CASES)
def test_the_first_extreme_wins(dtype, arrange, shape, dim):
    x = arrange(sample(*shape, dtype=dtype).clamp(0, 1))
    check(lambda x: (*x.max(dim), *x.min(dim, keepdim=True), x.argmax(dim), x.argmin(dim)), x)
    if x.numel():
        check(lambda x: (x.argmax(), x.argmin(keepdim=True)), x)


def test_the_first_nan_beats_every_number():
    x = tcore.tensor([[1, INF, INF - INF, -INF, INF - INF], [-INF] * 5, [INF] * 5]).repeat(1, 20)
    check(lambda x: (*x.max(1), *x.min(1), *(x > 0).max(1)), x)


@for_dtypes("float32", "complex64", *INEXACT[1:4], "complex128")
@pytest.mark.parametrize("arrange", [tcore.clone, with_gaps])
@pytest.mark.parametrize(("shape", "dim"), [*CASES, ((4, 5, 6), (0, 2)), ((4, 5), None)])
def test_variances_and_means(dtype, arrange, shape, dim):
    x = arrange(sample(*shape, dtype=dtype) + 1)
    check(tcore.var_mean, x, dim, correction=0)
    check(tcore.std_mean, x, dim, correction=0.5, keepdim=True)


def test_a_large_mean_does_not_swamp_the_variance():
    x = sample(5000) + 1000
    tcore.testing.assert_close(x.cuda().var().item(), x.double().var().item(), rtol=1e-4, atol=0)
    check(tcore.std, sample(6, 40), 1, grad=True)


@pytest.mark.filterwarnings("ignore:.*degrees of freedom")
def test_too_few_or_infinite_elements_have_no_variance():
    for x in (sample(2, 0), sample(2, 1), tcore.tensor([[1, INF, 2], [INF, -INF, 0]])):
        check(tcore.var_mean, x, 1)
    check(tcore.var_mean, sample(2, 3), 1, correction=5)
