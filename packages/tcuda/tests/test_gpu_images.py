"""Resizing, sampling on a grid and patches on the GPU, against the CPU."""

import math

import pytest
from parity import FLOATS, check, for_dtypes, indices, sample, with_gaps

import tcore
from tcore import ops

FILTERS = ("nearest", "nearest-exact", "linear", "cubic", "linear-aa", "cubic-aa", "lanczos-aa")
# the new sizes of a 9 x 14 image, align_corners, scales
RESIZES = [
    ([18, 28], False, []),
    ([4, 37], False, []),
    ([20, 3], True, []),
    ([1, 1], True, []),
    ([9, 5], False, []),
    ([9, 14], False, []),
    ([9, 23], False, [1.05, 1.7]),
    ([12, 6], False, [3.0, 0.2]),  # scales that leave inputs unused, and run past the last one
]


def resize(x, sizes, name, align_corners=False, scales=()):
    return ops._resample(x, [*x.shape[:2], *sizes], name, align_corners, scales)


@for_dtypes(*FLOATS)
@pytest.mark.parametrize("name", FILTERS)
def test_resizing_images(name, dtype):
    x = sample(2, 5, 9, 14, dtype=dtype)
    for sizes, *settings in RESIZES:
        check(resize, x, sizes, name, *settings, grad=True)
    for given in (with_gaps(x), x.contiguous(memory_format=tcore.channels_last), x[:0]):
        check(resize, given, [5, 20], name, grad=True)


@pytest.mark.parametrize("name", ["nearest", "linear", "cubic-aa"])
@pytest.mark.parametrize(
    ("shape", "sizes"), [([300], [701]), ([3, 4, 5], [5, 2, 7]), ([2, 3, 2, 3], [3, 2, 4, 5])]
)
def test_resizing_other_ranks(shape, sizes, name):
    check(resize, sample(2, 2, *shape), sizes, name, grad=True)


@pytest.mark.parametrize("name", FILTERS)
def test_resized_bytes_are_exactly_those_of_the_cpu(name):
    x = indices(256, 2, 3, 9, 14).to(tcore.uint8)
    for sizes, *settings in RESIZES:
        check(resize, x, sizes, name, *settings)
    check(resize, x.contiguous(memory_format=tcore.channels_last), [5, 20], name)


LINEAR, NEAREST, CUBIC = range(3)
PADDINGS = range(3)


@for_dtypes(*FLOATS)
@pytest.mark.parametrize(
    ("sizes", "mode"),
    [
        ([5, 7], LINEAR),
        ([5, 7], NEAREST),
        ([5, 7], CUBIC),
        ([1, 6], LINEAR),
        ([3, 4, 5], LINEAR),
        ([3, 4, 5], NEAREST),
    ],
)
def test_sampling_on_a_grid(sizes, mode, dtype):
    x = sample(2, 18, *sizes, dtype=dtype)
    grid = sample(2, *[4] * len(sizes), len(sizes), dtype=dtype) * 1.5
    for padding in PADDINGS:
        for align_corners in (False, True):
            check(tcore.grid_sampler, x, grid, mode, padding, align_corners, grad=True)


def test_sampling_with_gaps_or_one_gradient_or_nothing():
    x, grid = sample(2, 18, 5, 7), sample(2, 3, 4, 2)
    for given in (
        (with_gaps(x), with_gaps(grid)),
        (x[:0], grid[:0]),
        (x[:, :0], grid),
        (x, grid[:, :0]),
    ):
        check(tcore.grid_sampler, *given, LINEAR, 0, False, grad=True)
    check(lambda a, b: tcore.grid_sampler(a, b.detach(), LINEAR, 0, False), x, grid, grad=True)
    check(lambda a, b: tcore.grid_sampler(a.detach(), b, LINEAR, 0, False), x, grid, grad=True)


@pytest.mark.parametrize("mode", [LINEAR, NEAREST, CUBIC])
@pytest.mark.parametrize("padding", PADDINGS)
def test_wild_coordinates_stay_inside_the_image(mode, padding):
    wild = [math.nan, math.inf, -math.inf, 0.3] + [1e30, -1e30] * (padding != 2)
    grid = tcore.tensor([[[[x, y] for x in wild] for y in wild]])
    check(tcore.grid_sampler, sample(1, 2, 4, 4), grid, mode, padding, False, grad=True)


# kernel_size, dilation, padding, stride
PATCHES = [
    ([3, 3], [1, 1], [1, 1], [1, 1]),
    ([2, 3], [3, 2], [4, 0], [2, 3]),
    ([1, 1], [1, 1], [0, 0], [4, 20]),
    ([7, 9], [1, 1], [0, 0], [1, 1]),
]


@for_dtypes("float32", "bool", *FLOATS[1:], "complex64", "complex128")
@pytest.mark.parametrize("settings", PATCHES)
def test_patches(settings, dtype):
    x = sample(2, 3, 7, 9, dtype=dtype)
    for given in (x, with_gaps(x), x[0], x[:0]):
        check(ops.im2col, given, *settings)
        columns = sample(*ops.im2col(given, *settings).shape, dtype=dtype)
        check(ops.col2im, with_gaps(columns), [7, 9], *settings)
