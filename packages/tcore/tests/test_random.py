import copy
import math
import pickle
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tcore


def checksum(tensor):
    wide = tensor.float() if tensor.dtype == tcore.bfloat16 else tensor
    return zlib.crc32(wide.numpy().tobytes())


# Recorded from PyTorch 2.13 after manual_seed(5): checksums of the result and of the state it left.
RECORDED = [
    (lambda: tcore.rand(700), 0x413229B6, 0x89FBB66D),
    (lambda: tcore.rand(9, dtype=tcore.float64), 0x33BA8AD5, 0x56459971),
    (lambda: tcore.rand(900, dtype=tcore.bfloat16), 0x25CF3007, 0x1A77723A),
    (lambda: tcore.rand(9, dtype=tcore.complex64), 0x51FB2D64, 0x56459971),
    (lambda: tcore.empty(9, 7).t().uniform_(-0.3, 0.9), 0x03929313, 0x9A76B977),
    (lambda: tcore.empty(9, 8)[:, ::2].uniform_(), 0x2EF72B08, 0x6CAD18A7),
    (lambda: tcore.empty(900, dtype=tcore.float16).uniform_(1, 1.01), 0x47B09224, 0x1A77723A),
    (lambda: tcore.randn(15), 0x5691F87C, 0x5DA21126),
    (lambda: tcore.randn(16), 0x4A7B1F8C, 0x28528906),
    (lambda: tcore.randn(5003), 0x319FE713, 0xAB317A7B),
    (lambda: tcore.randn(37, dtype=tcore.float16), 0x0B9AA2FC, 0xB26DC0DE),
    (lambda: tcore.randn(37, dtype=tcore.float64).float(), 0x5F93BECB, 0xDB6505D4),
    (lambda: tcore.randn(9, dtype=tcore.complex64), 0x3BC2787E, 0x12E54253),
    (lambda: tcore.empty(100).normal_(0.3, 1.7), 0x55B2E172, 0x4BB74800),
    (lambda: tcore.randn_like(tcore.empty(9, 7).t()), 0x831E88E1, 0xE240DDFA),
    (lambda: tcore.normal(tcore.arange(20.0), 0.5), 0xEDDA80DD, 0x6CAD18A7),
    (lambda: tcore.normal(tcore.arange(3.0), tcore.full((9, 1), 0.3)), 0xC0497DF0, 0xABDFA8DB),
    (lambda: tcore.randint(-5, 1000, (50,)), 0x35B6A8F3, 0x300BBAC4),
    (lambda: tcore.randint(2**28, (50,), dtype=tcore.int32), 0x70D16372, 0x83A28D56),
    (lambda: tcore.empty(50).random_(2**25 + 1, 2**25 + 15), 0x58568694, 0x300BBAC4),
    (lambda: tcore.empty(50).random_(), 0xA737023B, 0x300BBAC4),
    (lambda: tcore.empty(50, dtype=tcore.int8).random_(), 0x29EE48DE, 0x300BBAC4),
    (lambda: tcore.empty(50, dtype=tcore.int64).random_(), 0xE968521C, 0x83A28D56),
    (lambda: tcore.empty(50, dtype=tcore.int64).random_(-(2**63), None), 0xDBCFF392, 0x83A28D56),
    (lambda: tcore.randperm(100), 0xDBC58EF9, 0x625FEF5C),
    (lambda: tcore.empty(99, dtype=tcore.bool).bernoulli_(0.3), 0x2CC5C168, 0xB894B5B8),
    (lambda: tcore.bernoulli(tcore.linspace(0, 1, 65).view(5, 13).t()), 0x4F7690EE, 0x15F780E5),
    (lambda: tcore.empty(99).exponential_(3), 0x2DDF511B, 0xB894B5B8),
    (lambda: tcore.dropout(tcore.ones(9, 7).t(), 0.3, True), 0xF2B21ACF, 0x003729B9),
    (lambda: tcore.multinomial(tcore.arange(1.0, 21.0).view(2, 10), 4), 0xA86A4B36, 0x903DAD4F),
    (
        lambda: tcore.multinomial(tcore.arange(20.0).view(10, 2).t(), 1, True),
        0xD72DBAA7,
        0x903DAD4F,
    ),
    (lambda: tcore.multinomial(tcore.arange(20.0).view(2, 10), 30, True), 0xC7621EE3, 0xB727FDE8),
]


@pytest.mark.parametrize(("draw", "values", "state"), RECORDED)
def test_seed_gives_the_bits_of_pytorch_and_leaves_its_state(draw, values, state):
    tcore.manual_seed(5)
    assert checksum(draw()) == values
    assert checksum(tcore.get_rng_state()) == state


def test_generator_is_the_mersenne_twister_of_numpy():
    words = np.random.RandomState(9).randint(0, 2**32, 2000, dtype=np.uint32)
    drawn = tcore.rand(2000, generator=tcore.Generator().manual_seed(9))
    assert drawn.tolist() == ((words & 0xFFFFFF) / 2**24).tolist()


