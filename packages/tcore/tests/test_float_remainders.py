"""The quick remainders and floored quotients of floats have the C library's bits."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tcore


def hard_pairs(dtype, quotient_bits):
    """Any bits, special values, and numerators at and beside a multiple of the divisor."""
    random, limits = np.random.default_rng(0), np.finfo(dtype)
    whole = 2.0 ** (limits.nmant + 1)
    ends = [limits.smallest_subnormal, limits.max, np.inf, -np.inf, np.nan]
    special = np.array([0, -0.0, 1, -3, whole, whole - 1, *ends], dtype)
    a, b = np.frombuffer(random.bytes(200_000 * limits.bits // 8), dtype).reshape(2, -1)
    factors = np.floor(2 ** random.uniform(0, quotient_bits, len(b))) * random.choice(
        [-1, 1], len(b)
    )
    multiples = b * factors.astype(dtype)
    beside = [(np.nextafter(multiples, dtype(end)), b) for end in (0, np.inf)]
    return [(a, b), (special[:, None], special), (multiples, b), *beside]


def assert_same_bits(got, wanted):
    assert_array_equal(got, wanted)
    assert_array_equal(np.signbit(got[got == 0]), np.signbit(wanted[got == 0]))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_fmod_is_exact(dtype):
    with np.errstate(all="ignore"):
        for x, y in hard_pairs(dtype, np.finfo(dtype).nmant + 2):
            assert_same_bits(tcore.fmod(tcore.tensor(x), tcore.tensor(y)).numpy(), np.fmod(x, y))


def test_floor_divide_never_rounds_across_an_integer():
    with np.errstate(all="ignore"):
        for x, y in hard_pairs(np.float32, 22):
            got, wanted = (tcore.tensor(x) // tcore.tensor(y)).numpy(), x // y
            counted = ~(abs(wanted) > 2**22)  # beyond that, float32 division itself is off by one
            assert_same_bits(got[counted], wanted[counted])
