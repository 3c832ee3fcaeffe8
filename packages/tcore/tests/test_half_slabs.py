"""Halves that span several slabs give the float32 result, rounded once."""

import numpy as np
import pytest

import tcore

OPS = {
    "cumsum": tcore.cumsum,
    "cumsum_": lambda x, dim: x.clone().cumsum_(dim),
    "cumprod": tcore.cumprod,
    "logcumsumexp": tcore.logcumsumexp,
    "argmax": tcore.argmax,
    "argmin": lambda x, dim: x.argmin(dim, keepdim=True),
    "max": tcore.max,
    "mode": tcore.mode,
    "median": tcore.median,
    "sort": tcore.sort,
    "topk": lambda x, dim: x.topk(2, dim),
    "avg_pool": lambda x, dim: tcore.avg_pool1d(x.transpose(0, dim).contiguous(), 2),
    "max_pool": lambda x, dim: tcore.max_pool1d_with_indices(x.transpose(0, dim), 2),
}


@pytest.mark.parametrize("dtype", [tcore.bfloat16, tcore.float16])
@pytest.mark.parametrize("name", OPS)
def test_large_halves_equal_float32_rounded_once(name, dtype):
    x = tcore.from_numpy(np.random.default_rng(0).normal(size=(2, 301, 230))).to(dtype)
    for dim in (0, 1, -1):
        got, wanted = OPS[name](x, dim), OPS[name](x.float(), dim)
        pairs = zip(got, wanted, strict=True) if isinstance(got, tuple) else [(got, wanted)]
        for ours, wide in pairs:
            assert tcore.equal(ours, wide.to(ours.dtype))


@pytest.mark.parametrize("value", [0.0, 9.0, -9.0, np.inf, -np.inf, np.nan])
@pytest.mark.parametrize("places", [[5, 70_000], [70_000, 140_000], [199_999]])
def test_the_first_extreme_or_nan_wins_across_slabs(value, places):
    array = np.zeros(200_000, np.float16)
    array[places] = value
    x = tcore.from_numpy(array).view(400, 500)
    assert (x.argmax().item(), x.argmin().item()) == (array.argmax(), array.argmin())
