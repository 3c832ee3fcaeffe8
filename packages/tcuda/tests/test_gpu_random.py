"""Random numbers, against Philox's known answers and against their distributions."""

import math

import numpy as np
import pytest
from parity import FLOATS, REALS, for_dtypes, with_gaps

import tcore
import tcuda
import tnn.functional as F

COUNT = 20_001
# Counter, key and result, from the known-answer tests of Random123.
KNOWN = [
    ([0] * 4, [0] * 2, [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]),
    ([2**32 - 1] * 4, [2**32 - 1] * 2, [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]),
    (
        [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344],
        [0xA4093822, 0x299F31D0],
        [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1],
    ),
]


@pytest.fixture(autouse=True)
def _seeded():
    tcore.manual_seed(0)


def philox(counter, key):
    for _ in range(10):
        a, b = divmod(0xD2511F53 * counter[0], 2**32), divmod(0xCD9E8D57 * counter[2], 2**32)
        counter = [b[0] ^ counter[1] ^ key[0], b[1], a[0] ^ counter[3] ^ key[1], a[1]]
        key = [(key[0] + 0x9E3779B9) % 2**32, (key[1] + 0xBB67AE85) % 2**32]
    return counter


def blank(*shape, dtype=tcore.float32):
    return tcore.empty(shape, dtype=dtype, device="cuda")


def values(tensor):
    return tensor.cpu().double().numpy()


def assert_shares(draws, expected):
    """Each within five standard errors."""
    expected = np.asarray(expected) / np.sum(expected)
    shares = np.bincount(values(draws).astype(int).ravel(), minlength=len(expected)) / draws.numel()
    assert np.all(abs(shares - expected) <= 5 * np.sqrt(expected * (1 - expected) / draws.numel()))


def test_the_bits_are_those_of_philox():
    assert all(philox(counter, key) == result for counter, key, result in KNOWN)
    generator = tcore.Generator("cuda").manual_seed(5 << 32 | 7)
    generator.set_offset(4 * (9 << 32 | 3))
    drawn = blank(600, dtype=tcore.int64).random_(-(2**63), None, generator=generator)
    words = (drawn.cpu().numpy() ^ np.int64(-(2**63))).view(np.uint32).reshape(-1, 4)
    assert words.tolist() == [philox([3, 9, i, 0], [7, 5]) for i in range(300)]


@for_dtypes(*FLOATS)
@pytest.mark.parametrize(
    ("fill", "cdf"),
    [
        (lambda x: x.uniform_(-1, 1), lambda v: (v + 1) / 2),
        (lambda x: x.normal_(1, 2), lambda v: math.erfc((1 - v) / 8**0.5) / 2),
        (lambda x: x.exponential_(3), lambda v: -math.expm1(-3 * v)),
        (lambda x: x.cauchy_(), lambda v: 0.5 + math.atan(v) / math.pi),
        (lambda x: x.log_normal_(0, 1), lambda v: math.erfc(-math.log(v) / 2**0.5) / 2),
    ],
)
def test_continuous_draws_pass_kolmogorov_smirnov(fill, cdf, dtype):
    levels = np.array([cdf(v) for v in values(fill(blank(COUNT, dtype=dtype)))])
    distance = abs(np.sort(levels) - (np.arange(COUNT) + 0.5) / COUNT).max()
    assert distance < 2.3 / COUNT**0.5 + tcore.finfo(dtype).eps / 2
    assert abs(np.corrcoef(levels[1:], levels[:-1])[0, 1]) < 5 / COUNT**0.5


def test_complex_normals_have_unit_variance():
    parts = values(tcore.view_as_real(blank(COUNT, dtype=tcore.complex64).normal_()))
    np.testing.assert_allclose(np.cov(parts.T), np.eye(2) / 2, atol=0.025)


def test_rounding_does_not_reach_the_open_end():
    assert blank(COUNT, dtype=tcore.bfloat16).uniform_().max() < 1
    assert blank(COUNT, dtype=tcore.bfloat16).random_(0, 1000).max() < 1000


