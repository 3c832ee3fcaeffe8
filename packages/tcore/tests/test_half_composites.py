"""Large halves, which composites take a slab at a time, give the float32 result rounded once."""

import math

import numpy as np
import pytest

import tcore

CALLS = {
    "addr": lambda x, y: tcore.addr(x.flatten(0, 1), y[..., 0].flatten(), y[0, 0], beta=2),
    "cosine_first": lambda x, y: tcore.cosine_similarity(x, y, 0),
    "cosine_middle": lambda x, y: tcore.cosine_similarity(x, y),
    "cosine_broadcast": lambda x, y: tcore.cosine_similarity(x, y[0]),
    "pairwise": lambda x, y: tcore.pairwise_distance(x, y, keepdim=True),
    "trapezoid": lambda x, y: tcore.trapezoid(x, dx=0.5, dim=0),
    "trapezoid_points": lambda x, y: tcore.trapezoid(x, y[0, :, 0], dim=1),
    "cumulative": lambda x, y: tcore.cumulative_trapezoid(x, y, dim=1),
    "logsumexp": lambda x, y: tcore.logsumexp(x, (0, -2)),
    "logsumexp_kept": lambda x, y: tcore.logsumexp(x, 1, True),
    "ranking_none": lambda x, y: tcore.margin_ranking_loss(x, y, x, 0.1, 0),
    "ranking_mean": lambda x, y: tcore.margin_ranking_loss(x, y, x, 0.1, 1),
    "triplet_none": lambda x, y: tcore.triplet_margin_loss(x, y, y.flip(1), reduction=0),
    "triplet_sum": lambda x, y: tcore.triplet_margin_loss(x, y, y.flip(1), reduction=2),
    "mvlgamma": lambda x, y: tcore.mvlgamma(x, 2),
}


@pytest.mark.parametrize("dtype", [tcore.bfloat16, tcore.float16])
@pytest.mark.parametrize("name", CALLS)
def test_large_halves_are_rounded_once(name, dtype):
    values = np.random.default_rng(0).random((2, 3, 419, 421), dtype=np.float32) + 1
    x, y = tcore.from_numpy(values).to(dtype)
    got, expected = CALLS[name](x, y), CALLS[name](x.float(), y.float()).to(dtype)
    assert (got.dtype, got.shape) == (dtype, expected.shape)
    np.testing.assert_allclose(
        got.float().numpy(), expected.float().numpy(), rtol=tcore.finfo(dtype).eps, atol=1e-5
    )


@pytest.mark.parametrize("replacements", [(), (math.inf, -math.inf, 1e6)])
def test_nan_to_num_of_a_large_half_is_that_of_a_small_one(replacements):
    small = tcore.tensor([math.nan, math.inf, -math.inf, 2.0], dtype=tcore.float16)
    got = small.repeat(1 << 17).nan_to_num(*replacements)
    assert tcore.equal(got, small.nan_to_num(*replacements).repeat(1 << 17))


def test_counting_comparing_and_hashing_see_every_element_of_a_large_half():
    values = np.random.default_rng(0).integers(0, 100, (1001, 601))
    x = tcore.from_numpy(values).bfloat16()
    assert x.count_nonzero().item() == np.count_nonzero(values)
    bits = values.astype(np.float64).view(np.uint64)
    assert tcore.hash_tensor(x).item() == np.bitwise_xor.reduce(bits, None)
    y = x.clone()
    assert tcore.equal(x, y)
    y[-1, -1] = -1
    assert not tcore.equal(x, y)
