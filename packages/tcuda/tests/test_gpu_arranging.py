"""Ops that only move elements, and the gradients of views."""

import pytest
from parity import EVERY, FLOATS, check, for_dtypes, sample, with_gaps

import tcore
from tcore import ops


@for_dtypes(*EVERY)
@pytest.mark.parametrize("dim", [0, 1, -1])
def test_joining(dtype, dim):
    parts = [sample(4, 3, 8, dtype=dtype, seed=seed) for seed in range(30)]
    grad = dtype.is_floating_point
    check(tcore.cat, parts, dim)
    check(tcore.stack, [*parts[:2], with_gaps(parts[2])], dim, grad=grad)
    check(tcore.cat, [parts[0].narrow(dim, 1, 1), parts[1], parts[0].new_empty(0)], dim, grad=grad)
    check(lambda x: tcore.cat([x[1:6], x[:2]]), sample(9, dtype=dtype))


def test_joining_mixed_dtypes_layouts_and_numbers():
    images = sample(2, 3, 4, 5).contiguous(memory_format=tcore.channels_last)
    check(tcore.cat, [images, images], 1)
    check(tcore.cat, [sample(3), sample(2, dtype=tcore.int64)])
    check(tcore.stack, [sample(), sample(seed=1)])


@for_dtypes(*EVERY)
def test_flips_and_triangles(dtype):
    x = with_gaps(sample(3, 5, 7, dtype=dtype))
    check(lambda x: (x.flip(0, -1), x.flip(1), x[0, 0, 0].flip(0), x[:0].flip(0)), x)
    check(lambda x: [(x.tril(k), x.triu(k)) for k in (-9, -1, 0, 2, 2**62)], x)
    check(lambda x: x.flip(list(range(0, 10, 2))), sample(*[2] * 10, dtype=dtype))


@for_dtypes(*FLOATS, "complex64")
@pytest.mark.parametrize(
    "view",
    [
        lambda x: x[1, :, -1],
        lambda x: x[:, 1::2, -4:-1],
        lambda x: x[:, 5:2],
        lambda x: x.diagonal(1, 1, 2),
        lambda x: x.unfold(2, 3, 2),
        lambda x: x.as_strided((4, 6), (2, 1), 3),
        lambda x: ops.select_scatter(x, x[1] * 2, 0, -1),
        lambda x: ops.slice_scatter(x, x[:, :2] * 2, 1, 1, None, 2),
    ],
)
def test_gradients_of_views(dtype, view):
    check(view, sample(3, 5, 7, dtype=dtype), grad=True)


@for_dtypes(*FLOATS)
@pytest.mark.parametrize("mode", ["constant", "reflect", "replicate", "circular"])
@pytest.mark.parametrize("widths", [(2, 1, 0, 3), (-1, 2, 3, -2)])
def test_padding(dtype, mode, widths):
    check(ops.pad, with_gaps(sample(2, 3, 6, 5, dtype=dtype)), widths, mode, grad=True)
