import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tcore
from tcore import tensor

REDUCTIONS = {"sum": np.sum, "prod": np.prod, "mean": np.mean, "amax": np.max, "amin": np.min}


def reduced(a, index, src, reduce, include_self):
    expected = a.copy()
    for row, column in np.ndindex(a.shape):
        met = src[index[:, column] == row, column]
        if len(met):
            expected[row, column] = REDUCTIONS[reduce]([*met, *[a[row, column]] * include_self])
    return expected


@pytest.mark.parametrize("include_self", [False, True])
@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_values_that_meet_are_reduced(reduce, include_self):
    rng = np.random.default_rng(0)
    a, src = rng.standard_normal((6, 9)), rng.standard_normal((8, 9))
    src[2, 3] = np.nan
    index = rng.integers(0, 6, src.shape)
    calls = [("scatter_reduce", index, index)]
    if reduce != "sum":
        calls.append(("index_reduce", index[:, 0], index[:, :1].repeat(9, 1)))
    for name, given, spread in calls:
        for suffix in ("", "_"):
            method = getattr(tensor(a), name + suffix)
            ours = method(0, tensor(given), tensor(src), reduce, include_self=include_self)
            assert_allclose(ours.numpy(), reduced(a, spread, src, reduce, include_self))


@pytest.mark.parametrize("transposed", [False, True])
def test_flat_positions_follow_the_shape_and_not_the_memory(transposed):
    a = np.arange(60.0).reshape(3, 4, 5)
    x = tensor(a.T.copy()).permute(2, 1, 0) if transposed else tensor(a)
    index, mask = np.array([[7, -1], [0, 33]]), a % 7 == 0
    assert_array_equal(x.take(tensor(index)).numpy(), a.take(index))
    x.put_(tensor(index), -tensor(index).double())
    a.put(index, -index)
    assert_array_equal(x.numpy(), a)
    x.masked_scatter_(tensor(mask), tcore.arange(20).double())
    a[mask] = np.arange(mask.sum())
    assert_array_equal(x.numpy(), a)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda x: x.take(tensor([12])), IndexError),
        (lambda x: x.t().take(tensor([-13])), IndexError),
        (lambda x: x.put(tensor([0, 1]), x[0]), IndexError),
        (lambda x: x.masked_scatter(x > 0, x[0]), RuntimeError),
        (lambda x: x.index_reduce(0, tensor([0, 1, 3]), x, "prod"), IndexError),
        (lambda x: x.index_reduce(0, tensor([0, 1]), x, "prod"), RuntimeError),
        (lambda x: x.scatter_reduce(0, x.long(), x, "median"), RuntimeError),
        (lambda x: x.scatter_reduce(0, x.long() * 3, x, "amax"), RuntimeError),
    ],
)
def test_bad_scatters_raise(call, error):
    with pytest.raises(error):
        call(tcore.ones(3, 4))


@pytest.mark.parametrize("reduce", ["prod", "amax", "amin", "mean"])
@pytest.mark.parametrize("dtype", [tcore.float16, tcore.bfloat16])
def test_halves_keep_their_dtype(dtype, reduce):
    x, index = tcore.tensor([1.0, 2.0, 3.0]), tcore.tensor([0, 0, 2])
    got = x.to(dtype).scatter_reduce(0, index, x.to(dtype), reduce)
    assert got.dtype == dtype
    assert tcore.equal(got, x.scatter_reduce(0, index, x, reduce).to(dtype))
