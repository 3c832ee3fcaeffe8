from functools import partial

import numpy as np
import pytest

import tautograd
import tcore

CASES = {
    "mm": (tcore.mm, (2, 3), (3, 2)),
    "mm by a transpose": (lambda a, b: a @ b.t(), (2, 3), (2, 3)),
    "addmm": (partial(tcore.addmm, beta=2, alpha=-0.5), (2,), (2, 3), (3, 2)),
    "bmm": (tcore.bmm, (2, 1, 2), (2, 2, 2)),
    "baddbmm": (partial(tcore.baddbmm, beta=0.5, alpha=3), (1, 2), (2, 1, 2), (2, 2, 2)),
    "mv": (tcore.mv, (2, 3), (3,)),
    "addmv": (partial(tcore.addmv, beta=2, alpha=3), (), (2, 3), (3,)),
    "dot": (tcore.dot, (3,), (3,)),
    "broadcast matmul": (tcore.matmul, (2, 1, 1, 2), (2, 2, 2)),
    "stack by vector": (tcore.matmul, (2, 2, 2), (2,)),
    "vector by matrix": (tcore.matmul, (2,), (2, 3)),
    "linear": (tcore.ops.linear, (2, 2, 2), (3, 2), (3,)),
    "conv1d": (partial(tcore.conv1d, stride=2, padding=1, groups=2), (1, 2, 4), (2, 1, 3), (2,)),
    "conv2d": (partial(tcore.conv2d, padding="same"), (1, 2, 3), (2, 1, 2, 2)),
    "conv_transpose1d": (
        partial(tcore.conv_transpose1d, dilation=2, output_padding=1),
        *[(1, 2, 3), (2, 1, 2), (1,)],
    ),
}


def leaf(shape, dtype=tcore.float32):
    rng = np.random.default_rng(shape)
    array = rng.standard_normal(shape)
    if dtype.is_complex:
        array = array + 1j * rng.standard_normal(shape)
    return tcore.from_numpy(np.asarray(array)).to(dtype).requires_grad_()


@pytest.mark.parametrize("dtype", [tcore.float64, tcore.complex128])
@pytest.mark.parametrize("name", CASES)
def test_first_and_second_derivatives_match_finite_differences(name, dtype):
    function, *shapes = CASES[name]
    inputs = tuple(leaf(shape, dtype) for shape in shapes)
    assert tautograd.gradcheck(function, inputs)
    assert tautograd.gradgradcheck(function, inputs)


def test_complex_factors_are_conjugated():
    inputs = tuple(leaf(shape, tcore.complex128) for shape in [(2,), (2, 3), (3, 2)])
    assert tautograd.gradcheck(partial(tcore.addmm, beta=1 + 2j, alpha=-1j), inputs)


@pytest.mark.parametrize("layer", [tcore.ops.linear, lambda x, w: x @ w.t()])
def test_a_weight_gradient_is_contiguous(layer):
    weight = leaf((4, 3))
    (gradient,) = tautograd.grad(layer(leaf((5, 3)), weight).sum(), weight)
    assert gradient.is_contiguous()
