"""Transforms, distances and scatters with derivatives of their own, against finite differences."""

import math

import pytest

import tautograd
import tcore

DIRECT, PRODUCT = "donot_use_mm_for_euclid_dist", "use_mm_for_euclid_dist"
CASES = {
    "fft2": lambda x: tcore.fft.fft2(x, norm="ortho"),
    "rfft of an odd length": lambda x: tcore.fft.rfft(x),
    "rfft2 of an even length": lambda x: tcore.fft.rfft2(x, (2, 6)),
    "irfft of an odd length": lambda x: tcore.fft.irfft(x * (1 + 2j), 7),
    "hfft2 of an even length": lambda x: tcore.fft.hfft2(x * (1 + 2j)),
    "euclidean by product": lambda x: tcore.cdist(x[:2], x[None, 2:], 2, PRODUCT),
    **{
        f"distance in norm {p}": lambda x, p=p: tcore.cdist(x[:2], x[None, 2:], p, DIRECT)
        for p in (0.7, 1, 2, 3, math.inf)
    },
    "pdist": tcore.pdist,
    "combinations": lambda x: tcore.combinations(x[0], 3),
    "diagonal_scatter": lambda x: x.diagonal_scatter(x[:, 0], 1),
    "as_strided_scatter": lambda x: x[1:].as_strided_scatter(x[0], [5], [2], 6),
    "a write to an unsafe chunk": lambda x: (x * 2).unsafe_chunk(2)[1].tanh_(),
}


@pytest.mark.parametrize("name", CASES)
def test_first_and_second_derivatives(name):
    tcore.manual_seed(0)
    x = tcore.randn(4, 5, dtype=tcore.float64, requires_grad=True)

    def function(x):
        result = CASES[name](x)
        return tcore.view_as_real(result) if result.is_complex() else result

    def gradient(x):
        return tautograd.grad(function(x).sin().sum(), x, create_graph=True)[0]

    assert tautograd.gradcheck(function, (x,))
    assert tautograd.gradcheck(gradient, (x,))


@pytest.mark.parametrize(("p", "mode"), [(0.5, DIRECT), (2, DIRECT), (3, DIRECT), (2, PRODUCT)])
def test_coinciding_points_have_a_gradient_of_zero(p, mode):
    x = tcore.ones(2, 5, requires_grad=True)
    tcore.cdist(x, x.detach(), p, mode).sum().backward()
    assert not x.grad.any()
