"""Kernels that convert a large input a part at a time give what NumPy does on the whole."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tcore

DTYPES = [tcore.uint8, tcore.int32, tcore.int64, tcore.float16, tcore.float32]
# Many short lines, one long one, and a few long ones that are interleaved or not.
LAYOUTS = [
    ((301, 499), 0),
    ((301, 499), 1),
    ((150_001,), 0),
    ((50_001, 3), 0),
    ((1, 2, 70_001), -1),
]


@pytest.fixture(params=[False, True], ids=["contiguous", "transposed"])
def sample(request):
    def make(shape, dtype, high=100):
        array = np.random.default_rng(0).integers(0, high, shape)
        array = np.asfortranarray(array) if request.param else array
        return array, tcore.from_numpy(array).to(dtype)

    return make


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("shape", "dim"), LAYOUTS)
def test_extremes_ranks_and_scans(sample, shape, dim, dtype):
    a, x = sample(shape, dtype)
    for values, indices in (x.max(dim), x.min(dim), x.median(dim), x.kthvalue(7, dim)):
        picked = np.take_along_axis(a, indices.unsqueeze(dim).numpy(), dim)
        assert_array_equal(values.numpy(), picked.squeeze(dim))
    order = a.argsort(dim, kind="stable")
    assert_array_equal(x.max(dim).indices.numpy(), a.argmax(dim))
    assert_array_equal(x.argmin(dim).numpy(), a.argmin(dim))
    assert (x.argmax().item(), x.argmin().item()) == (a.argmax(), a.argmin())
    assert_array_equal(x.argsort(dim=dim, stable=True).numpy(), order)
    assert_array_equal(x.median(dim).indices.numpy(), order.take((a.shape[dim] - 1) // 2, dim))
    assert_array_equal(x.kthvalue(7, dim).indices.numpy(), order.take(6, dim))
    assert_array_equal(x.cumsum(dim, dtype=tcore.float64).numpy(), a.cumsum(dim))

    values, indices = x.cummax(dim)
    assert_array_equal(values.numpy(), np.maximum.accumulate(a, dim))
    positions = np.indices(shape)[dim] * (a == values.numpy())
    assert_array_equal(indices.numpy(), np.maximum.accumulate(positions, dim))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int8, np.int64])
def test_every_rank_of_a_long_line_that_spans_its_dtype(dtype):
    a = np.frombuffer(np.random.default_rng(0).bytes(70_000 * np.dtype(dtype).itemsize), dtype)
    x, order = tcore.tensor(a), a.argsort(kind="stable")
    for rank in (0, 1, 12_345, 35_000, 69_998, 69_999):
        assert x.kthvalue(rank + 1).indices.item() == order[rank]
    numbers = np.sort(a[a == a])
    assert x.nanmedian().item() == numbers[(len(numbers) - 1) // 2]
    assert x.median().isnan().item() == (len(numbers) < len(a))


def test_the_mode_is_the_last_of_the_smallest_commonest_values():
    a = np.random.default_rng(0).integers(-50, 50, 100_000)
    value = np.bincount(a + 50).argmax() - 50
    got = tcore.from_numpy(a).mode()
    assert (got.values.item(), got.indices.item()) == (value, np.flatnonzero(a == value)[-1])


@pytest.mark.parametrize("dtype", [tcore.uint8, tcore.int32, tcore.int64])
@pytest.mark.parametrize("last", [0, 255, 16_383, 16_384, 1 << 20])
def test_counts_whatever_the_last_value(sample, dtype, last):
    a, x = sample(100_001, dtype)
    a[-1] = x[-1] = min(last, tcore.iinfo(dtype).max)
    assert_array_equal(x.bincount(minlength=120).numpy(), np.bincount(a, minlength=120))
    assert_array_equal(x.bincount(x.double()).numpy(), np.bincount(a, a))


def test_a_late_negative_value_cannot_be_counted():
    x = tcore.zeros(100_000, dtype=tcore.int8)
    x[-1] = -3
    with pytest.raises(RuntimeError, match="-3"):
        x.bincount()


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("dim", [None, 0, -1, (0, 2)])
def test_reductions_by_slabs(sample, dim, dtype):
    a, x = sample((3, 421, 419), dtype, high=4)
    assert_array_equal(x.count_nonzero(dim).numpy(), np.count_nonzero(a, dim))
    if not dtype.is_floating_point:
        return
    for order in (-np.inf, -1, 0, 0.5, 1, 3, np.inf):
        got = tcore.linalg.vector_norm(x / 8, order, dim, keepdim=order > 0)
        with np.errstate(all="ignore"):
            wanted = np.linalg.vector_norm(a / 8, ord=order, axis=dim, keepdims=order > 0)
            wanted = wanted.astype(x.numpy().dtype)
        assert (got.dtype, got.shape) == (dtype, wanted.shape)
        assert_allclose(got.numpy(), wanted, rtol=max(tcore.finfo(dtype).eps, 1e-5))


def test_equal_sees_the_last_slab(sample):
    _, x = sample((801, 701), tcore.int32)
    y = x.clone(memory_format=tcore.contiguous_format)
    assert tcore.equal(x, y)
    y[-1, -1] = -1
    assert not tcore.equal(x, y)


@pytest.mark.parametrize("dtype", [tcore.float16, tcore.bfloat16])
def test_unique_halves_treat_both_zeros_as_one(dtype):
    a = np.random.default_rng(0).choice([-np.inf, -2.5, -0.0, 0.0, 1.0, 96.0], 600_000)
    got = tcore.from_numpy(a).to(dtype).unique(return_inverse=True, return_counts=True)
    for ours, wanted in zip(got, np.unique(a, False, True, True), strict=True):
        assert_array_equal(ours.double().numpy(), wanted)


@pytest.mark.parametrize(("shape", "dim"), [((801, 701), 0), ((801, 701), 1), ((600_001,), 0)])
def test_scatters_round_once_and_check_every_index_first(sample, shape, dim):
    a, x = sample(shape, tcore.bfloat16)
    index = np.random.default_rng(1).integers(0, 50, tuple(n - 2 for n in shape))
    places = list(np.indices(index.shape))
    values, places[dim] = a[tuple(places)], index
    sums, largest, counts = a.copy(), a.copy(), np.ones_like(a)
    np.add.at(sums, tuple(places), values)
    np.maximum.at(largest, tuple(places), values)
    np.add.at(counts, tuple(places), 1)
    index = tcore.from_numpy(index)
    assert tcore.equal(x.scatter_add(dim, index, x), tcore.from_numpy(sums).bfloat16())
    assert_array_equal(x.scatter_reduce(dim, index, x, "amax").float().numpy(), largest)
    assert_array_equal(x.int().scatter_reduce(dim, index, x.int(), "mean").numpy(), sums // counts)

    index.view(-1)[-1] = shape[dim]
    with pytest.raises(RuntimeError, match=str(shape[dim])):
        x.scatter_add_(dim, index, x.clone())
    assert_array_equal(x.float().numpy(), a)


def test_putting_many_values(sample):
    a, x = sample((801, 701), tcore.int32)
    index = np.random.default_rng(1).permutation(a.size)[:550_000]
    x.put_(tcore.from_numpy(index), tcore.arange(len(index), dtype=tcore.int32))
    a.put(index, np.arange(len(index)))
    assert_array_equal(x.numpy(), a)


@pytest.mark.parametrize("dtype", [tcore.uint8, tcore.int16, tcore.int64])
def test_integer_products_read_any_strides_and_wrap(sample, dtype):
    _, x = sample((2, 37, 41), dtype, high=256)
    a = x.numpy()
    assert_array_equal((x @ x.mT).numpy(), a @ a.mT)
    assert_array_equal((x.mT @ x).numpy(), a.mT @ a)
    assert_array_equal((x[0] @ x[1, 0]).numpy(), a[0] @ a[1, 0])


def test_bernoulli_may_read_its_own_transpose_and_writes_nothing_for_a_bad_probability():
    x = tcore.ones(40, 40).triu()
    assert tcore.equal(x.bernoulli_(x.t()), tcore.ones(40, 40).tril())
    chances = tcore.zeros(40)
    chances[-1] = 2
    with pytest.raises(RuntimeError, match="2"):
        x.bernoulli_(chances)
    assert tcore.equal(x, tcore.ones(40, 40).tril())


def test_fourier_transforms_have_the_same_bits_on_several_threads():
    a = np.random.default_rng(0).normal(size=(601, 513)).astype(np.float32)
    before, results = tcore.get_num_threads(), []
    try:
        for threads in (1, 3):
            tcore.set_num_threads(threads)
            results.append(tcore.fft.fft2(tcore.from_numpy(a)).numpy())
    finally:
        tcore.set_num_threads(before)
    assert_array_equal(*results)
    assert_allclose(results[0], np.fft.fft2(a.astype(np.float64)), atol=1e-3)


@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.float32, np.int64, np.complex128])
@pytest.mark.parametrize("share", [0, 0.001, 0.5, 1])
def test_a_mask_picks_across_chunks(dtype, share):
    a = (np.arange(301 * 499) % 251).astype(dtype).reshape(301, 499)
    mask = np.random.default_rng(0).random(a.shape) < share
    assert_array_equal(tcore.from_numpy(a)[tcore.from_numpy(mask)].numpy(), a[mask])
    assert_array_equal(tcore.from_numpy(mask).nonzero().numpy(), np.argwhere(mask))
