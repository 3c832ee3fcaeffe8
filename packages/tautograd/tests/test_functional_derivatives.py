from functools import partial

import numpy as np
import pytest

import tautograd
import tcore
from tautograd.functional import hessian, hvp, jacobian, jvp, vhp, vjp

X, W = np.array([0.5, -1.0, 2.0]), np.array([[1.0, 2.0, 3.0], [-0.5, 0.25, 0.75]])
STRATEGIES = [(False, "reverse-mode"), (True, "reverse-mode"), (True, "forward-mode")]


def point(requires_grad=False):
    return tuple(tcore.tensor(a, requires_grad=requires_grad) for a in (X, W))


def layer(x, w):
    return (w * x).sum(1) ** 2, x**3


def energy(x, w):
    return ((w * x).sum(1) ** 2).sum() + (x**3).sum()


def differences(function, arrays, step=1e-4):
    """Blocks of the Jacobian, by output and then by input, in NumPy."""
    columns = []
    for k, array in enumerate(arrays):
        slopes = []
        for nudge in np.eye(array.size).reshape(-1, *array.shape) * step:
            up, down = (function(*arrays[:k], array + d, *arrays[k + 1 :]) for d in (nudge, -nudge))
            slopes.append([(u - d) / (2 * step) for u, d in zip(up, down, strict=True)])
        stacks = [np.stack(s, -1) for s in zip(*slopes, strict=True)]
        columns.append([s.reshape(s.shape[:-1] + array.shape) for s in stacks])
    return list(zip(*columns, strict=True))


JACOBIAN = differences(layer, (X, W))
HESSIAN = differences(lambda *at: differences(lambda *a: [energy(*a)], at)[0], (X, W))


def assert_nest(actual, expected):
    if isinstance(expected, np.ndarray):
        assert not actual.requires_grad and actual.shape == expected.shape
        return np.testing.assert_allclose(actual.numpy(), expected, atol=1e-5)
    assert isinstance(actual, tuple)
    for a, e in zip(actual, expected, strict=True):
        assert_nest(a, e)


def times(blocks, vectors):
    return [sum(map(lambda b, v: np.tensordot(b, v, v.ndim), row, vectors)) for row in blocks]


@pytest.mark.parametrize(("vectorize", "strategy"), STRATEGIES)
def test_matrices_match_finite_differences(vectorize, strategy):
    options = False, False, vectorize, strategy
    x, w = point(requires_grad=True)
    with tcore.no_grad():
        assert_nest(jacobian(layer, (x, w), *options), JACOBIAN)
    assert_nest(jacobian(lambda x: layer(x, w)[0], x, *options), JACOBIAN[0][0])
    assert_nest(hessian(energy, (x, w), *options), HESSIAN)
    assert_nest(hessian(lambda x: energy(x, w), x, *options), HESSIAN[0][0])


def test_products_match_finite_differences():
    vs, us = (X[::-1].copy(), W * W), (np.array([1.0, -2.0]), X + 1)
    v, u = (tuple(map(tcore.tensor, arrays)) for arrays in (vs, us))
    pulled = [sum(np.tensordot(us[i], JACOBIAN[i][j], 1) for i in range(2)) for j in range(2)]
    assert_nest(vjp(layer, point(), u), (layer(X, W), pulled))
    assert_nest(jvp(layer, point(), v), (layer(X, W), times(JACOBIAN, vs)))
    for product in (hvp, vhp):
        assert_nest(product(energy, point(), v), (np.array(energy(X, W)), times(HESSIAN, vs)))


@pytest.mark.parametrize("derive", [vjp, jvp, hvp, vhp, jacobian, hessian])
def test_create_graph_makes_results_differentiable(derive):
    def function(x, v):
        if derive in (jacobian, hessian):
            return derive(lambda x: (x * v).sin().sum(), x, create_graph=True)
        v = v.sum() if derive is vjp else v
        return derive(lambda x: x.sin().prod(), x, v, create_graph=True)

    assert tautograd.gradcheck(function, (point(True)[0], point(True)[0]))


def test_tensor_passed_twice_counts_as_two_inputs():
    x = tcore.tensor(3.0, requires_grad=True)
    assert [s.item() for s in jacobian(lambda a, b: a * b * b, (x, x), True)] == [9, 18]


@pytest.mark.parametrize("derive", [vjp, jvp, hvp, vhp, jacobian, hessian])
@pytest.mark.parametrize("tracked", [False, True])
def test_independence_gives_zeros_or_with_strict_an_error(derive, tracked):
    other = tcore.tensor(2.0, requires_grad=tracked)
    run = partial(derive, lambda x: other * 2, tcore.tensor(1.0))
    assert (run() if derive in (jacobian, hessian) else run()[1]).item() == 0
    with pytest.raises(RuntimeError, match="strict"):
        run(strict=True)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda x: jacobian(tcore.sin, [x]), TypeError),
        (lambda x: jacobian(lambda x: 1.0, x), TypeError),
        (lambda x: jacobian(tcore.sin, x, strategy="sideways"), AssertionError),
        (lambda x: jacobian(tcore.sin, x, strategy="forward-mode"), NotImplementedError),
        (lambda x: jacobian(tcore.sin, x, strict=True, vectorize=True), RuntimeError),
        (lambda x: jacobian(tcore.neg, x, strict=True, create_graph=True), RuntimeError),
        (lambda x: hessian(tcore.sin, x), RuntimeError),
        (lambda x: hessian(tcore.sum, x, strict=True), RuntimeError),
        (lambda x: vjp(tcore.sin, x), RuntimeError),
        (lambda x: jvp(tcore.sin, x, x[:1]), RuntimeError),
    ],
)
def test_bad_calls_raise(call, error):
    with pytest.raises(error, match=r"^(jacobian|hessian|vjp|jvp): "):
        call(tcore.ones(2))
