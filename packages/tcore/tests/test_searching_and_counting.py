import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tcore
from tcore import tensor


def drawn(shape, dtype="int64", high=20, seed=0):
    return np.random.default_rng(seed).integers(0, high, shape).astype(dtype)


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("dtype", ["uint8", "int64", "float16", "float64"])
def test_searchsorted_matches_numpy_at_every_length(dtype, side):
    values = drawn((3, 1500), dtype, 22, seed=1)
    for length in (0, 1, 2, 7, 8, 100):
        rows = drawn((3, length), dtype)
        sorter = tensor(rows.argsort())
        ours = tcore.searchsorted(tensor(rows), tensor(values), side=side, sorter=sorter)
        for row, sought, found in zip(np.sort(rows), values, ours, strict=True):
            assert_array_equal(found.numpy(), row.searchsorted(sought, side))
            again = tcore.bucketize(tensor(sought), tensor(row), right=side == "right")
            assert tcore.equal(again, found)


def test_searches_are_not_misled_by_nan_or_narrow_dtypes():
    ends_in_nan = tensor([1.0, 2.0, np.nan, np.nan, np.nan])
    assert tcore.searchsorted(ends_in_nan, tensor([0.0, 2.0, np.nan])).tolist() == [0, 1, 5]
    assert tcore.isin(tensor([2.0, 3.0, np.nan]), ends_in_nan).tolist() == [True, False, False]
    assert tcore.searchsorted(tensor([1, 200], dtype=tcore.uint8), 300) == 2
    assert tcore.bucketize(1.5, tensor([1, 2]), out_int32=True).dtype == tcore.int32


@pytest.mark.parametrize("invert", [False, True])
def test_isin_matches_numpy(invert):
    a, tests = drawn((9, 9)), drawn(7, "float32", seed=1)
    ours = tcore.isin(tensor(a), tensor(tests), invert=invert)
    assert_array_equal(ours.numpy(), np.isin(a, tests, invert=invert))


@pytest.mark.parametrize("dim", [None, 0, 2])
@pytest.mark.parametrize(("dtype", "scale"), [("int8", -100), ("int64", 2**62), ("float32", 0.5)])
def test_unique_matches_numpy(dtype, scale, dim):
    a = (drawn((300, 1, 5), high=3) * scale - 1).astype(dtype)
    ours = tensor(a).unique(return_inverse=True, return_counts=True, dim=dim)
    theirs = np.unique(a, return_inverse=True, return_counts=True, axis=dim)
    assert_array_equal(ours[0].numpy(), theirs[0], strict=True)
    assert_array_equal(ours[1].numpy().ravel(), theirs[1].ravel())
    assert_array_equal(ours[2].numpy(), theirs[2])


@pytest.mark.parametrize("shape", [(0,), (200,), (200, 2)])
def test_consecutive_runs_rebuild_the_input(shape):
    a = drawn(shape, high=2)
    values, inverse, counts = (t.numpy() for t in tensor(a).unique_consecutive(True, True, 0))
    assert_array_equal(values[inverse], a)
    assert_array_equal(values.repeat(counts, 0), a)
    assert not any(map(np.array_equal, values[1:], values[:-1]))


def test_bincount_matches_numpy():
    a, weights = drawn(500, "int16"), drawn(500, "float64", seed=1)
    assert_array_equal(tensor(a).bincount(minlength=30).numpy(), np.bincount(a, minlength=30))
    assert_array_equal(tensor(a).bincount(tensor(weights)).numpy(), np.bincount(a, weights))


@pytest.mark.parametrize("density", [False, True])
@pytest.mark.parametrize("bins", [1, 19, np.array([2.0, 3.0, 7.0, 18.0])])
def test_histograms_match_numpy(bins, density):
    a, weight = drawn((400, 2), "float64"), drawn(400, "float64", seed=1)
    given = bins if isinstance(bins, int) else tensor(bins)
    ours = tensor(a[:, 0]).histogram(given, weight=tensor(weight), density=density)
    theirs = np.histogram(a[:, 0], bins, weights=weight, density=density)
    assert_allclose(ours.hist.numpy(), theirs[0])
    assert_allclose(ours.bin_edges.numpy(), theirs[1])
    ours = tcore.histogramdd(tensor(a), [given, given], density=density)
    assert_allclose(ours.hist.numpy(), np.histogramdd(a, [bins, bins], density=density)[0])


def test_histc_leaves_out_what_is_beyond_its_range():
    assert tensor([-1.0, 0.0, 1.0, 4.0, 5.0, np.nan]).histc(4, 0, 4).tolist() == [1, 1, 0, 1]


def test_positions_become_coordinates():
    flat = drawn((4, 5), high=60)
    ours = tcore.unravel_index(tensor(flat), (3, 4, 5))
    assert_array_equal([t.numpy() for t in ours], np.unravel_index(flat, (3, 4, 5)))
    assert tcore.eye(2).nonzero_static(size=3).tolist() == [[0, 0], [1, 1], [-1, -1]]


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda x: tcore.searchsorted(x, x[:1]), RuntimeError),
        (lambda x: tcore.searchsorted(x, x, side="middle"), RuntimeError),
        (lambda x: tcore.searchsorted(x[0], x, sorter=tensor([0, 1, 3])), RuntimeError),
        (lambda x: tcore.bucketize(x, x), RuntimeError),
        (lambda x: tensor([1, -1]).bincount(), RuntimeError),
        (lambda x: tensor([2**62]).bincount(), RuntimeError),
        (lambda x: x[0].bincount(), NotImplementedError),
        (lambda x: x.histc(0), RuntimeError),
        (lambda x: (x / 0).histogram(2), RuntimeError),
        (lambda x: tcore.histogramdd(x, [2, 2]), RuntimeError),
        (lambda x: x.unique(dim=2), IndexError),
        (lambda x: tcore.unravel_index(x, 4), TypeError),
    ],
)
def test_bad_searches_and_counts_raise(call, error):
    with pytest.raises(error):
        call(tcore.ones(2, 3))
