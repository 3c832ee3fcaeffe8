import math
import re
from functools import partial

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

NAN, INF = math.nan, math.inf
OVERLAP = "overlap|alias|memory location"


def assert_right_or_refused(write, target, expected):
    """`write` gives the out-of-place result, or names the overlap and changes nothing."""
    before = target.numpy().copy()
    try:
        write()
    except RuntimeError as error:
        assert re.search(OVERLAP, str(error), re.IGNORECASE), error
        expected = before
    assert_array_equal(target.numpy(), expected)


# Overlapping writes


@pytest.mark.beyond_pytorch(reason="overwrites the input while still reading it")
def test_mm_into_one_of_its_inputs_is_right_or_refused():
    for size in (3, 70):
        a, b = np.random.default_rng(0).integers(-4, 5, (2, size, size)).astype(np.float32)
        for which in (0, 1):
            inputs = torch.tensor(a), torch.tensor(b)
            out = inputs[which]
            assert_right_or_refused(partial(torch.mm, *inputs, out=out), out, a @ b)


def test_adding_own_transpose_in_place_is_right_or_refused():
    a = np.arange(100 * 100, dtype=np.float32).reshape(100, 100)
    x = torch.tensor(a)
    assert_right_or_refused(lambda: x.add_(x.t()), x, a + a.T)


def test_writing_into_an_expanded_tensor_is_refused():
    base, values = torch.zeros(1), torch.arange(6.0)
    wide = base.expand(6)
    for write in (wide.copy_, wide.add_, lambda v: torch.mul(v, 2, out=wide)):
        with pytest.raises(RuntimeError, match=OVERLAP):
            write(values)
    assert base.item() == 0


# Accuracy


@pytest.mark.beyond_pytorch(reason="sums the squares in a few float32 accumulators")
def test_float32_norm_of_a_long_vector_is_accurate():
    a = np.random.default_rng(0).random(20_000_000, dtype=np.float32)
    expected = math.sqrt(np.square(a, dtype=np.float64).sum())
    x = torch.from_numpy(a)
    assert x.norm().item() == pytest.approx(expected, rel=1e-5)
    assert torch.linalg.vector_norm(x).item() == pytest.approx(expected, rel=1e-5)


def test_long_float32_sums_are_accurate_along_any_dimension():
    a = np.full((4_000_000, 3), 0.1, dtype=np.float32)
    x, column = torch.from_numpy(a), a.sum(0, dtype=np.float64)
    assert x.sum().item() == pytest.approx(column.sum(), rel=1e-5)
    assert_allclose(x.sum(0).numpy(), column, rtol=1e-5)
    assert_allclose(x.t().contiguous().sum(1).numpy(), column, rtol=1e-5)
    assert_allclose(x.mean(0).numpy(), column / len(a), rtol=1e-5)


def test_half_precision_reductions_neither_stall_nor_overflow():
    for dtype in (torch.float16, torch.bfloat16):
        ones = torch.ones(8192, 2, dtype=dtype)
        assert ones.sum().dtype == dtype
        assert ones.sum().item() == 16384
        assert ones.sum(0).tolist() == [8192, 8192]
        assert (ones * 512).mean().item() == 512  # the sum is beyond float16's range


def test_variance_is_accurate_far_from_zero():
    a = (10_000 + np.random.default_rng(0).standard_normal((200_000, 2))).astype(np.float32)
    x, exact = torch.from_numpy(a), a.astype(np.float64)
    assert x.var().item() == pytest.approx(exact.var(ddof=1), rel=1e-3)
    assert_allclose(x.std(0).numpy(), exact.std(0, ddof=1), rtol=1e-3)


# NaN and infinity. 67 elements reach both the body and the tail of a vectorised loop.


def test_max_and_min_propagate_nan_from_any_position():
    for position in range(67):
        x = torch.arange(67.0)
        x[position] = NAN
        for result in (x.max(), x.min(), x.amax(0), x.min(0).values):
            assert math.isnan(result.item()), position
        zeros = torch.zeros(67)
        for result in (torch.maximum(x, zeros), torch.minimum(zeros, x)):
            assert np.flatnonzero(np.isnan(result.numpy())).tolist() == [position]


def test_sort_treats_nan_of_either_sign_as_largest():
    a = np.random.default_rng(0).standard_normal(500).astype(np.float32)
    a[::7], a[3::50], a[1], a[2] = NAN, -NAN, INF, -INF
    values, indices = torch.tensor(a).sort()
    assert_array_equal(values.numpy(), np.sort(a))
    assert_array_equal(a[indices.numpy()], np.sort(a))
    assert_array_equal(torch.tensor(a).sort(descending=True).values.numpy(), np.sort(a)[::-1])


def test_clamp_and_relu_keep_nan():
    a = np.resize(np.float32([NAN, -INF, -2, 0.5, INF]), 67)
    x = torch.tensor(a)
    assert_array_equal(x.relu().numpy(), np.maximum(a, 0))
    assert_array_equal(x.clamp(-1, 1).numpy(), np.clip(a, -1, 1))
    assert_array_equal(x.clamp(max=1).numpy(), np.minimum(a, 1))


# Sizes and indices


