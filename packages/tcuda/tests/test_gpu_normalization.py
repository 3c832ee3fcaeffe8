"""Layer, RMS, batch and group normalisation."""

import pytest
from parity import FLOATS, check, for_dtypes, sample, with_gaps

import tcore
import tnn.functional as F

ROWS = [(37, 5), (2, 3, 64), (3, 1000), (2, 4099), (600, 8), (0, 8)]
BATCHES = [(6, 3), (300, 8), (2, 4, 5), (3, 6, 4, 4), (2, 4, 40, 40), (2, 2, 3, 3, 3), (0, 4, 2)]


def layouts(shape, dtype):
    x = sample(*shape, dtype=dtype)
    last = {4: tcore.channels_last, 5: tcore.channels_last_3d}.get(len(shape))
    return [x, x.contiguous(memory_format=last) if last else with_gaps(x)]


def parameters(size, dtype):
    return [sample(size, dtype=dtype, seed=seed) for seed in (1, 2)]


def batch_norm(x, mean, variance, weight, bias, training):
    return F.batch_norm(x, mean.detach(), variance.detach(), weight, bias, training, 0.3)


@for_dtypes(*FLOATS)
@pytest.mark.parametrize("shape", ROWS)
def test_layer_and_rms_norm(shape, dtype):
    x, (weight, bias) = sample(*shape, dtype=dtype), parameters(shape[-1], dtype)
    check(F.layer_norm, x, shape[-1:], weight, bias, grad=True)
    check(F.rms_norm, x, shape[-1:], weight, grad=True)


@pytest.mark.parametrize("function", [F.layer_norm, F.rms_norm])
def test_rows_with_any_strides_and_no_weights(function):
    for x in layouts((2, 3, 4, 4), tcore.float32):
        check(function, x, (4, 4), grad=True)
    check(function, sample(33)[1:].view(4, 8), (8,), with_gaps(sample(8)), grad=True)


@for_dtypes(*FLOATS)
@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("shape", BATCHES)
def test_batch_norm_and_its_running_statistics(shape, training, dtype):
    mean, variance = with_gaps(sample(shape[1], dtype=dtype)), tcore.ones(shape[1], dtype=dtype) * 2
    for x in layouts(shape, dtype):
        check(batch_norm, x, mean, variance, *parameters(shape[1], dtype), training, grad=True)


@for_dtypes(*FLOATS)
@pytest.mark.parametrize(
    ("shape", "groups"),
    [((3, 8), 2), ((2, 6, 5), 3), ((3, 12, 4, 4), 2), ((2, 4, 48, 48), 1), ((0, 4, 2), 2)],
)
def test_group_norm(shape, groups, dtype):
    for x in layouts(shape, dtype):
        check(F.group_norm, x, groups, *parameters(shape[1], dtype), grad=True)


def test_halves_with_float_parameters():
    x, floats = sample(4, 8, 8, dtype=tcore.bfloat16), parameters(8, tcore.float32)
    check(F.layer_norm, x, (8,), *floats, grad=True)
    check(F.group_norm, x, 2, *floats, grad=True)
    check(F.batch_norm, x, None, None, *floats, True, grad=True)


NORMS = [
    lambda x, w: F.layer_norm(x, x.shape[-1:], w),
    lambda x, w: F.group_norm(x, 2, w),
    lambda x, w: F.batch_norm(x, None, None, w, None, True),
]


@pytest.mark.parametrize("norm", NORMS)
def test_only_the_weight_needs_a_gradient(norm):
    for x in layouts((2, 4, 3, 4), tcore.float32):
        check(lambda x, w: norm(x.detach(), w), x, sample(4), grad=True)


@pytest.mark.parametrize("norm", NORMS)
def test_a_large_mean_does_not_spoil_the_variance(norm):
    x = sample(2, 4, 500) + 1000
    error = norm(x.cuda(), None).cpu() - norm(x.double(), None)
    assert error.abs().max() < 1e-3
