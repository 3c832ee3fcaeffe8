from typing import NamedTuple

import numpy as np
import pytest

import tcore


class Case(NamedTuple):
    input: tuple
    weight: tuple
    stride: int = 1
    padding: int = 0
    dilation: int = 1
    groups: int = 1

    def settings(self, transposed=False, output_padding=(0,)):
        steps = [self.stride], [self.padding], [self.dilation]
        return *steps, transposed, output_padding, self.groups


CASES = {
    "one input channel": Case((3, 1, 12, 11), (20, 1, 3, 3)),
    "strided and padded": Case((2, 3, 17, 14), (9, 3, 5, 4), stride=2, padding=2),
    "dilated groups": Case((2, 6, 9, 9), (4, 3, 2, 3), padding=1, dilation=2, groups=2),
    "one dimension": Case((2, 5, 700), (7, 5, 4), stride=3, padding=1),
    "three dimensions": Case((2, 2, 5, 6, 7), (3, 2, 2, 3, 2), stride=2, padding=1),
    "pointwise": Case((2, 10, 9, 8), (14, 5, 1, 1), groups=2),
    "strided pointwise": Case((2, 4, 7, 7), (5, 4, 1, 1), stride=2),
    "many channels": Case((1, 60, 6, 6), (70, 60, 3, 3), stride=2),
    "many positions": Case((5, 2, 20, 20), (3, 2, 2, 2)),
    "depthwise": Case((2, 19, 14, 13), (19, 1, 3, 3), padding=1, groups=19),
    "strided depthwise": Case((2, 3, 9, 8), (3, 1, 4, 2), stride=2, padding=3, groups=3),
    "winograd with many tiles": Case((6, 17, 23, 26), (21, 17, 3, 3)),
    "winograd with few tiles": Case((1, 140, 7, 7), (36, 140, 3, 3), padding=1),
    "winograd in groups": Case((2, 32, 5, 9), (32, 16, 3, 3), padding=2, groups=2),
}


def normal(shape, dtype="float32", seed=0):
    rng = np.random.default_rng([seed, *shape])
    array = rng.standard_normal(shape)
    if "complex" in dtype:
        array = array + 1j * rng.standard_normal(shape)
    return (30 * array if "int" in dtype else array).astype(dtype)


def by_definition(case, x, w, dy=None):
    """y and, given dy, the gradients of x and w: one product in float64 for each tap."""
    wide = np.result_type(x, "float64")
    x = np.pad(x.astype(wide), [(0, 0)] * 2 + [(case.padding,) * 2] * (x.ndim - 2))
    sizes = [
        (size - case.dilation * (kernel - 1) - 1) // case.stride + 1
        for size, kernel in zip(x.shape[2:], w.shape[2:], strict=True)
    ]
    y = np.zeros((len(x), len(w), *sizes), wide)
    dx, dw = np.zeros_like(x), np.zeros(w.shape, wide)
    by_group = len(x), case.groups, -1, np.prod(sizes)
    for tap in np.ndindex(w.shape[2:]):
        window = [
            slice(t * case.dilation, t * case.dilation + (size - 1) * case.stride + 1, case.stride)
            for t, size in zip(tap, sizes, strict=True)
        ]
        patch, filters = x[..., *window], w[..., *tap].reshape(case.groups, -1, w.shape[1])
        y += (filters @ patch.reshape(by_group)).reshape(y.shape)
        if dy is not None:
            grad = dy.astype(wide).reshape(by_group)
            dx[..., *window] += (filters.conj().swapaxes(1, 2) @ grad).reshape(patch.shape)
            products = grad @ patch.reshape(by_group).conj().swapaxes(2, 3)
            dw[..., *tap] = products.sum(0).reshape(w.shape[:2])
    return y, dx[..., *[slice(case.padding, size - case.padding) for size in x.shape[2:]]], dw


def assert_close(found, expected):
    """To within a few roundings of the largest element."""
    found = found.numpy()
    assert found.shape == expected.shape
    tolerance = 50 * np.finfo(found.dtype).eps * np.abs(expected).max()
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)


def per_channel(bias, rank):
    return bias.reshape(-1, *[1] * (rank - 2))


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64"])
@pytest.mark.parametrize("name", CASES)
def test_convolution_and_its_gradients_follow_the_definition(name, dtype):
    case = CASES[name]
    x, w, bias = (normal(shape, dtype) for shape in (case.input, case.weight, case.weight[:1]))
    dy = normal(by_definition(case, x, w)[0].shape, dtype, seed=1)
    y, dx, dw = by_definition(case, x, w, dy)

    found = tcore.convolution(*map(tcore.from_numpy, (x, w, bias)), *case.settings())
    assert_close(found, y + per_channel(bias, y.ndim))
    gradients = tcore.ops.convolution_backward(
        *map(tcore.from_numpy, (dy, x, w)), bias.shape, *case.settings(), [True] * 3
    )
    db = dy.sum((0, *range(2, y.ndim)), dtype=y.dtype)
    for gradient, expected in zip(gradients, (dx, dw, db), strict=True):
        assert_close(gradient, expected)


