"""Layers that convert large halves a piece at a time agree with float64, gradients included."""

import numpy as np
import pytest

import tautograd
import tcore
from tcore import ops


def batch_norm(training):
    def call(x, w, b):
        statistics = b.detach().clone(), w.detach().clone()
        return tcore.batch_norm(x, w, b, *statistics, training, 0.1, 1e-5, False)

    return call


ON_IMAGES = {
    "batch_norm": batch_norm(True),
    "batch_norm_eval": batch_norm(False),
    "group_norm": lambda x, w, b: tcore.group_norm(x, 2, w, b),
    "max_pool": lambda x, *_: tcore.max_pool2d(x, 3, 2, 1),
    "avg_pool": lambda x, *_: ops.avg_pool2d(x, [3, 3], [2, 2], [1, 1]),
    "adaptive_avg_pool": lambda x, *_: ops.adaptive_avg_pool2d(x, [2, 3]),
    "shrink": lambda x, *_: ops.upsample_bilinear2d(x, [31, 17], False),
    "grow": lambda x, *_: ops.upsample_bilinear2d(x, [x.shape[2] + 9, x.shape[3] + 5], False),
    "reflect": lambda x, *_: ops.pad(x, [1, 2, 3, 0], "reflect"),
    "patches": lambda x, *_: ops.im2col(x, [2, 3], [1, 1], [0, 1], [2, 2]),
}
ON_ROWS = {
    "layer_norm": lambda x, w, b: tcore.layer_norm(x, w.shape, w, b),
    "layer_norm_bare": lambda x, w, b: tcore.layer_norm(x, w.shape),
    "rms_norm": lambda x, w, b: tcore.rms_norm(x, w.shape, w, 1e-5),
    "softmax": lambda x, *_: (x * 2).softmax(-1),
    "logsumexp": lambda x, *_: x.logsumexp(-1),
    "cross_entropy": lambda x, *_: ops.cross_entropy_loss(x, tcore.arange(len(x)) % 7, None, 0, 1),
}


def values(seed, *shape):
    """They drift, so that pieces differ in their statistics."""
    noise = np.random.default_rng(seed).random(shape)
    return tcore.from_numpy(noise + np.linspace(0.5, 2, noise.size).reshape(shape)).bfloat16()


def check(call, *halves):
    results = []
    for dtype in (tcore.bfloat16, tcore.float64):
        inputs = [half.detach().to(dtype).requires_grad_() for half in halves]
        output = call(*inputs)
        grad = values(9, *output.shape).to(dtype)
        results.append([output, *tautograd.grad(output, inputs, grad, allow_unused=True)])
    for got, wanted in zip(*results, strict=True):
        if wanted is not None:
            assert (got.dtype, got.shape) == (tcore.bfloat16, wanted.shape)
            assert (got - wanted).abs().max() <= wanted.abs().max() / 128


@pytest.mark.parametrize("layout", [tcore.contiguous_format, tcore.channels_last])
@pytest.mark.parametrize("shape", [(7, 6, 61, 59), (1, 66, 47, 49), (2, 2, 301, 251)])
@pytest.mark.parametrize("name", ON_IMAGES)
def test_images(name, shape, layout):
    x = values(0, *shape).contiguous(memory_format=layout)
    check(ON_IMAGES[name], x, values(1, shape[1]), values(2, shape[1]))


@pytest.mark.parametrize("shape", [(301, 499), (2, 270_001)])
@pytest.mark.parametrize("name", ON_ROWS)
def test_rows(name, shape):
    check(ON_ROWS[name], values(0, *shape), values(1, shape[1]), values(2, shape[1]))


@pytest.mark.parametrize("shape", [(301, 499), (2, 270_001)])
def test_gradients_that_are_defined_by_a_rounded_result(shape):
    """log_softmax's reads its own output, and var's the mean, each as a half."""
    x, grad = values(0, *shape).requires_grad_(), values(9, *shape)
    output, variance, wide = x.log_softmax(-1), x.var(-1), x.detach().double()
    centred = wide - x.mean(-1, keepdim=True)
    for got, wanted in [
        (output, wide.log_softmax(-1)),
        (variance, wide.var(-1)),
        (
            tautograd.grad(output, x, grad)[0],
            grad - output.double().exp() * grad.double().sum(-1, keepdim=True),
        ),
        (tautograd.grad(variance.sum(), x)[0], centred * 2 / (shape[1] - 1)),
    ]:
        assert (got - wanted).abs().max() <= wanted.abs().max() / 128


def test_a_long_softmax_with_masked_stretches_and_nan():
    x = values(0, 300_000, 3)
    x[:100_000], x[:, 1], x[5, 2] = -np.inf, -np.inf, np.nan
    got, wanted = x.softmax(0).double().numpy(), x.double().softmax(0).numpy()
    np.testing.assert_allclose(got, wanted, rtol=1 / 128)
