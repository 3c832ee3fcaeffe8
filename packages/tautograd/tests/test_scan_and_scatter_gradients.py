import numpy as np
import pytest

import tautograd
import tcore

INDEX = tcore.tensor([[0, 0, 0, 2], [1, 1, 3, 3], [2, 2, 2, 2]])
# Rows with one zero, with two that meet under INDEX, and with none.
ZEROS = np.array([[1, 0, 1, 1], [0, 0, 1, 1], [1, 1, 1, 1]])


def scattered(reduce, include_self):
    return lambda x: (
        x.flip(0).mul(1.5).scatter_reduce(1, INDEX, x, reduce, include_self=include_self)
    )


PRODUCTS = {
    "cumprod": lambda x: x.cumprod(1),
    "cumprod_down": lambda x: x.cumprod(0),
    "scatter_prod": scattered("prod", True),
    "scatter_prod_alone": scattered("prod", False),
    "index_prod_in_place": lambda x: x.clone().index_reduce_(1, INDEX[0], x, "prod"),
}
OTHERS = {
    "logcumsumexp": lambda x: x.logcumsumexp(1),
    "cummax": lambda x: x.cummax(1).values,
    "median": lambda x: x.median(),
    "kthvalue": lambda x: x.kthvalue(2, 0).values,
    "quantile": lambda x: x.quantile(x[0].sigmoid(), 1),
    "nanmean": lambda x: x.masked_fill(INDEX == 1, tcore.nan).nanmean(1),
    "scatter_mean": scattered("mean", False),
    "scatter_amax": scattered("amax", True),
    "scatter_amin_alone": scattered("amin", False),
    "masked_scatter": lambda x: x.masked_scatter(INDEX == 2, x.t()),
    "put": lambda x: x.t().put(INDEX[0], x[1], accumulate=True),
    "bincount": lambda x: INDEX[0].bincount(x[0]),
}


def assert_two_derivatives(function, a):
    def gradient(x):
        return tautograd.grad(function(x).sin().sum(), x, create_graph=True)[0]

    x = tcore.tensor(a, requires_grad=True)
    assert tautograd.gradcheck(function, (x,))
    assert tautograd.gradcheck(gradient, (x,))


@pytest.mark.parametrize("name", PRODUCTS | OTHERS)
def test_derivatives_match_finite_differences(name):
    a = np.random.default_rng(0).standard_normal((3, 4))
    assert_two_derivatives((PRODUCTS | OTHERS)[name], a)


@pytest.mark.parametrize("name", PRODUCTS)
def test_zeros_do_not_spoil_the_derivatives_of_products(name):
    assert_two_derivatives(PRODUCTS[name], np.random.default_rng(0).standard_normal((3, 4)) * ZEROS)


def test_an_excluded_element_takes_no_share_of_a_tie():
    x, src = tcore.ones(1, requires_grad=True), tcore.ones(2, requires_grad=True)
    x.scatter_reduce(0, tcore.tensor([0, 0]), src, "amax", include_self=False).backward()
    assert (x.grad.tolist(), src.grad.tolist()) == ([0.0], [0.5, 0.5])


def test_logcumsumexp_has_accurate_gradients_far_from_zero():
    x = tcore.tensor([-tcore.inf, 1e5, 1e5, 1e5], requires_grad=True)
    x.logcumsumexp(0)[-1].backward()
    assert x.grad.tolist() == pytest.approx([0, 1 / 3, 1 / 3, 1 / 3])
