import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import tcore
from tcore import ops

NONE, MEAN, SUM = range(3)


def normal(*shape):
    return np.random.default_rng(0).standard_normal(shape)


def log_softmax(a, dim):
    shifted = a - a.max(dim, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(dim, keepdims=True))


@pytest.mark.parametrize(
    ("dtype", "rtol"), [("float16", 2e-3), ("float32", 3e-6), ("float64", 1e-12)]
)
@pytest.mark.parametrize("shape", [(1,), (67,), (300, 130), (3, 5, 19), (50_000, 2)])
def test_softmax_matches_numpy_along_any_dimension(shape, dtype, rtol):
    a = (normal(*shape) + 100).astype(dtype)
    x = tcore.tensor(a)
    for dim in range(len(shape)):
        expected = log_softmax(a.astype(np.float64), dim)
        assert_allclose(x.log_softmax(dim).numpy(), expected, rtol, rtol)
        assert_allclose(x.softmax(dim).numpy(), np.exp(expected), rtol, rtol / 1e4)


def test_masked_scores_get_zero_and_nan_spreads_over_its_line():
    a = np.full((3, 67), -math.inf, np.float32)
    a[0, -2:], a[2, :2] = 1e4, (0, math.nan)
    expected = np.full((3, 67), math.nan)
    expected[0] = (a[0] > 0) / 2
    assert_allclose(tcore.tensor(a).softmax(1).numpy(), expected)
    assert_allclose(tcore.tensor(a.T.copy()).softmax(0).numpy(), expected.T)


def test_softmax_casts_first_when_given_a_dtype():
    assert tcore.tensor([3, 3]).softmax(0, dtype=tcore.float64).tolist() == [0.5, 0.5]
    with pytest.raises(NotImplementedError, match=r"softmax.*int64"):
        tcore.tensor([3, 3]).softmax(0)


@pytest.mark.parametrize("smoothing", [0, 0.2])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("shape", [(6, 5), (70, 300), (4, 5, 3), (2, 5, 3, 2)])
def test_cross_entropy_matches_its_definition(shape, weighted, smoothing):
    a, classes = normal(*shape), shape[1]
    target = np.random.default_rng(1).integers(0, classes, shape[:1] + shape[2:])
    target.flat[:2] = 2, 3
    weight = np.linspace(0.5, 2, classes) if weighted else np.ones(classes)
    chances = np.eye(classes)[target]
    smoothed = chances * (1 - smoothing) + smoothing / classes
    losses = -(np.moveaxis(log_softmax(a, 1), 1, -1) * weight * smoothed).sum(-1)
    kept = losses * (target != 2)
    x, w = tcore.tensor(a), tcore.tensor(weight) if weighted else None
    indices, probabilities = tcore.tensor(target), tcore.tensor(np.moveaxis(chances, -1, 1))
    for reduction, by_index, by_probability in [
        (NONE, kept, losses),
        (MEAN, kept.sum() / weight[target[target != 2]].sum(), losses.mean()),
        (SUM, kept.sum(), losses.sum()),
    ]:
        loss = ops.cross_entropy_loss(x, indices, w, reduction, 2, smoothing)
        assert_allclose(loss.numpy(), by_index)
        loss = ops.cross_entropy_loss(x, probabilities, w, reduction, -100, smoothing)
        assert_allclose(loss.numpy(), by_probability)
        if not smoothing:
            loss = ops.nll_loss_nd(x.log_softmax(1), indices, w, reduction, 2)
            assert_allclose(loss.numpy(), by_index)


def test_cross_entropy_is_accurate_for_large_scores_and_takes_a_single_sample():
    loss = ops.cross_entropy_loss(tcore.full((2,), 1e6), tcore.tensor(1), None, NONE)
    assert loss.shape == ()
    assert loss.item() == pytest.approx(math.log(2), rel=1e-6)


def test_ignored_samples_count_for_nothing_even_if_nan():
    x, target = tcore.full((2, 3), math.nan), tcore.tensor([-100, -100])
    assert ops.cross_entropy_loss(x, target, None, SUM).item() == 0
    assert math.isnan(ops.cross_entropy_loss(tcore.ones(2, 3), target).item())


def test_mse_loss_broadcasts_and_reduces():
    x, y = tcore.tensor([[1.0, 2.0], [3.0, 6.0]]), tcore.tensor([1.0, 4.0])
    assert [ops.mse_loss(x, y, r).tolist() for r in range(3)] == [[[0, 4], [4, 4]], 3, 12]


@pytest.mark.parametrize("loss", ["cross_entropy_loss", "nll_loss_nd"])
@pytest.mark.parametrize(
    ("target", "options", "error", "text"),
    [
        ([0, 3], {}, IndexError, "target 3 is out of range for 3 classes"),
        ([0, -1], {}, IndexError, "target -1"),
        ([0, 2**32], {}, IndexError, "target 4294967296"),
        ([0], {}, ValueError, r"\(2, 3\)"),
        ([0.0, 1.0], {}, RuntimeError, "float32"),
        ([0, 1], {"reduction": 3}, ValueError, "reduction is 3"),
        ([0, 1], {"weight": tcore.ones(2)}, RuntimeError, "3 classes"),
    ],
)
def test_bad_targets_raise(loss, target, options, error, text):
    with pytest.raises(error, match=text):
        getattr(ops, loss)(tcore.ones(2, 3), tcore.tensor(target), **options)
