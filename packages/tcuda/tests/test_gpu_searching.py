"""Order statistics, searches, histograms and distances on the GPU."""

import pytest
from parity import FLOATS, REALS, check, for_dtypes, indices, sample, with_gaps

import tcore
import tcuda

NAN, INF = float("nan"), float("inf")


@for_dtypes(*REALS[:-1])
@pytest.mark.parametrize("keepdim", [False, True])
@pytest.mark.parametrize(("shape", "dim"), [((), 0), ((0, 3), 1), ((6, 1), 1), ((4, 12, 5), 1)])
def test_order_statistics_pick_the_positions_that_the_cpu_does(dtype, keepdim, shape, dim):
    x = sample(*shape, dtype=dtype)
    if dtype.is_floating_point:
        x = (2 * x).round().masked_fill(x > 1.3, NAN)
    x = with_gaps(x)
    for function in (tcore.median, tcore.nanmedian, tcore.mode):
        check(lambda x, f: tuple(f(x, dim, keepdim)), x, function)
    k = x.shape[dim] // 2 + 1 if shape else 1
    check(lambda x: tuple(x.kthvalue(k, dim, keepdim)), x)


def test_lines_of_nothing_but_nan():
    x = tcore.full((2, 5), NAN)
    check(lambda x: (*x.median(1), *x.nanmedian(1), *x.mode(1)), x)


@for_dtypes(*REALS[:-1])
@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("length", [0, 1, 37])
def test_searchsorted(dtype, side, length):
    x, values = sample(3, length, dtype=dtype), with_gaps(sample(3, 20, dtype=dtype))
    ordered, order = x.sort()
    check(tcore.searchsorted, with_gaps(ordered), values, side=side)
    check(tcore.searchsorted, ordered[0], values, right=side == "right", out_int32=True)
    check(tcore.searchsorted, x, values, side=side, sorter=order)
    check(tcore.searchsorted, ordered[1], tcore.tensor([NAN, INF, -INF, 0.5]), side=side)


@for_dtypes(*REALS[:-1])
@pytest.mark.parametrize("invert", [False, True])
def test_membership(dtype, invert):
    x = sample(6, 9, dtype=dtype)
    check(tcore.ops._is_among, with_gaps(x), x[0].sort().values, invert)
    check(tcore.isin, x, x[:4], invert=invert)


@for_dtypes("int64", "int32")
def test_repeat_interleave(dtype):
    counts = with_gaps(indices(4, 40).to(dtype))
    check(tcore.repeat_interleave, counts)
    check(tcore.repeat_interleave, counts[:0])
    check(tcore.repeat_interleave, sample(40, 2), counts, 0, output_size=int(counts.sum()))


def test_wrong_counts_are_reported():
    with pytest.raises(RuntimeError, match="count -1 is negative"):
        tcore.repeat_interleave(tcore.tensor([2, -1]).cuda())
    with pytest.raises(RuntimeError, match="overflows"):
        tcore.repeat_interleave(tcore.full((4,), 2**62).cuda())
    with pytest.raises(RuntimeError, match="but one is -3"):
        tcore.bincount(tcore.tensor([2, -3]).cuda())
    tcore.repeat_interleave(tcore.tensor([2, 1]).cuda(), output_size=5)
    with pytest.raises(RuntimeError, match="repeat_positions"):
        tcuda.synchronize()


@pytest.mark.parametrize("count", [0, 500])
def test_bincount(count):
    values = indices(9, count)
    check(tcore.bincount, values.to(tcore.uint8), minlength=12)
    check(tcore.bincount, with_gaps(values), sample(count))


@for_dtypes(*FLOATS)
def test_histograms(dtype):
    points = with_gaps(sample(300, 2, dtype=dtype))
    points[0, 0], points[1, 1] = NAN, 1
    edges = [tcore.tensor([-1, 0.25, 0.5, 2]).to(dtype), tcore.linspace(-1, 1, 6).to(dtype)]
    check(tcore.histc, points, 7, -1, 1)
    for weights in (None, sample(300, dtype=dtype)):
        check(tcore.ops._count_in_bins, points, edges, weights, False)


@for_dtypes("float32", "float64")
@pytest.mark.parametrize("p", [0, 0.5, 1, 2, 3, INF])
def test_distances(dtype, p):
    x1, x2 = with_gaps(sample(2, 17, 19, dtype=dtype)), sample(2, 5, 19, dtype=dtype)
    x2[0, 0] = x1[0, 3]
    check(tcore.cdist, x1, x2, p, "donot_use_mm_for_euclid_dist", grad=True)


@pytest.mark.parametrize("sizes", [(0, 3, 2), (3, 0, 2), (3, 2, 0)])
def test_distances_without_elements(sizes):
    rows, columns, width = sizes
    check(tcore.cdist, sample(rows, width), sample(columns, width), 1, grad=True)
