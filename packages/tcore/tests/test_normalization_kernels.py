import numpy as np
import pytest
from numpy.testing import assert_allclose

import tcore
from tcore import ops

EPS = 1e-5
ALL = [True, True, True]
TOLERANCES = [(tcore.float32, 2e-5), (tcore.float64, 1e-11), (tcore.bfloat16, 2e-2)]


def normal(*shape, dtype=tcore.float32, seed=0):
    return tcore.tensor(np.random.default_rng(seed).standard_normal(shape)).to(dtype)


def exact(x):
    return x.double().numpy()


def assert_close(got, expected, tolerance):
    assert_allclose(exact(got), expected, atol=tolerance * max(1, np.abs(expected).max()), rtol=0)


def standardized(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + EPS)


def assert_gradients(formula, operands, seed, gradients, tolerance):
    """Checks each gradient along one direction, by a central difference of the NumPy formula."""
    for i, gradient in enumerate(gradients):
        direction = np.random.default_rng(i).standard_normal(operands[i].shape)
        ahead, behind = (
            formula(*(x + step * direction if j == i else x for j, x in enumerate(operands)))
            for step in (1e-5, -1e-5)
        )
        expected = ((ahead - behind) * exact(seed)).sum() / 2e-5
        terms = exact(gradient) * direction
        assert abs(terms.sum() - expected) <= 2 * max(tolerance, 1e-7) * np.linalg.norm(terms)


@pytest.mark.parametrize(("dtype", "tolerance"), TOLERANCES)
@pytest.mark.parametrize(
    ("shape", "rank"), [((5,), 1), ((3, 4, 7), 2), ((300, 67), 1), ((2, 9000), 1)]
)
def test_layer_norm_and_its_gradients(shape, rank, dtype, tolerance):
    tail = shape[-rank:]
    sizes = (shape, tail, tail, shape)
    x, weight, bias, seed = (normal(*s, dtype=dtype, seed=i + 9) for i, s in enumerate(sizes))
    operands = [exact(t) for t in (x, weight, bias)]

    def formula(x, weight, bias):
        return standardized(x, tuple(range(-rank, 0))) * weight + bias

    output, mean, rstd = ops.native_layer_norm(x, tail, weight, bias, EPS)
    assert_close(output, formula(*operands), tolerance)
    gradients = ops.native_layer_norm_backward(seed, x, tail, mean, rstd, weight, bias, ALL, EPS)
    assert_gradients(formula, operands, seed, gradients, tolerance)


BATCHES = {
    "rows": lambda dtype: normal(600, 11, dtype=dtype),
    "short planes": lambda dtype: normal(4, 3, 5, dtype=dtype),
    "long planes": lambda dtype: normal(3, 5, 41, 41, dtype=dtype),
    "channels last": lambda dtype: normal(2, 9, 7, 19, dtype=dtype).permute(0, 3, 1, 2),
    "strided": lambda dtype: normal(4, 3, 6, 10, dtype=dtype)[..., ::2],
}


@pytest.mark.parametrize(("dtype", "tolerance"), TOLERANCES)
@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("layout", BATCHES)
def test_batch_norm_and_its_gradients(layout, training, dtype, tolerance):
    x = BATCHES[layout](dtype)
    weight, bias, mean, root = (normal(x.shape[1], dtype=dtype, seed=i + 9) for i in range(4))
    variance, seed = root * root + 1, normal(*x.shape, dtype=dtype, seed=20)
    axes = (0, *range(2, x.ndim))
    operands = [exact(t) for t in (x, weight, bias)]
    old_mean, old_variance = exact(mean).copy(), exact(variance).copy()

    def formula(x, weight, bias):
        w, b, m, v = (np.expand_dims(a, axes) for a in (weight, bias, old_mean, old_variance))
        return (standardized(x, axes) if training else (x - m) / np.sqrt(v + EPS)) * w + b

    output, *saved = ops.native_batch_norm(x, weight, bias, mean, variance, training, 0.25, EPS)
    assert_close(output, formula(*operands), tolerance)
    assert output.is_contiguous() == (layout != "channels last")
    moved = 0.25 * training
    assert_close(mean, old_mean + moved * (exact(x).mean(axes) - old_mean), tolerance)
    unbiased = exact(x).var(axes, ddof=1)
    assert_close(variance, old_variance + moved * (unbiased - old_variance), tolerance)
    gradients = ops.native_batch_norm_backward(
        seed, x, weight, mean, variance, *saved, training, EPS, ALL
    )
    assert_gradients(formula, operands, seed, gradients, tolerance)


def train(x, mean=None, variance=None, weight=None):
    return ops.batch_norm(x, weight, None, mean, variance, True, 0.1, EPS, False)


def test_statistics_are_accurate_far_from_zero():
    x = normal(6, 1000) + 3000
    expected = standardized(exact(x), 1)
    assert_close(ops.layer_norm(x, [1000]), expected, 2e-4)
    assert_close(train(x.unsqueeze(0))[0], expected, 2e-4)
    assert_close(train(x.t()).t(), expected, 2e-4)


