"""Gamma, Poisson and binomial draws on the GPU, against their distributions."""

import math

import numpy as np
import pytest
from parity import FLOATS, check, for_dtypes, sample, with_gaps

import tcore
from tcore import ops

COUNT = 20_000
KOLMOGOROV_SMIRNOV = 2.3 / math.sqrt(COUNT)  # passed by chance once in 20,000 times


def seeded(seed=0):
    return tcore.Generator("cuda").manual_seed(seed)


def draws_of(op, *parameters, dtype=tcore.float64, generator=None):
    given = [tcore.tensor(float(p), dtype=dtype).cuda().expand(COUNT) for p in parameters]
    return op(*given, generator or seeded()).cpu().double().numpy()


def assert_moments(draws, mean, variance):
    squares = (draws - mean) ** 2
    assert abs(draws.mean() - mean) < 4.5 * math.sqrt(variance / COUNT)
    assert abs(squares.mean() - variance) < 4.5 * squares.std() / math.sqrt(COUNT)
    assert abs(np.corrcoef(draws[1:], draws[:-1])[0, 1]) < 4.5 / math.sqrt(COUNT)


def assert_masses(draws, log_mass):
    assert (draws == draws.round()).all()
    found = np.bincount(draws.astype(int)) / COUNT
    expected = np.exp([log_mass(k) for k in range(len(found))])
    assert np.abs(np.cumsum(found - expected)).max() < KOLMOGOROV_SMIRNOV


@pytest.mark.parametrize("shape", [0.1, 0.9, 1, 4.5, 1000])
def test_gamma_draws_follow_their_distribution(shape):
    draws = draws_of(ops._standard_gamma, shape)
    assert_moments(draws, shape, shape)
    below = tcore.igamma(tcore.tensor(shape, dtype=tcore.float64), tcore.tensor(np.sort(draws)))
    assert np.abs(below.numpy() - (np.arange(COUNT) + 0.5) / COUNT).max() < KOLMOGOROV_SMIRNOV


@pytest.mark.parametrize("rate", [0.05, 3, 9.9, 10, 250, 1e4])
def test_poisson_draws_follow_their_distribution(rate):
    draws = draws_of(ops.poisson, rate)
    assert_moments(draws, rate, rate)
    assert_masses(draws, lambda k: k * math.log(rate) - rate - math.lgamma(k + 1))


@pytest.mark.parametrize(("n", "p"), [(1, 0.3), (30, 0.2), (30, 0.9), (20, 0.5), (5000, 0.7)])
def test_binomial_draws_follow_their_distribution(n, p):
    def log_mass(k):
        ways = math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
        return ways + k * math.log(p) + (n - k) * math.log1p(-p)

    draws = draws_of(ops.binomial, n, p)
    assert_moments(draws, n * p, n * p * (1 - p))
    assert_masses(draws, log_mass)


SAMPLERS = [(ops._standard_gamma, [3]), (ops.poisson, [3]), (ops.binomial, [12, 0.25])]


@for_dtypes(*FLOATS)
@pytest.mark.parametrize(("op", "parameters"), SAMPLERS)
def test_a_seed_repeats_its_draws_and_a_generator_moves_on(op, parameters, dtype):
    generator = seeded()
    first, second = (draws_of(op, *parameters, dtype=dtype, generator=generator) for _ in "12")
    assert (first == draws_of(op, *parameters, dtype=dtype)).all()
    assert abs(np.corrcoef(first, second)[0, 1]) < 4.5 / math.sqrt(COUNT)
    assert first.mean() == pytest.approx(3, abs=0.06)


@for_dtypes(*FLOATS)
def test_parameters_that_leave_no_choice(dtype):
    def values(*items):
        return tcore.tensor(items, dtype=dtype)

    check(ops._standard_gamma, values(0, -1, math.inf, math.nan))
    check(ops.poisson, values(0, math.inf))
    check(ops.binomial, values([0], [-2], [7], [math.inf]), values(0, 1, -1, 2, math.nan))
    check(ops.poisson, values())


@pytest.mark.parametrize("rate", [-1, math.nan])
def test_a_bad_rate_is_reported(rate):
    with pytest.raises(RuntimeError, match="outside what the op accepts"):
        draws_of(ops.poisson, rate)


def test_a_generator_of_the_cpu_is_refused():
    with pytest.raises(RuntimeError, match="generator"):
        draws_of(ops.poisson, 1, generator=tcore.Generator())


@for_dtypes(*FLOATS)
def test_the_slopes_of_draws(dtype):
    shapes = (sample(6, 1) * 2).exp().to(dtype)
    draws = with_gaps((shapes * sample(6, 40).exp()).to(dtype))
    check(ops._standard_gamma_grad, shapes, draws)
    check(ops._dirichlet_grad, sample(6, 40).sigmoid().to(dtype), shapes, shapes + draws)


def test_dirichlet_draws_lie_on_the_simplex_around_their_mean():
    shapes = tcore.tensor([0.5, 2.0, 7.5]).cuda().expand(COUNT, 3)
    draws = ops._sample_dirichlet(shapes, seeded()).cpu().double().numpy()
    np.testing.assert_allclose(draws.sum(1), 1, atol=1e-6)
    for column, mean in zip(draws.T, [0.05, 0.2, 0.75], strict=True):
        assert_moments(column, mean, mean * (1 - mean) / 11)
