import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import tautograd
import tcore
from tcore import ops

TARGET = tcore.tensor([1, -100, 3])
WEIGHT = tcore.tensor([0.5, 1.0, 2.0, 3.0], dtype=tcore.float64)

FUNCTIONS = {
    "sum": lambda x: x.sum(),
    "sum_along": lambda x: x.sum(0),
    "mean": lambda x: x.mean(),
    "mean_along": lambda x: x.mean(-1, keepdim=True),
    "prod": lambda x: x.prod(),
    "prod_along": lambda x: x.prod(0),
    "amax": lambda x: x.amax(1),
    "min": lambda x: x.min(),
    "max_along": lambda x: x.max(0).values,
    "var": lambda x: x.var(1),
    "std_mean": lambda x: tcore.mul(*tcore.std_mean(x, 0, correction=0)),
    "logsumexp": lambda x: x.logsumexp(1),
    "norm": lambda x: x.norm(dim=1),
    "cubic_norm": lambda x: x.norm(3),
    "cumsum": lambda x: x.cumsum(1),
    "sort": lambda x: x.sort(0).values,
    "topk": lambda x: x.topk(2).values,
    "softmax": lambda x: x.softmax(0),
    "log_softmax": lambda x: x.log_softmax(1),
    "nll_loss": lambda x: ops.nll_loss(x, TARGET, WEIGHT, 0),
    "cross_entropy": lambda x: ops.cross_entropy_loss(x, TARGET, WEIGHT),
    "cross_entropy_each": lambda x: ops.cross_entropy_loss(x, TARGET, None, 0),
    "cross_entropy_smoothed": lambda x: ops.cross_entropy_loss(x, TARGET, WEIGHT, 1, -100, 0.1),
    "mse_loss": lambda x: ops.mse_loss(x, WEIGHT),
}


def gradient(function, x, create_graph=False):
    return tautograd.grad(function(x), x, create_graph=create_graph)[0]


def assert_matches_differences(function, a):
    def value(point):
        return function(tcore.tensor(point, requires_grad=True)).item()

    steps = 1e-6 * np.eye(a.size).reshape(-1, *a.shape)
    expected = np.reshape([(value(a + s) - value(a - s)) / 2e-6 for s in steps], a.shape)
    actual = gradient(function, tcore.tensor(a, requires_grad=True))
    assert_allclose(actual.numpy(), expected, 1e-5, 1e-7)


def assert_two_orders_match_differences(function, a):
    def first(x):
        y = function(x)
        return (y + tcore.arange(y.numel()).view(y.shape)).sin().sum()

    assert_matches_differences(first, a)
    assert_matches_differences(lambda x: gradient(first, x, True).sin().sum(), a)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_first_and_second_derivatives_match_finite_differences(name):
    a = np.random.default_rng(0).standard_normal((3, 4))
    assert_two_orders_match_differences(FUNCTIONS[name], a)


@pytest.mark.parametrize(("dtype", "atol"), [(tcore.float32, 1e-5), (tcore.float16, 2e-2)])
@pytest.mark.parametrize("dim", [0, 1, 2])
def test_softmax_gradients_of_wide_tensors_match_their_formulas(dim, dtype, atol):
    x, grad = tcore.tensor(np.random.default_rng(0).standard_normal((2, 3, 5, 67))).to(dtype)
    g, powers = grad.double().numpy(), np.exp(x.double().numpy())
    y = powers / powers.sum(dim, keepdims=True)
    x = x.clone().requires_grad_()
    for function, expected in [
        (tcore.softmax, y * (g - (g * y).sum(dim, keepdims=True))),
        (tcore.log_softmax, g - y * g.sum(dim, keepdims=True)),
    ]:
        assert_allclose(tautograd.grad(function(x, dim), x, grad)[0].numpy(), expected, 0, atol)


def test_products_with_zeros_have_exact_derivatives():
    a = np.array([[2.0, 0, 3], [0, 0, 5], [0, 0, 0]])
    assert_two_orders_match_differences(lambda x: x.prod(1), a)


@pytest.mark.parametrize(
    ("function", "point", "expected"),
    [
        (lambda x: x.amax(0), [2, 1, 2], [0.5, 0, 0.5]),
        (lambda x: x.max(), [2, math.nan, 2], [0, 1, 0]),
        (lambda x: x.max(0).values, [2, 1, 2], [1, 0, 0]),
        (lambda x: x.norm(), [0, 0], [0, 0]),
        (lambda x: x.norm(3), [0, 0], [0, 0]),
        (lambda x: x.norm(0.5), [0, 4], [0, 1]),
        (lambda x: x.std(), [3, 3], [0, 0]),
    ],
)
def test_gradients_at_ties_and_kinks(function, point, expected):
    x = tcore.tensor(point, dtype=tcore.float32, requires_grad=True)
    assert gradient(function, x).tolist() == expected
