"""Derivatives of special functions where a plain formula would fail, and of their composites."""

import math

import pytest
from numpy.testing import assert_allclose

import tautograd
import tcore
from tcore import special


@pytest.mark.parametrize(
    ("function", "points", "expected"),
    [
        (tcore.sinc, [0, 1e-6], [0, -(math.pi**2) / 3 * 1e-6]),
        (special.i1, [0], [0.5]),
        (special.i1e, [0], [0.5]),
        (special.log_ndtr, [-1e6, 50], [1e6, 0]),
        (lambda x: x.logit(0.1), [0, 0.5, 1], [0, 4, 0]),
        (lambda x: x.frexp().mantissa, [8, -0.375], [1 / 16, 2]),
        (lambda x: x.ldexp(tcore.tensor(-2)), [3], [0.25]),
        (lambda x: x.fmax(tcore.tensor(math.nan)), [3], [1]),
        (lambda x: x.clone().polygamma_(0), [1], [math.pi**2 / 6]),
        (lambda x: x.mvlgamma(2), [1], [-2 * 0.5772156649 - 2 * math.log(2)]),
        (lambda x: tcore.fill(x, 3), [1], [0]),
    ],
)
@pytest.mark.parametrize("create_graph", [False, True])
def test_gradients_at_awkward_points(function, points, expected, create_graph):
    x = tcore.tensor(points, dtype=tcore.float32, requires_grad=True)
    (gradient,) = tautograd.grad(function(x).sum(), x, create_graph=create_graph)
    assert_allclose(gradient.detach().numpy(), expected, rtol=1e-6)


@pytest.mark.parametrize("function", [tcore.igamma, tcore.igammac, special.zeta])
def test_a_first_argument_without_a_derivative_raises(function):
    first = tcore.tensor([2.0], requires_grad=True)
    with pytest.raises(RuntimeError, match="derivative"):
        function(first, tcore.ones(1)).sum().backward()
