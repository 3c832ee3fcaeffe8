import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tcore

SHAPES = [(1,), (9,), (700,), (40, 300), (5, 30, 3)]
DTYPES = ["int8", "int64", "float16", "float32", "float64"]


def tied(shape, dtype, nans=0.0):
    rng = np.random.default_rng(0)
    a = rng.choice(rng.standard_normal(60) * 30, shape).astype(dtype)
    if nans:
        a[rng.random(shape) < nans] = np.nan
    return a


def lines_of(dtype, nans=0.0):
    for shape in SHAPES:
        a = tied(shape, dtype, nans)
        for dim in range(a.ndim):
            yield a, tcore.tensor(a), dim


@pytest.mark.parametrize(
    ("name", "ufunc"), [("cumprod", np.multiply), ("logcumsumexp", np.logaddexp)]
)
def test_running_totals_match_numpy(name, ufunc):
    for a, _, dim in lines_of("float64"):
        a = 1 + a / 1000 if name == "cumprod" else a * 100
        assert_allclose(getattr(tcore.tensor(a), name)(dim).numpy(), ufunc.accumulate(a, dim))


def test_logcumsumexp_keeps_infinities_and_nan():
    a = [-np.inf, -np.inf, 0.0, np.inf, np.inf, 1.0, np.nan, np.inf]
    expected = [-np.inf, -np.inf, 0.0, np.inf, np.inf, np.inf, np.nan, np.nan]
    assert_array_equal(tcore.tensor(a).logcumsumexp(0).numpy(), expected)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("name", "ufunc"), [("cummax", np.maximum), ("cummin", np.minimum)])
def test_running_extremes_point_at_the_latest_holder(name, ufunc, dtype):
    for a, x, dim in lines_of(dtype, nans=0.002 * ("float" in dtype)):
        values, indices = getattr(x, name)(dim)
        expected = ufunc.accumulate(a, dim)
        holders = np.where((a == expected) | np.isnan(a), np.indices(a.shape)[dim], 0)
        assert_array_equal(values.numpy(), expected)
        assert_array_equal(indices.numpy(), np.maximum.accumulate(holders, dim))


@pytest.mark.parametrize("dtype", DTYPES)
def test_kthvalue_and_median_pick_what_a_stable_sort_would(dtype):
    for a, x, dim in lines_of(dtype):
        order, length = a.argsort(dim, kind="stable"), a.shape[dim]
        for rank in (0, length // 3, length - 1):
            values, indices = x.kthvalue(rank + 1, dim)
            assert_array_equal(indices.numpy(), order.take(rank, dim))
            assert_array_equal(values.numpy(), np.sort(a, dim).take(rank, dim))
        assert_array_equal(x.median(dim).indices.numpy(), order.take((length - 1) // 2, dim))


def test_mode_is_the_smallest_of_the_commonest():
    a = tied((20, 100), "int64")
    expected = [np.bincount(row - a.min()).argmax() + a.min() for row in a]
    values, indices = tcore.tensor(a).mode()
    assert values.tolist() == expected == a[np.arange(20), indices.numpy()].tolist()


NAN_AWARE = [
    (lambda x: x.median(1)[0], lambda a: np.quantile(a, 0.5, 1, method="lower")),
    (lambda x: x.nanmedian(1)[0], lambda a: np.nanquantile(a, 0.5, 1, method="lower")),
    (lambda x: x.nanmedian(), lambda a: np.nanquantile(a, 0.5, method="lower")),
    (lambda x: x.nansum(0), lambda a: np.nansum(a, 0)),
    (lambda x: x.nanmean(1), lambda a: np.nanmean(a, 1)),
    (lambda x: x.aminmax(dim=1).max, lambda a: a.max(1)),
]


@pytest.mark.parametrize(("ours", "theirs"), NAN_AWARE)
def test_nan_is_propagated_or_skipped_as_the_name_says(ours, theirs):
    a = tied((30, 41), "float64", nans=0.02)
    assert_allclose(ours(tcore.tensor(a)).numpy(), theirs(a))


@pytest.mark.parametrize("how", ["linear", "lower", "higher", "midpoint", "nearest"])
@pytest.mark.parametrize("name", ["quantile", "nanquantile"])
def test_quantiles_match_numpy(name, how):
    a, q = tied((6, 21, 3), "float64", nans=0.02), np.array([0, 0.26, 0.5, 1])
    for dim, keepdim in [(None, True), (1, False), (1, True)]:
        ours = getattr(tcore.tensor(a), name)(tcore.tensor(q), dim, keepdim, interpolation=how)
        theirs = getattr(np, name)(a, q, dim, keepdims=keepdim, method=how)
        assert_allclose(ours.numpy(), theirs, strict=True)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda x: x.cumprod(2), IndexError),
        (lambda x: x.long().logcumsumexp(0), NotImplementedError),
        (lambda x: x.cfloat().cummax(0), NotImplementedError),
        (lambda x: x.kthvalue(0), RuntimeError),
        (lambda x: x.kthvalue(4), RuntimeError),
        (lambda x: x[:0].median(0), IndexError),
        (lambda x: x[:0].aminmax(), RuntimeError),
        (lambda x: x.quantile(1.5), RuntimeError),
        (lambda x: x.quantile(0.5, interpolation="cubic"), RuntimeError),
        (lambda x: x.long().nanmean(), RuntimeError),
    ],
)
def test_bad_scans_and_ranks_raise(call, error):
    with pytest.raises(error):
        call(tcore.ones(2, 3))
