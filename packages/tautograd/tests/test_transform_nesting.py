"""Every order of two and three transforms, against loops and finite differences in NumPy."""

import itertools

import numpy as np
import pytest

import tautograd
import tcore
from tautograd import forward_ad, func

WEIGHTS = np.array([[0.3, -0.8, 0.5], [0.9, 0.2, -0.4], [-0.6, 0.7, 0.1]])
POINT = np.array([0.4, -0.7, 0.9])
DIRECTION = np.array([0.5, 1.0, -0.3])
SCALES = np.array([[1.0, 0.5, -1.0], [0.2, -0.9, 0.7]])


def field(x, library=tcore, constant=tcore.tensor):
    """Maps a vector to a vector through products, views and writes."""
    y = library.tanh(constant(WEIGHTS) @ x)
    z = constant(np.zeros(3))
    z[1:] = y[:2] * library.sin(x[1:])
    z[0] = library.exp(y).sum()
    z[:2] *= y[2]
    return z


def by_autograd(f, x):
    with tcore.enable_grad():
        x = x if x.requires_grad else x.clone().requires_grad_()
        return tautograd.grad(f(x), x, tcore.tensor(DIRECTION), create_graph=True)[0]


# Each turns one vector field into another, so that they compose in any order.
TRANSFORMS = {
    "grad": lambda f: func.grad(lambda x: f(x) @ tcore.tensor(DIRECTION)),
    "vjp": lambda f: lambda x: func.vjp(f, x)[1](tcore.tensor(DIRECTION))[0],
    "jvp": lambda f: lambda x: func.jvp(f, (x,), (tcore.tensor(DIRECTION),))[1],
    "vmap": lambda f: lambda x: func.vmap(f)(x * tcore.tensor(SCALES)).prod(0),
    "jacrev": lambda f: lambda x: func.jacrev(f)(x).diagonal(),
    "jacfwd": lambda f: lambda x: func.jacfwd(f)(x).diagonal(),
}


def jacobian(f, x, step=2e-3):
    """By central differences of the fourth order."""
    columns = [
        8 * (f(x + h) - f(x - h)) - f(x + 2 * h) + f(x - 2 * h) for h in step * np.eye(len(x))
    ]
    return np.stack(columns, 1) / (12 * step)


def expected(names):
    def of(name, f):
        if name == "vmap":
            return lambda x: np.prod([f(x * scale) for scale in SCALES], 0)
        if name == "jvp":
            return lambda x: jacobian(f, x) @ DIRECTION
        if name in ("jacrev", "jacfwd"):
            return lambda x: jacobian(f, x).diagonal()
        return lambda x: DIRECTION @ jacobian(f, x)

    f = lambda x: field(x, np, np.array)  # noqa: E731
    for name in reversed(names):
        f = of(name, f)
    return f(POINT)


def composed(names, f=field):
    for name in reversed(names):
        f = TRANSFORMS[name](f)
    return f


def assert_matches(found, names):
    np.testing.assert_allclose(found.detach().numpy(), expected(names), rtol=1e-5, atol=1e-6)


ORDERS = [
    *itertools.product(TRANSFORMS, repeat=2),
    *itertools.product(["grad", "jvp", "vmap"], repeat=3),
    *itertools.permutations(["jacrev", "jacfwd", "vmap"]),
    *itertools.permutations(["vjp", "jvp", "vmap"]),
]
SHORT_ORDERS = [(name,) for name in TRANSFORMS]
SHORT_ORDERS += itertools.product(["grad", "jvp", "vmap"], repeat=2)


@pytest.mark.parametrize("names", ORDERS, ids="-".join)
def test_transforms_nest_in_any_order(names):
    found = composed(names)(tcore.tensor(POINT))
    assert not found.requires_grad
    assert_matches(found, names)


@pytest.mark.parametrize("names", SHORT_ORDERS, ids="-".join)
def test_ordinary_autograd_outside_differentiates_a_transform(names):
    assert_matches(by_autograd(composed(names), tcore.tensor(POINT)), ("grad", *names))


@pytest.mark.parametrize("names", SHORT_ORDERS, ids="-".join)
def test_ordinary_autograd_works_inside_a_transform(names):
    found = composed(names, lambda x: by_autograd(field, x))(tcore.tensor(POINT))
    assert_matches(found, (*names, "grad"))


@pytest.mark.parametrize("names", SHORT_ORDERS, ids="-".join)
def test_dual_tensors_pass_through_a_transform(names):
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(tcore.tensor(POINT), tcore.tensor(DIRECTION))
        found = forward_ad.unpack_dual(composed(names)(dual)).tangent
    assert_matches(found, ("jvp", *names))


@pytest.mark.parametrize(("outer", "inner"), list(itertools.product(["grad", "jvp"], repeat=2)))
def test_levels_do_not_confuse_their_variables(outer, inner):
    """d/dx of x * (d/dy of x + y) is 1; with one variable for both it would be 2."""
    one = tcore.tensor(1.0)
    slope = {"grad": lambda f: func.grad(f)(one), "jvp": lambda f: func.jvp(f, (one,), (one,))[1]}
    assert slope[outer](lambda x: x * slope[inner](lambda y: x + y)).item() == 1


def test_no_grad_outside_spares_the_transform_and_inside_stops_it():
    x = tcore.tensor(3.0, requires_grad=True)
    with tcore.no_grad():
        slope = func.grad(lambda x: x * x)(x)
    assert (slope.item(), slope.requires_grad) == (6, False)

    def partly_constant(x):
        with tcore.no_grad():
            square = x * x
        return square * x

    assert func.grad(partly_constant)(x).item() == 9
    assert func.grad(func.grad(lambda x: x.detach() ** 2 * x))(x).item() == 0
