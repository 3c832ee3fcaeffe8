"""The quick float32 remainder has the C library's bits."""

import numpy as np
from numpy.testing import assert_array_equal

import tcore


def test_fmod_is_exact():
    random = np.random.default_rng(0)
    special = np.float32([0, -0.0, 1, -3, 2**24, 2**24 - 1, 1e-45, 3e38, np.inf, -np.inf, np.nan])
    a, b = np.frombuffer(random.bytes(800_000), np.float32).reshape(2, -1)
    with np.errstate(all="ignore"):
        multiples = b * np.floor(2 ** random.uniform(0, 25, len(b))).astype(np.float32)
        pairs = [(a, b), (special[:, None], special), (multiples, b)]
        pairs += [(np.nextafter(multiples, np.float32(end)), b) for end in (0, np.inf)]
        for x, y in pairs:
            got, wanted = tcore.fmod(tcore.tensor(x), tcore.tensor(y)).numpy(), np.fmod(x, y)
            assert_array_equal(got, wanted)
            assert_array_equal(np.signbit(got[got == 0]), np.signbit(wanted[got == 0]))
