"""Pooling on the GPU, against the CPU."""

import math

import pytest
from parity import FLOATS, check, for_dtypes, sample, with_gaps

import tcore
from tcore import ops


def channels_last(tensor):
    return tensor.movedim(1, -1).contiguous().movedim(-1, 1)


def misaligned(tensor):
    memory = tensor.new_zeros(tensor.numel() + 1)
    return memory.as_strided(tensor.shape, channels_last(tensor).stride(), 1).copy_(tensor)


def check_layouts(op, shape, *arguments, dtype=tcore.float32):
    x = sample(*shape, dtype=dtype)
    for given in (x, channels_last(x), channels_last(x[:, :3]), misaligned(x), with_gaps(x), x[0]):
        check(op, given, *arguments, grad=dtype.is_floating_point)


# kernel_size, stride, padding, dilation, ceil_mode
MAXIMA = [
    ([2], [], [0], [1], False),
    ([3], [2], [1], [1], False),
    ([3, 2], [1, 3], [1, 0], [2, 1], True),
    ([1, 2], [4, 2**31 - 1], [0], [2**31 - 1, 3], True),
    ([2], [3], [1], [10, 12], False),  # windows of only padding
    ([8, 9], [1, 2], [3, 4], [1], True),  # a warp for each window
]
# kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override
MEANS = [
    ([2], [], [0], False, True, None),
    ([3, 4], [2, 3], [1, 2], True, True, None),
    ([3, 4], [2, 3], [1, 2], True, False, None),
    ([2], [3], [1], False, True, -5),
    ([8, 9], [1, 2], [3, 4], True, False, None),
    ([9, 11], [], [0], False, True, None),  # one window over everything
    ([9, 11], [], [0], False, True, 7),
]


@for_dtypes(*FLOATS)
@pytest.mark.parametrize("settings", MAXIMA)
def test_maxima_of_images(settings, dtype):
    check_layouts(ops.max_pool2d_with_indices, (2, 8, 9, 11), *settings, dtype=dtype)
    check(ops.max_pool2d, sample(2, 3, 9, 11, dtype=dtype), *settings)


@for_dtypes(*FLOATS)
@pytest.mark.parametrize("settings", MEANS)
def test_means_of_images(settings, dtype):
    check_layouts(ops.avg_pool2d, (2, 8, 9, 11), *settings, dtype=dtype)


@pytest.mark.parametrize(
    ("op", "settings"),
    [
        ("max_pool3d_with_indices", ([2, 3, 2], [1, 2, 3], [1, 1, 0], [2, 1, 2], True)),
        ("max_pool3d_with_indices", ([4], [2], [1], [1], False)),
        ("avg_pool3d", ([2, 3, 2], [1, 2, 3], [1, 1, 0], True, False)),
        ("avg_pool3d", ([4], [2], [1], True, True)),
        ("_adaptive_avg_pool3d", ([2, 7, 3],)),
        ("_adaptive_avg_pool3d", ([1, 1, 1],)),
        ("adaptive_max_pool3d", ([2, 7, 3],)),
        ("adaptive_max_pool3d", ([1, 1, 1],)),
    ],
)
def test_volumes(op, settings):
    check_layouts(getattr(ops, op), (2, 4, 5, 6, 7), *settings)


def test_maxima_of_volumes_without_indices():
    check(ops.max_pool3d, sample(2, 3, 4, 5, 6), [2])


@for_dtypes(*FLOATS)
@pytest.mark.parametrize("size", [[1, 1], [3, 11], [4, 5], [13, 30], [1, 2]])
@pytest.mark.parametrize("op", ["_adaptive_avg_pool2d", "adaptive_max_pool2d"])
def test_adaptive_windows(op, size, dtype):
    check_layouts(getattr(ops, op), (2, 4, 12, 11), size, dtype=dtype)


def test_sequences():
    x = sample(2, 4, 300)
    for given in (x, channels_last(x)):
        check(tcore.adaptive_max_pool1d, given, [7], grad=True)
        check(tcore.max_pool1d, given, [100], [90], grad=True)


@for_dtypes("uint8", "int64", "int8", "int16", "int32")
@pytest.mark.parametrize("kernel", [[3], [8]])
def test_maxima_of_integers_keep_the_first_of_equals(kernel, dtype):
    check(ops.max_pool2d_with_indices, sample(2, 3, 9, 11, dtype=dtype), kernel, [2], [1])


@pytest.mark.parametrize("divisor", [None, -1, 4])
@pytest.mark.parametrize("kernel", [[2], [9, 11]])
def test_means_of_integers_round_to_zero(kernel, divisor):
    x = sample(2, 3, 9, 11, dtype=tcore.int64) * 7
    check(ops.avg_pool2d, x, kernel, divisor_override=divisor)


@pytest.mark.parametrize("kernel", [[3], [8]])
def test_the_last_nan_wins_and_minus_infinity_has_an_index(kernel):
    x = sample(3, 12, 12)
    x[0][x[0] > 1] = math.nan
    x[1] = -math.inf
    x[2][x[2] < 1] = -math.inf
    check(ops.max_pool2d_with_indices, x, kernel, [2], [1], grad=True)


def test_empty_batches_and_outputs():
    for op in (ops.max_pool2d_with_indices, ops.avg_pool2d, ops.adaptive_max_pool2d):
        check(op, sample(0, 3, 4, 4), [2, 2], grad=True)
    for op in (ops._adaptive_avg_pool2d, ops.adaptive_max_pool2d):
        check(op, sample(2, 3, 4, 4), [0, 2], grad=True)


def test_a_bad_index_is_reported():
    x, grad = tcore.ones(1, 2, 2, device="cuda"), tcore.ones(1, 1, 1, device="cuda")
    with pytest.raises(IndexError, match="4"):
        ops.adaptive_max_pool2d_backward(grad, x, grad.long() * 4).cpu()


def test_a_channel_too_large_for_its_coordinates_is_refused():
    x = tcore.ones(1, 1, 1, device="cuda").expand(1, 2**16, 2**16)
    with pytest.raises(NotImplementedError, match="positions"):
        ops.max_pool2d(x, [2**15])