def test_own_generator_leaves_the_default_one_alone():
    before, generator = tcore.get_rng_state(), tcore.Generator()
    tcore.randn(20, generator=generator)
    tcore.randint(1, 5, (3,), generator=generator)
    tcore.normal(1.0, tcore.ones(3), generator=generator)
    tcore.ones(3).multinomial(2, generator=generator)
    tcore.rand(3, device="meta")
    assert tcore.equal(tcore.get_rng_state(), before)


@pytest.mark.parametrize("count", [0, 1, 624, 1000])
@pytest.mark.parametrize(
    "duplicate",
    [
        lambda generator: tcore.Generator().set_state(generator.get_state()),
        lambda generator: generator.clone_state(),
        lambda generator: pickle.loads(pickle.dumps(generator)),
        copy.deepcopy,
    ],
)
def test_copy_goes_on_where_the_generator_was(duplicate, count):
    generator = tcore.Generator().manual_seed(-1)
    tcore.randn(count, generator=generator)
    twin = duplicate(generator)
    assert twin.initial_seed() == 2**64 - 1
    assert tcore.equal(tcore.randn(5, generator=twin), tcore.randn(5, generator=generator))


def test_threads_each_take_an_unbroken_run_of_the_sequence():
    def draw(_):
        return checksum(tcore.rand(200_000))

    tcore.manual_seed(0)
    expected = set(map(draw, range(8)))
    tcore.manual_seed(0)
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(draw, range(8))) == expected


def test_fork_rng_restores_the_state_after_an_error():
    before = tcore.get_rng_state()
    with pytest.raises(KeyError), tcore.random.fork_rng():
        tcore.manual_seed(1)
        raise KeyError
    assert tcore.equal(tcore.get_rng_state(), before)


def test_multinomial_follows_its_weights_and_never_takes_a_zero():
    tcore.manual_seed(0)
    weights = tcore.tensor([0.0, 1.0, 0.0, 3.0, 0.0])
    for drawn in (weights.multinomial(8000, True), weights.expand(8000, 5).multinomial(1)):
        counts = np.bincount(drawn.numpy().ravel(), minlength=5)
        np.testing.assert_allclose(counts, [0, 2000, 0, 6000, 0], rtol=0.08)


def test_out_decides_the_dtype_of_the_draws():
    tcore.manual_seed(0)
    expected = tcore.rand(4, dtype=tcore.float64)
    tcore.manual_seed(0)
    assert tcore.equal(tcore.rand(4, out=tcore.empty(4, dtype=tcore.float64)), expected)


def corrupted(offset):
    state = tcore.Generator().get_state()
    state[offset] = 200
    return state


@pytest.mark.parametrize(
    ("misuse", "error"),
    [
        (lambda x: x.long().uniform_(), NotImplementedError),
        (lambda x: x.uniform_(1, 0), RuntimeError),
        (lambda x: x.uniform_(0, math.inf), RuntimeError),
        (lambda x: x[:1].expand(3).uniform_(), RuntimeError),
        (lambda x: x.normal_(0, -1), RuntimeError),
        (lambda x: tcore.normal(x, -x), RuntimeError),
        (lambda x: x.exponential_(0), RuntimeError),
        (lambda x: x.random_(3, 3), RuntimeError),
        (lambda x: x.byte().random_(0, 257), RuntimeError),
        (lambda x: x.random_(2**30 + 1, 2**30 + 9), RuntimeError),
        (lambda x: x.bernoulli_(math.nan), RuntimeError),
        (lambda x: x.bernoulli_(tcore.ones(2)), RuntimeError),
        (lambda x: (x * 2).bernoulli(), RuntimeError),
        (lambda x: tcore.randperm(-1), RuntimeError),
        (lambda x: tcore.randperm(257, dtype=tcore.uint8), RuntimeError),
        (lambda x: x.multinomial(4), RuntimeError),
        (lambda x: (x * 0).multinomial(1), RuntimeError),
        (lambda x: (x * math.nan).multinomial(2, True), RuntimeError),
        (lambda x: tcore.dropout(x, 1.5, True), RuntimeError),
        (lambda x: tcore.rand(1, generator=x), TypeError),
        (lambda x: tcore.rand(1, generator=tcore.Generator.__new__(tcore.Generator)), TypeError),
        (lambda x: tcore.manual_seed(2**64), ValueError),
        (lambda x: tcore.Generator().manual_seed(1.5), RuntimeError),
        (lambda x: tcore.Generator("meta"), RuntimeError),
        (lambda x: tcore.set_rng_state(x), TypeError),
        (lambda x: tcore.set_rng_state(x.byte()), RuntimeError),
        (lambda x: tcore.set_rng_state(corrupted(9)), RuntimeError),
        (lambda x: tcore.set_rng_state(corrupted(23)), RuntimeError),
    ],
)
def test_misuse_raises(misuse, error):
    with pytest.raises(error):
        misuse(tcore.ones(3))
