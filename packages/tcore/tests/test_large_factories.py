"""Factories that are large enough to be filled a part at a time give what NumPy does."""

import numpy as np
import pytest
import scipy.signal
from numpy.testing import assert_allclose, assert_array_equal

import tcore

N = 600_001


@pytest.mark.parametrize("dtype", [tcore.float16, tcore.float32, tcore.int32, tcore.complex64])
def test_even_spacing(dtype):
    line = tcore.linspace(-300, 700, N, dtype=dtype).numpy()
    slack = 1 if dtype == tcore.int32 else 1e-4
    assert_allclose(line, np.linspace(-300, 700, N), rtol=1e-3, atol=slack)
    assert (line[0], line[-1]) == (-300, 700)
    powers = tcore.logspace(0, 4, N, dtype=dtype).numpy()
    assert_allclose(powers, np.logspace(0, 4, N), rtol=1e-3, atol=slack)
    assert powers[[0, N // 4, N // 2, -1]].tolist() == [1, 10, 100, 10_000]


def test_ranges():
    assert_array_equal(tcore.arange(5, N, dtype=tcore.int32).numpy(), np.arange(5, N))
    with pytest.warns(UserWarning, match="deprecated"):
        assert_array_equal(tcore.range(-2, N, 0.5).numpy(), np.arange(-2, N + 0.5, 0.5))


@pytest.mark.parametrize("n", [2 * N, 2 * N + 1])
def test_frequencies(n):
    assert_allclose(tcore.fft.fftfreq(n, 0.1).numpy(), np.fft.fftfreq(n, 0.1), rtol=1e-7)
    assert_allclose(tcore.fft.rfftfreq(n, 0.1).numpy(), np.fft.rfftfreq(n, 0.1), rtol=1e-7)


@pytest.mark.parametrize("periodic", [False, True])
@pytest.mark.parametrize("name", ["bartlett", "blackman", "hamming", "hann"])
def test_windows(name, periodic):
    wanted = scipy.signal.get_window(name, N, periodic)
    assert_allclose(getattr(tcore, f"{name}_window")(N, periodic).numpy(), wanted, atol=1e-6)
    window = getattr(tcore.signal.windows, name)(N, sym=not periodic)
    assert_allclose(window.numpy(), wanted, atol=1e-7)


@pytest.mark.parametrize("dtype", [tcore.int32, tcore.int64])
@pytest.mark.parametrize("offset", [-9, -2, 0, 3, 9])
@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (1, 6), (6, 1), (5, 8), (8, 5), (700, 900)])
def test_triangle_indices(rows, columns, offset, dtype):
    for name in ("tril_indices", "triu_indices"):
        found = getattr(tcore, name)(rows, columns, offset, dtype=dtype)
        assert found.dtype == dtype
        assert_array_equal(found.numpy(), getattr(np, name)(rows, offset, columns))


@pytest.mark.parametrize("transposed", [False, True])
def test_draws_follow_the_stream_of_uniform_numbers(transposed):
    def seeded():
        return tcore.Generator().manual_seed(3)

    uniform = tcore.rand(800, 700, dtype=tcore.float64, generator=seeded()).numpy()
    x = tcore.empty(700, 800).t() if transposed else tcore.empty(800, 700)
    cauchy = x.cauchy_(1, 2, generator=seeded()).numpy()
    assert_allclose(cauchy, 1 + 2 * np.tan(np.pi * (uniform - 0.5)), rtol=1e-6)
    geometric = x.geometric_(0.3, generator=seeded()).numpy()
    assert_array_equal(geometric, np.ceil(np.log(uniform) / np.log(0.7)))
    logs = x.log_normal_(1, 0.5, generator=seeded()).log().numpy()
    assert_allclose([logs.mean(), logs.std()], [1, 0.5], atol=0.005)
