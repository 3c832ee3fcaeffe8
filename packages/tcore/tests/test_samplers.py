import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import tcore
from tcore import ops

QUANTILES = np.array([1e-6, 0.01, 0.3, 0.5, 0.7, 0.99, 1 - 1e-6])


def doubles(*values):
    return [tcore.tensor(value, dtype=tcore.float64) for value in values]


@pytest.mark.parametrize(
    ("draw", "arguments", "law"),
    [
        *((tcore._standard_gamma, (a,), stats.gamma(a)) for a in (0.05, 1, 40)),
        *((tcore.poisson, (rate,), stats.poisson(rate)) for rate in (0.5, 9.9, 10, 1e5)),
        *((tcore.binomial, a, stats.binom(*a)) for a in [(9, 0.3), (20, 0.5), (500, 0.9)]),
    ],
)
def test_draws_follow_their_law(draw, arguments, law):
    tcore.manual_seed(0)
    draws = draw(*(x.expand(40_000) for x in doubles(*arguments))).numpy()
    points = law.ppf(QUANTILES)
    assert_allclose((draws[:, None] <= points).mean(0), law.cdf(points), atol=0.01)


@pytest.mark.parametrize("a", [0.05, 0.9, 1, 3, 77.5, 9e4, 2e5])
def test_the_gamma_gradient_keeps_the_quantile(a):
    step = a * 1e-5
    low, x, high = (special.gammaincinv(a + k * step, QUANTILES) for k in (-1, 0, 1))
    got = ops._standard_gamma_grad(*doubles(a, x)).numpy()
    assert_allclose(got, (high - low) / (2 * step), rtol=1e-5)


@pytest.mark.parametrize(
    ("a", "b"), [(0.2, 0.9), (1, 1), (3, 2), (0.5, 900), (900, 2), (4e3, 7e3), (2e7, 3e7)]
)
def test_the_beta_gradient_keeps_the_quantile(a, b):
    step = a * 1e-4
    low, x, high = (special.betaincinv(a + k * step, b, QUANTILES) for k in (-1, 0, 1))
    got = ops._dirichlet_grad(*doubles(x, a, a + b)).numpy() * (1 - x)
    assert_allclose(got, (high - low) / (2 * step), rtol=1e-4)


def test_odd_parameters_end_and_give_no_number():
    odd = tcore.tensor([math.nan, -1, math.inf])
    assert_allclose(tcore._standard_gamma(odd).numpy(), [np.nan, np.nan, np.inf])
    assert_allclose(tcore.binomial(odd, tcore.tensor(0.5)).numpy(), [np.nan, 0, np.inf])
    assert ops._standard_gamma_grad(odd, odd).isnan().all()
    assert ops._dirichlet_grad(odd, odd, odd).isnan().all()
    with pytest.raises(RuntimeError, match="every rate"):
        tcore.poisson(odd)
    with pytest.raises(NotImplementedError):
        tcore._standard_gamma(tcore.tensor([1]))


def test_tiny_concentrations_stay_inside_the_simplex():
    draws = tcore._sample_dirichlet(tcore.full((100, 3), 1e-3))
    assert ((draws > 0) & (draws < 1)).all()
    assert_allclose(draws.sum(-1).numpy(), 1, rtol=1e-6)
