import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tcore
from tcore import ops

# kernel, stride, padding, ceil_mode
WINDOWS = [
    ((2, 2), (2, 2), (0, 0), False),
    ((2, 2), (2, 2), (0, 0), True),
    ((3, 3), (2, 2), (1, 1), False),
    ((2, 3), (1, 1), (1, 1), False),
    ((3, 4), (2, 3), (1, 2), True),
    ((1, 2), (3, 2), (0, 1), True),
    ((5, 21), (1, 1), (0, 0), False),
]
LAYOUTS = {
    "planes": lambda x: x,
    "channels last": lambda x: x.contiguous(memory_format=tcore.channels_last),
    "strided": lambda x: tcore.stack([x, x], -1)[..., 0],
}
SHAPE = (2, 35, 5, 21)


def whole_numbers(shape, seed=0):
    """Few distinct values, so that windows have ties."""
    return np.random.default_rng(seed).integers(-9, 9, shape).astype(np.float64)


def sliding(size, kernel, stride, padding, ceil_mode, dilation=1):
    """The positions in each window along one dimension, with those in the padding."""
    span = (kernel - 1) * dilation + 1
    steps = (math.ceil if ceil_mode else math.floor)((size + 2 * padding - span) / stride)
    starts = [s for i in range(steps + 1) if (s := i * stride - padding) < size]
    return [range(s, min(s + span, size + padding), dilation) for s in starts]


def windows_of(rows, columns):
    """For each output: its flat positions in the input, and its area with the padding."""
    height, width = SHAPE[2:]
    for ys, xs in itertools.product(rows, columns):
        inside = [y * width + x for y in ys for x in xs if 0 <= y < height and 0 <= x < width]
        yield np.array(inside), len(ys) * len(xs)


@pytest.mark.parametrize("dtype", [tcore.float32, tcore.float64, tcore.float16])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("window", "dilation"), [(w, 1) for w in WINDOWS] + [(WINDOWS[1], 2), (WINDOWS[2], 2)]
)
def test_max_pool_finds_the_first_maximum_and_sends_it_the_gradient(
    window, dilation, layout, dtype
):
    *sizes, ceil_mode = window
    array = whole_numbers(SHAPE)
    array[0, 0] = -np.inf
    axes = [sliding(*axis, ceil_mode, dilation) for axis in zip(SHAPE[2:], *sizes, strict=True)]
    flat = array.reshape(*SHAPE[:2], -1)
    where = np.stack([p[flat[..., p].argmax(-1)] for p, _ in windows_of(*axes)], -1)
    x, arguments = LAYOUTS[layout](tcore.tensor(array).to(dtype)), (*sizes, dilation, ceil_mode)

    values, indices = ops.max_pool2d_with_indices(x, *arguments)
    assert values.shape == (*SHAPE[:2], *map(len, axes))
    assert_array_equal(indices.flatten(2).numpy(), where)
    assert_array_equal(values.flatten(2).numpy(), np.take_along_axis(flat, where, -1))
    assert_array_equal(ops.max_pool2d(x, *arguments).numpy(), values.numpy())

    seed = whole_numbers(values.shape, seed=1)
    expected = np.zeros_like(flat)
    np.add.at(expected, (*np.indices(where.shape)[:2], where), seed.reshape(where.shape))
    grad = ops.max_pool2d_with_indices_backward(
        tcore.tensor(seed).to(dtype), x, *arguments, indices
    )
    assert_array_equal(grad.flatten(2).numpy(), expected)
    assert grad.is_contiguous() == (layout != "channels last")


def check_means(forward, backward, axes, divisor, layout, dtype):
    matrix = np.zeros((len(axes[0]) * len(axes[1]), SHAPE[2] * SHAPE[3]))
    for row, (positions, area) in zip(matrix, windows_of(*axes), strict=True):
        row[positions] = 1 / divisor(len(positions), area)
    array, seed = whole_numbers(SHAPE), whole_numbers((*SHAPE[:2], *map(len, axes)), seed=1)
    x, grad = (LAYOUTS[layout](tcore.tensor(a).to(dtype)) for a in (array, seed))
    expected = (array.reshape(*SHAPE[:2], -1) @ matrix.T).reshape(seed.shape)
    assert_allclose(forward(x).numpy(), expected, atol=1e-5)
    expected = (seed.reshape(*SHAPE[:2], -1) @ matrix).reshape(SHAPE)
    assert_allclose(backward(grad, x).numpy(), expected, atol=1e-5)