def test_an_empty_batch_keeps_running_statistics_and_gives_zero_gradients():
    x, mean, variance = tcore.ones(0, 2, 3), tcore.zeros(2), tcore.ones(2)
    output, *saved = ops.native_batch_norm(x, None, None, mean, variance, True, 0.1, EPS)
    assert (output.shape, mean.tolist(), variance.tolist()) == (x.shape, [0, 0], [1, 1])
    gradients = ops.native_batch_norm_backward(x, x, None, None, None, *saved, True, EPS, ALL)
    assert [g.tolist() for g in gradients] == [[], [0, 0], [0, 0]]


X = tcore.ones(2, 3)


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda: ops.layer_norm(X, [2]), RuntimeError, r"\(2, 3\) must end with"),
        (lambda: ops.layer_norm(X, []), RuntimeError, "normalized_shape is empty"),
        (lambda: ops.layer_norm(X, [3], X), RuntimeError, "weight must have"),
        (lambda: ops.layer_norm(X, [3], X[0].double()), RuntimeError, "float64"),
        (lambda: ops.layer_norm(X.long(), [3]), NotImplementedError, "int64"),
        (lambda: train(X[0]), IndexError, "batch, channels"),
        (lambda: train(X, weight=X), RuntimeError, "3 elements"),
        (lambda: train(X, mean=X[0]), ValueError, "both or neither"),
        (
            lambda: ops.batch_norm(X, *[None] * 4, False, 0.1, EPS, False),
            RuntimeError,
            "evaluation",
        ),
        (
            lambda: ops.native_layer_norm_backward(X, X, [3], X, X, None, None, ALL),
            RuntimeError,
            "mean must have 2 elements",
        ),
    ],
)
def test_bad_input_raises(call, error, text):
    with pytest.raises(error, match=text):
        call()


@pytest.mark.parametrize(("dtype", "tolerance"), TOLERANCES)
@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize(
    ("shape", "groups"),
    [((3, 12, 1, 1), 2), ((2, 6, 5, 7), 3), ((11, 35, 40, 20), 35), ((1, 4, 3, 3), 1)],
)
def test_group_norm_and_its_gradients(shape, groups, channels_last, dtype, tolerance):
    batch, channels, height, width = shape
    sizes = (shape, [channels], [channels], shape)
    x, weight, bias, seed = (normal(*s, dtype=dtype, seed=i + 9) for i, s in enumerate(sizes))
    x = x.contiguous(memory_format=tcore.channels_last) if channels_last else x
    operands = [exact(t) for t in (x, weight, bias)]

    def formula(x, weight, bias):
        standard = standardized(x.reshape(batch, groups, -1), 2).reshape(shape)
        return standard * weight[:, None, None] + bias[:, None, None]

    counts = batch, channels, height * width, groups
    output, *saved = ops.native_group_norm(x, weight, bias, *counts, EPS)
    assert_close(output, formula(*operands), tolerance)
    assert output.is_contiguous() == x.is_contiguous()
    gradients = ops.native_group_norm_backward(seed, x, *saved, weight, *counts, ALL, EPS)
    assert_gradients(formula, operands, seed, gradients, tolerance)


@pytest.mark.parametrize("layout", [tcore.contiguous_format, tcore.channels_last])
def test_group_norm_is_accurate_far_from_zero(layout):
    x = (normal(2, 6, 20, 20) + 3000).contiguous(memory_format=layout)
    expected = standardized(exact(x).reshape(2, 3, -1), 2).reshape(x.shape)
    assert_close(tcore.group_norm(x, 3), expected, 1e-4)


@pytest.mark.parametrize(("dtype", "tolerance"), TOLERANCES)
@pytest.mark.parametrize(("shape", "rank"), [((5,), 1), ((3, 4, 7), 2), ((300, 67), 1)])
def test_rms_norm_and_its_gradients(shape, rank, dtype, tolerance):
    tail = shape[-rank:]
    sizes = (shape, tail, shape)
    x, weight, seed = (normal(*s, dtype=dtype, seed=i + 9) for i, s in enumerate(sizes))
    operands = [exact(x), exact(weight)]

    def formula(x, weight):
        return x / np.sqrt((x * x).mean(tuple(range(-rank, 0)), keepdims=True) + EPS) * weight

    output, rstd = ops._fused_rms_norm(x, tail, weight, EPS)
    assert_close(output, formula(*operands), tolerance)
    gradients = ops._fused_rms_norm_backward(seed, x, tail, rstd, weight, ALL[:2], EPS)
    assert_gradients(formula, operands, seed, gradients, tolerance)


def test_instance_norm_averages_the_statistics_of_the_samples():
    x, mean, variance = normal(3, 2, 9), tcore.zeros(2), tcore.ones(2)
    output = tcore.instance_norm(x, None, None, mean, variance, True, 0.25, EPS, False)
    assert_close(output, standardized(exact(x), 2), 1e-5)
    assert_close(mean, 0.25 * exact(x).mean((0, 2)), 1e-6)
    assert_close(variance, 0.75 + 0.25 * exact(x).var(2, ddof=1).mean(0), 1e-6)