@pytest.mark.parametrize("name", CASES)
def test_transposed_convolution_is_the_input_gradient(name):
    case = CASES[name]
    x, w, bias = normal(case.input), normal(case.weight), normal(case.input[1:2])
    dy = normal(by_definition(case, x, w)[0].shape, seed=1)
    y, dx, dw = by_definition(case, x, w, dy)
    unread = [
        (size + 2 * case.padding - case.dilation * (kernel - 1) - 1) % case.stride
        for size, kernel in zip(x.shape[2:], w.shape[2:], strict=True)
    ]
    settings = case.settings(True, unread)

    found = tcore.convolution(*map(tcore.from_numpy, (dy, w, bias)), *settings)
    assert_close(found, dx + per_channel(bias, x.ndim))
    for_input, for_weight, for_bias = tcore.ops.convolution_backward(
        *map(tcore.from_numpy, (x, dy, w)), None, *settings, [True, True, False]
    )
    assert_close(for_input, y)
    assert_close(for_weight, dw)
    assert for_bias is None


def test_integers_are_exact():
    case = CASES["dilated groups"]
    x, w = normal(case.input, "int64"), normal(case.weight, "int64")
    dy = normal(by_definition(case, x, w)[0].shape, "int64")
    y, dx, _ = by_definition(case, x, w, dy)
    x, w, dy = map(tcore.from_numpy, (x, w, dy))
    np.testing.assert_array_equal(tcore.convolution(x, w, None, *case.settings()).numpy(), y)
    np.testing.assert_array_equal(tcore.convolution(dy, w, None, *case.settings(True)).numpy(), dx)


def test_an_infinity_reaches_only_the_outputs_that_read_it():
    x = np.ones((1, 16, 12, 12), "float32")
    x[0, 0, 5, 5] = np.inf
    expected = np.full((1, 16, 10, 10), 144, "float32")
    expected[..., 3:6, 3:6] = np.inf
    found = tcore.conv2d(tcore.from_numpy(x), tcore.ones(16, 16, 3, 3))
    np.testing.assert_array_equal(found.numpy(), expected)


def test_same_padding_puts_an_odd_zero_at_the_far_end():
    x, w = tcore.tensor([[[1, 2, 3], [4, 5, 6]]]), tcore.tensor([[[[100, 10, 1], [1000, 0, 0]]]])
    assert tcore.conv2d(x, w, padding="same").tolist() == [[[12, 4123, 5230], [45, 456, 560]]]
    assert tcore.conv2d(x, w, padding="valid").tolist() == [[[4123]]]


def test_channels_last_is_kept():
    case = CASES["strided and padded"]
    x, w = normal(case.input), normal(case.weight)
    images = tcore.from_numpy(x).contiguous(memory_format=tcore.channels_last)
    found = tcore.convolution(images, tcore.from_numpy(w), None, *case.settings())
    assert found.is_contiguous(memory_format=tcore.channels_last)
    assert_close(found, by_definition(case, x, w)[0])


def test_an_empty_batch_has_zero_gradients():
    x, w = tcore.ones(0, 2, 5), tcore.ones(3, 2, 2)
    y = tcore.conv1d(x, w)
    assert y.shape == (0, 3, 4)
    settings = Case(x.shape, w.shape).settings()
    _, dw, db = tcore.ops.convolution_backward(y, x, w, [3], *settings, [True] * 3)
    assert dw.tolist() == np.zeros((3, 2, 2)).tolist()
    assert db.tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    ("name", "shapes", "options", "message"),
    [
        ("conv2d", [(1, 4, 5, 5), (3, 2, 3, 3)], {}, "conv2d: .*4 channels.*takes 2"),
        ("conv2d", [(5, 5), (3, 2, 3, 3)], {}, "needs 4 dimensions"),
        ("conv2d", [(1, 2, 5, 5), (3, 2, 3)], {}, "weight"),
        ("conv2d", [(1, 2, 5, 5), (3, 2, 3, 3)], {"stride": [1, 1, 1]}, "list of 2"),
        ("conv2d", [(1, 2, 5, 5), (3, 2, 3, 3)], {"padding": 2**39}, "too large"),
        ("conv1d", [(1, 2, 2), (3, 2, 3)], {}, "spans 3"),
        ("conv1d", [(1, 2, 5), (3, 2, 0)], {}, "empty"),
        ("conv1d", [(1, 2, 0), (3, 2, 1)], {"padding": 1}, "empty"),
        ("conv1d", [(1, 2, 5), (3, 2, 3), (4,)], {}, "bias"),
        ("conv1d", [(1, 2, 5), (3, 1, 3)], {"groups": 2}, "multiple of groups=2"),
        ("conv1d", [(1, 2, 5), (3, 2, 3)], {"groups": 0}, "groups"),
        ("conv1d", [(1, 2, 5), (3, 2, 3)], {"stride": 0}, "stride"),
        ("conv1d", [(1, 2, 5), (3, 2, 3)], {"padding": -1}, "padding"),
        ("conv1d", [(1, 2, 5), (3, 2, 3)], {"dilation": 2**62}, "dilation"),
        ("conv1d", [(1, 2, 5), (3, 2, 3)], {"padding": "full"}, "'full'"),
        ("conv1d", [(1, 2, 5), (3, 2, 3)], {"padding": "same", "stride": 2}, "stride of 1"),
        ("conv_transpose1d", [(1, 2, 5), (2, 2, 3)], {"output_padding": 1}, "output_padding"),
        ("conv_transpose1d", [(1, 2, 3), (2, 2, 3)], {"padding": 5}, "no output"),
    ],
)
def test_bad_arguments_raise(name, shapes, options, message):
    with pytest.raises(RuntimeError, match=message):
        getattr(tcore, name)(*map(tcore.ones, shapes), **options)