@pytest.mark.parametrize("fill", [tcore.Tensor.normal_, tcore.Tensor.random_])
def test_a_seed_gives_the_same_numbers_whatever_the_size_and_layout(fill):
    def drawn(target):
        tcore.manual_seed(3)
        return fill(target)[:7].tolist()

    targets = [blank(7), blank(5000), blank(10)[1:], with_gaps(blank(8))]
    assert all(drawn(target) == drawn(blank(7)) for target in targets)
    assert fill(blank(7)).tolist() != drawn(blank(7))
    assert fill(blank(0)).shape == (0,)


@for_dtypes(*REALS)
def test_discrete_draws(dtype):
    assert_shares(blank(COUNT, dtype=dtype).bernoulli_(0.2), [0.8, 0.2])
    assert [blank(99, dtype=dtype).bernoulli_(p).sum().item() for p in (0, 1)] == [0, 99]
    high = 2 if dtype == tcore.bool else 7
    assert_shares(blank(COUNT, dtype=dtype).random_(1, high), [0] + [1] * (high - 1))
    widest = values(tcore.empty(COUNT, dtype=dtype).random_()).max()
    assert values(blank(COUNT, dtype=dtype).random_()).max() == pytest.approx(widest, rel=0.01)


def test_bernoulli_with_a_probability_for_each_element():
    drawn = blank(5000, 3).bernoulli_(tcore.tensor([0, 0.3, 1]).cuda())
    for column, p in enumerate([0, 0.3, 1]):
        assert_shares(drawn[:, column], [1 - p, p])


def test_dropout_keeps_a_share_and_scales_it():
    assert_shares(F.dropout(blank(COUNT).fill_(1.5), 0.25), [0.25, 0, 0.75])


@pytest.mark.needs_caching
def test_each_replay_of_a_graph_draws_the_next_numbers():
    normals, integers = blank(9), blank(9, dtype=tcore.int64)
    expected = [[normals.normal_().tolist(), integers.random_().tolist()] for _ in range(2)]
    graph = tcuda.CUDAGraph()
    with tcuda.graph(graph):
        normals.normal_()
        integers.random_()
    tcore.manual_seed(0)
    for drawn in expected:
        graph.replay()
        assert [normals.tolist(), integers.tolist()] == drawn


def test_randperm_is_a_shuffle():
    order = tcore.randperm(3000, device="cuda", dtype=tcore.int32).tolist()
    assert sorted(order) == list(range(3000))
    assert abs(np.corrcoef(order, range(3000))[0, 1]) < 5 / 3000**0.5
    assert tcore.randperm(0, device="cuda").tolist() == []


def test_multinomial_follows_its_weights():
    shares = [0, 1, 3, 0, 4, 0]
    weights = tcore.tensor(shares, dtype=tcore.float32).cuda()
    assert_shares(weights.multinomial(COUNT, True), shares)
    assert_shares(weights.expand(2000, 6).multinomial(1), shares)
    several = weights.expand(300, 6).multinomial(3)
    assert_shares(several[:, 0], shares)
    assert all(sorted(row) == [1, 2, 4] for row in several.tolist())


@pytest.mark.parametrize(
    "draw",
    [
        lambda: tcore.tensor([0.5, 1.5]).cuda().bernoulli(),
        lambda: tcore.tensor([2.0, -1]).cuda().multinomial(1),
        lambda: tcore.tensor([0.0, 0]).cuda().multinomial(1),
        lambda: tcore.tensor([1, math.nan]).cuda().multinomial(1),
    ],
)
def test_a_bad_probability_raises_at_the_next_wait(draw):
    draw()
    with pytest.raises(RuntimeError, match="probability"):
        tcuda.synchronize()


@pytest.mark.parametrize("fill", [tcore.Tensor.normal_, tcore.Tensor.random_])
def test_a_generator_of_the_cpu_is_refused(fill):
    with pytest.raises(RuntimeError, match="generator"):
        fill(blank(3), generator=tcore.Generator())
