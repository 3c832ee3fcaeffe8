"""The derivatives of every pointwise entry, against finite differences."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import tautograd
import tcore
from codegen.pointwise_samples import pointwise_entries, sample_calls, supports

STEP = 1e-6
CASES = [
    pytest.param(entry, dtype, id=f"{entry.op.full_name}-{dtype}")
    for entry in pointwise_entries()
    for dtype in ("float64", "complex128")
    if (entry.partials or entry.vjp) and supports(entry, dtype)
]


def finite_gradient(function, point):
    """Of a real function. For a complex point: d/d(real) + i d/d(imaginary)."""
    gradient = np.zeros_like(point)
    for index in np.ndindex(point.shape):
        for direction in (1, 1j)[: 1 + np.iscomplexobj(point)]:
            shift = np.zeros_like(point)
            shift[index] = STEP * direction
            change = function(point + shift) - function(point - shift)
            gradient[index] += direction * change / (2 * STEP)
    return gradient


def weighted(tensor):
    """A real number that depends on every part of every element."""
    weights = tcore.linspace(0.5, 2, tensor.numel(), dtype=tcore.float64).view(tensor.shape)
    return (tensor * weights * (1 + 2j if tensor.is_complex() else 1)).real.sum()


class Problem:
    def __init__(self, entry, call):
        self.op = getattr(getattr(tcore.ops, entry.op.name), entry.op.overload)
        self.call = call
        self.names = list(entry.partials or entry.vjp)

    def loss(self, **changed):
        arguments = {
            name: tcore.tensor(np.asarray(value), requires_grad=name in self.names)
            if isinstance(value, np.ndarray | np.generic)
            else value
            for name, value in (self.call | changed).items()
        }
        return weighted(self.op(**arguments)), [arguments[name] for name in self.names]

    def slope(self, **changed):
        loss, leaves = self.loss(**changed)
        return sum(map(weighted, tautograd.grad(loss, leaves, create_graph=True))), leaves

    def check(self, function, **options):
        value, leaves = function()
        found = [None] * len(leaves)
        if value.requires_grad:
            found = tautograd.grad(value, leaves, allow_unused=True, **options)
        for name, gradient in zip(self.names, found, strict=True):
            expected = finite_gradient(
                lambda point, name=name: function(**{name: point})[0].item(), self.call[name]
            )
            actual = 0 if gradient is None else gradient.detach().numpy()
            assert_allclose(actual, expected, rtol=1e-6, atol=1e-6, err_msg=name)


def problems(entry, dtype):
    for call in sample_calls(entry, (6,), dtype):
        if dtype == "complex128" and call.get("rounding_mode"):
            call["rounding_mode"] = None
        yield Problem(entry, call)


@pytest.mark.parametrize(("entry", "dtype"), CASES)
def test_fused_gradient_and_formula_match_finite_differences(entry, dtype):
    for problem in problems(entry, dtype):
        problem.check(problem.loss)
        problem.check(problem.loss, create_graph=True)


@pytest.mark.parametrize(("entry", "dtype"), CASES)
def test_second_derivative_matches_finite_differences(entry, dtype):
    for problem in problems(entry, dtype):
        problem.check(problem.slope)


# Recorded from PyTorch, at the points 0, 1, -3, 3 and NaN.
@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x: x.clamp(0, 1), [1, 1, 0, 0, 0]),
        (lambda x: x.clamp(1, 0), [0, 0, 0, 0, 0]),
        (lambda x: x.clamp_min(0), [1, 1, 0, 1, 0]),
        (lambda x: x.relu(), [0, 1, 0, 1, 1]),
        (lambda x: x.abs(), [0, 1, -1, 1, 0]),
        (lambda x: x.maximum(tcore.zeros(5)), [0.5, 1, 0, 1, 1]),
        (lambda x: x**0, [0, 0, 0, 0, 0]),
        (lambda x: x**2, [0, 2, -6, 6, math.nan]),
        (lambda x: 0**x, [0, 0, -math.inf, 0, math.nan]),
        (lambda x: x.nan_to_num(), [1, 1, 1, 1, 0]),
        (lambda x: tcore.ops.hardtanh(x, 0, 1), [0, 0, 0, 0, 1]),
        (lambda x: tcore.ops.hardswish(x), [0.5, 5 / 6, 0, 1, 1]),
        (lambda x: tcore.ops.hardsigmoid(x), [1 / 6, 1 / 6, 0, 0, 0]),
        (lambda x: tcore.ops.elu(x, 2), [2, 1, 2 * math.exp(-3), 1, 1]),
    ],
)
@pytest.mark.parametrize("create_graph", [False, True])
def test_gradients_at_kinks_and_nan(function, expected, create_graph):
    x = tcore.tensor([0, 1, -3, 3, math.nan], requires_grad=True)
    (gradient,) = tautograd.grad(function(x).sum(), x, create_graph=create_graph)
    assert_allclose(gradient.detach().numpy(), expected, rtol=1e-6)


@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize("dtype", [tcore.float16, tcore.bfloat16])
@pytest.mark.parametrize("limit", [0.1, 0.3, 0.7, 0.8])
def test_a_half_that_equals_its_rounded_limit_gets_the_gradient(limit, dtype, create_graph):
    x = tcore.tensor([limit], dtype=dtype, requires_grad=True)
    total = x.clamp(limit, limit) + x.clamp_min(limit) + x.clamp_max(limit)
    assert tautograd.grad(total, x, create_graph=create_graph)[0].item() == 3


@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize("dtype", [tcore.float16, tcore.bfloat16])
def test_a_half_that_hardshrink_zeroes_gets_no_gradient(dtype, create_graph):
    x = tcore.tensor([0.3], dtype=dtype, requires_grad=True)
    assert tautograd.grad(x.hardshrink(0.3), x, create_graph=create_graph)[0].item() == 0
