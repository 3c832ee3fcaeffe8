import numpy as np
import pytest
from numpy.testing import assert_allclose

import tautograd
import tcore
from tcore import ops

attention = ops.scaled_dot_product_attention
SEEN = tcore.tensor(np.tri(3, 4, -1, dtype=bool))  # the first query sees no key
TOKENS = tcore.tensor([[0, 2, 2], [1, 2, 0]])
MEAN, VARIANCE = tcore.tensor([[0.5, -1.0], [2.0, 0.5]], dtype=tcore.float64)
IMAGE, CHANNELS, HEADS = (
    [(1, 2, 4, 5)],
    [(3, 2, 2), (2,), (2,)],
    [(1, 2, 3, 2), *[(1, 2, 4, 2)] * 2],
)

LAYERS = {
    "layer_norm": (lambda x, w, b: ops.layer_norm(x, [2, 2], w, b), [(3, 2, 2), (2, 2), (2, 2)]),
    "layer_norm, no parameters": (lambda x: ops.layer_norm(x, [5]), [(5,)]),
    "batch_norm": (lambda *a: ops.batch_norm(*a, None, None, True, 0.1, 1e-2, False), CHANNELS),
    "batch_norm, evaluating": (
        lambda *a: ops.batch_norm(*a, MEAN, VARIANCE, False, 0.1, 1e-2, False),
        CHANNELS,
    ),
    "max_pool2d": (lambda x: ops.max_pool2d(x, 3, 2, 1), IMAGE),
    "max_pool1d": (lambda x: ops.max_pool1d(x, 2, ceil_mode=True), [(2, 5)]),
    "avg_pool2d": (lambda x: ops.avg_pool2d(x, 3, 2, 1, True, False), IMAGE),
    "adaptive_avg_pool2d": (lambda x: ops.adaptive_avg_pool2d(x, [3, 2]), IMAGE),
    "embedding": (lambda w: ops.embedding(w, TOKENS), [(4, 2)]),
    "attention, causal": (lambda *a: attention(*a, is_causal=True), HEADS),
    "attention, masked": (lambda *a: attention(*a, SEEN, scale=0.3), HEADS),
    "attention, learned mask": (attention, [*HEADS, (3, 4)]),
    "attention, grouped": (
        lambda *a: attention(*a, enable_gqa=True),
        [(1, 4, 2, 2), *[(1, 2, 3, 2)] * 2],
    ),
}


def leaves(shapes):
    rng = np.random.default_rng(0)
    return [tcore.tensor(rng.standard_normal(shape), requires_grad=True) for shape in shapes]


@pytest.mark.parametrize("name", LAYERS)
def test_first_and_second_derivatives_match_finite_differences(name):
    layer, shapes = LAYERS[name]
    assert tautograd.gradcheck(layer, leaves(shapes))
    assert tautograd.gradgradcheck(layer, leaves(shapes))


@pytest.mark.parametrize(
    ("layer", "shapes"),
    [*LAYERS.values(), (lambda w: ops.embedding(w, TOKENS, 1, True), [(4, 2)])],
)
def test_the_differentiable_backward_agrees_with_the_fused_one(layer, shapes):
    inputs = leaves(shapes)
    fused, composed = (
        tautograd.grad(layer(*inputs).sin().sum(), inputs, create_graph=recorded)
        for recorded in (False, True)
    )
    for a, b in zip(fused, composed, strict=True):
        assert_allclose(a.numpy(), b.detach().numpy(), atol=1e-12, equal_nan=False)


def test_a_batch_norm_can_run_twice_before_its_backward_pass():
    (x,), running = leaves([(4, 2)]), (MEAN.clone(), VARIANCE.clone())
    first, second = (ops.batch_norm(x, None, None, *running, True, 0.1, 1e-5, False) for _ in "12")
    (first + second).sum().backward()
    assert_allclose(x.grad.numpy(), 0, atol=1e-12)


def test_saved_statistics_carry_no_gradient():
    results = ops.native_layer_norm(*leaves([(2, 3)]), [3], None, None, 1e-5)
    assert [result.requires_grad for result in results] == [True, False, False]