@pytest.mark.parametrize("dtype", [tcore.float32, tcore.float64])
@pytest.mark.parametrize("layout", ["planes", "channels last"])
@pytest.mark.parametrize(("count_padding", "override"), [(True, None), (False, None), (True, 7)])
@pytest.mark.parametrize("window", WINDOWS)
def test_avg_pool_and_its_gradient(window, count_padding, override, layout, dtype):
    *sizes, ceil_mode = window
    check_means(
        lambda x: ops.avg_pool2d(x, *window, count_padding, override),
        lambda grad, x: ops.avg_pool2d_backward(grad, x, *window, count_padding, override),
        [sliding(*axis, ceil_mode) for axis in zip(SHAPE[2:], *sizes, strict=True)],
        lambda inside, area: override or (area if count_padding else inside),
        layout,
        dtype,
    )


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("size", [(1, 1), (2, 7), (3, 4), (8, 30), (5, 21), (5, 1)])
def test_adaptive_avg_pool_and_its_gradient(size, layout):
    axes = [
        [range(i * old // new, math.ceil((i + 1) * old / new)) for i in range(new)]
        for old, new in zip(SHAPE[2:], size, strict=True)
    ]
    check_means(
        lambda x: ops.adaptive_avg_pool2d(x, size),
        ops._adaptive_avg_pool2d_backward,
        axes,
        lambda inside, _: inside,
        layout,
        tcore.float32,
    )


@pytest.mark.parametrize("layout", ["planes", "channels last"])
def test_nan_reaches_its_own_window_and_no_other(layout):
    for y, x in itertools.product(range(4), range(24)):
        array = whole_numbers((1, 3, 4, 24)).astype(np.float32)
        array[0, 1, y, x] = np.nan
        blocks, image = array.reshape(1, 3, 2, 2, 12, 2), LAYOUTS[layout](tcore.tensor(array))
        assert_array_equal(ops.max_pool2d(image, 2).numpy(), blocks.max((3, 5)))
        assert_array_equal(ops.avg_pool2d(image, 2).numpy(), blocks.mean((3, 5)))


def test_pooling_is_right_where_the_work_is_cut_among_threads():
    array = whole_numbers((8, 37, 22, 22)).astype(np.float32)
    expected = array.reshape(8, 37, 11, 2, 11, 2).max((3, 5))
    assert_array_equal(ops.max_pool2d(tcore.tensor(array), 2).numpy(), expected)


def test_sequences_integers_and_empty_batches():
    x = tcore.tensor([[1, -5, 3, 8, 2]])
    assert [t.tolist() for t in ops.max_pool1d_with_indices(x, 2)] == [[[1, 8]], [[0, 3]]]
    assert ops.max_pool1d(x.to(tcore.int8), 2, ceil_mode=True).tolist() == [[1, 8, 2]]
    assert ops.avg_pool1d(x, 3, 2).tolist() == [[0, 4]]
    assert ops.adaptive_avg_pool1d(x[:, :4].float(), 2).tolist() == [[-2, 5.5]]
    for pool in (ops.max_pool2d, ops.avg_pool2d, ops.adaptive_avg_pool2d):
        assert pool(tcore.ones(0, 3, 4, 4), 2).shape == (0, 3, 2, 2)


X = tcore.ones(1, 4, 4)


@pytest.mark.parametrize(
    ("call", "text"),
    [
        (lambda: ops.max_pool2d(X[0], 2), "3 dimensions"),
        (lambda: ops.max_pool2d(X[:0], 2), "only its batch"),
        (lambda: ops.max_pool2d(X, 5), "does not fit"),
        (lambda: ops.max_pool2d(X, 0), "kernel_size must be from 1"),
        (lambda: ops.max_pool2d(X, 2**62), "kernel_size must be from 1"),
        (lambda: ops.max_pool2d(X, [2, 2, 2]), "one integer or 2"),
        (lambda: ops.max_pool2d(X, 2, 0), "stride must be from 1"),
        (lambda: ops.max_pool2d(X, 2, 2, 2), "at most half"),
        (lambda: ops.max_pool1d(X, [2, 2]), "one integer"),
        (lambda: ops.avg_pool2d(X, 2, divisor_override=0), "divisor_override"),
        (lambda: ops.adaptive_avg_pool2d(X, [2, -1]), "output_size"),
        (lambda: ops.avg_pool2d_backward(X, X, 2, 2, 0, False, True, None), "the gradient"),
        (
            lambda: ops.max_pool2d_with_indices_backward(X, X, 1, 1, 0, 1, False, X.long() * 16),
            "index 16",
        ),
    ],
)
def test_bad_input_raises(call, text):
    with pytest.raises(RuntimeError, match=text):
        call()