@pytest.mark.isolated
def test_reducing_over_an_empty_dimension_gives_the_identity():
    a, b = torch.ones(3, 0), torch.ones(0, 2)
    assert torch.mm(a, b, out=torch.full((3, 2), NAN)).tolist() == [[0, 0]] * 3
    assert torch.addmm(torch.ones(3, 2), a, b, beta=2).tolist() == [[2, 2]] * 3
    assert torch.dot(a[0], a[1]).item() == 0
    assert (b.t() @ a.t()).shape == (2, 3)
    assert a.sum(1).tolist() == [0] * 3
    assert a.prod(1).tolist() == [1] * 3
    assert math.isnan(a.mean().item())
    with pytest.raises((RuntimeError, IndexError)):
        a.max()  # has no identity


@pytest.mark.isolated
def test_elements_beyond_two_to_the_31_are_reached():
    a = np.zeros(2**31 + 64, dtype=np.uint8)  # pages that are never written cost no memory
    x = torch.from_numpy(a)
    x[2**31 + 5] = 7
    x[-3:].add_(2)
    assert x.numel() == 2**31 + 64
    assert (a[2**31 + 5], a[-1]) == (7, 2)
    assert x[torch.tensor([5, 2**31 + 5, -1])].tolist() == [0, 7, 2]
    assert x[5 :: 2**30].clone().tolist() == [0, 0, 7]
    assert x.max().item() == 7


@pytest.mark.isolated
def test_sizes_that_overflow_or_cannot_be_allocated_raise():
    assert torch.empty(2, 2).shape == torch.ones(4).view(2, 2).shape == (2, 2)
    for shape in [(2**32, 2**32), (2**62,), (4, 2**62 + 1), (2**58,), (-1, -1)]:
        with pytest.raises((RuntimeError, MemoryError)):
            torch.empty(shape)
    with pytest.raises(RuntimeError):
        torch.ones(4).view(2**40, 2**40)
    with pytest.raises(RuntimeError):
        torch.ones(4).as_strided((2**20,), (2**20,))


@pytest.mark.isolated
def test_out_of_range_indices_raise():
    x = torch.zeros(4)
    uses = [
        lambda i: x[i],
        lambda i: x.gather(0, i),
        lambda i: x.index_select(0, i),
        lambda i: x.scatter_(0, i, 1.0),
        lambda i: x.index_add_(0, i, torch.ones(1)),
        lambda i: x.index_put_((i,), torch.ones(1)),
    ]
    for use in uses:
        use(torch.tensor([3]))
        for index in (4, -5, 2**32, -(2**63)):  # 2**32 is 0 when cut to 32 bits
            with pytest.raises((IndexError, RuntimeError)):
                use(torch.tensor([index]))


# Integers and types


@pytest.mark.isolated
def test_integer_division_follows_python():
    pairs = [(a, b) for a in (-120, -7, -1, 0, 7, 120) for b in (-27, -2, 2, 27)]
    for dtype in (torch.int8, torch.int32, torch.int64):
        a, b = torch.tensor(pairs, dtype=dtype).unbind(1)
        assert (a // b).tolist() == [p // q for p, q in pairs]
        assert (a % b).tolist() == [p % q for p, q in pairs]
        assert a.div(b, rounding_mode="trunc").tolist() == [int(p / q) for p, q in pairs]
        for divide in (torch.floor_divide, torch.remainder):
            with pytest.raises((RuntimeError, ZeroDivisionError)):
                divide(a, torch.zeros_like(b))


@pytest.mark.isolated
@pytest.mark.beyond_pytorch(reason="the process dies of SIGFPE on x86")
def test_most_negative_integer_divided_by_minus_one_wraps():
    for dtype in (torch.int32, torch.int64):
        lowest = torch.iinfo(dtype).min
        a, b = torch.full((3,), lowest, dtype=dtype), torch.full((3,), -1, dtype=dtype)
        for mode in ("floor", "trunc"):
            assert a.div(b, rounding_mode=mode).tolist() == [lowest] * 3
        assert a.remainder(b).tolist() == a.fmod(b).tolist() == [0] * 3


def test_type_promotion_follows_the_documented_rules():
    def full(value, dtype):
        return torch.tensor([value], dtype=dtype)

    byte = full(200, torch.uint8)
    for result, dtype, value in [
        (byte + full(-1, torch.int8), torch.int16, 199),
        (byte + 100, torch.uint8, 44),
        (byte + torch.tensor(1), torch.uint8, 201),  # a 0-d tensor ranks like a scalar
        (byte * 0.5, torch.float32, 100),
        (byte / 16, torch.float32, 12.5),
        (byte.repeat(2).sum(), torch.int64, 400),
        (byte < 200.5, torch.bool, True),
        (full(3, torch.int64) + full(0.5, torch.float16), torch.float16, 3.5),
        (full(1, torch.float16) + full(2, torch.bfloat16), torch.float32, 3),
    ]:
        assert (result.dtype, result.item()) == (dtype, value)
    with pytest.raises(RuntimeError):
        byte.add_(0.5)


def test_reversed_and_big_endian_arrays_convert_correctly_or_are_refused():
    a = np.arange(12, dtype=np.float32).reshape(3, 4)
    for convert in (torch.from_numpy, torch.as_tensor, torch.tensor):
        assert convert(a.T[::2]).tolist() == a.T[::2].tolist()
        for odd in (a[::-1], a[:, ::-2], a.astype(">f4"), a.astype(">i8")):
            try:
                x = convert(odd)
            except ValueError as error:
                assert re.search("stride|byte order|endian", str(error)), error
            else:
                assert (x + 1).tolist() == (odd + 1).tolist()
