"""Fourier transforms and windows, against NumPy in float64."""

import numpy as np
import pytest

import tcore
from tcore.signal import windows

RANDOM = np.random.default_rng(0)
REAL = RANDOM.standard_normal((3, 20, 17))
COMPLEX = REAL + 1j * RANDOM.standard_normal(REAL.shape)
NORMS = {"backward": "forward", "ortho": "ortho", "forward": "backward"}  # and their opposites


def single(array):
    return tcore.tensor(array.astype(np.complex64 if np.iscomplexobj(array) else np.float32))


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"])
def test_one_dimension_is_cut_or_padded_and_stays_single(name, norm):
    x = REAL if name in ("rfft", "ihfft") else COMPLEX
    for n, dim in [(None, -1), (7, 1), (40, 1), (None, 0)]:
        result = getattr(tcore.fft, name)(single(x), n, dim, norm)
        assert result.dtype in (tcore.float32, tcore.complex64)
        np.testing.assert_allclose(result, getattr(np.fft, name)(x, n, dim, norm), atol=2e-5)


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize(("s", "dim"), [(None, (0, 1, 2)), ((5, 9), (2, 0)), ((4, 32), (-3, 1))])
def test_several_dimensions(s, dim, norm):
    expected = {
        "fftn": np.fft.fftn(COMPLEX, s, dim, norm),
        "ifftn": np.fft.ifftn(COMPLEX, s, dim, norm),
        "irfftn": np.fft.irfftn(COMPLEX, s, dim, norm),
        "hfftn": np.fft.irfftn(COMPLEX.conj(), s, dim, NORMS[norm]),
        "rfftn": np.fft.rfftn(REAL, s, dim, norm),
        "ihfftn": np.fft.rfftn(REAL, s, dim, NORMS[norm]).conj(),
    }
    for name, values in expected.items():
        x = tcore.tensor(REAL if name in ("rfftn", "ihfftn") else COMPLEX)
        np.testing.assert_allclose(getattr(tcore.fft, name)(x, s, dim, norm), values, atol=1e-11)


@pytest.mark.parametrize("n", [1, 4, 5])
def test_frequencies_and_their_shift(n):
    bins = tcore.fft.fftfreq(n, 0.1, dtype=tcore.float64)
    np.testing.assert_allclose(bins, np.fft.fftfreq(n, 0.1))
    np.testing.assert_allclose(tcore.fft.rfftfreq(n, 2), np.fft.rfftfreq(n, 2))
    assert tcore.fft.fftshift(bins).tolist() == sorted(bins.tolist())
    assert tcore.fft.ifftshift(tcore.fft.fftshift(bins)).tolist() == bins.tolist()


@pytest.mark.parametrize("length", [0, 1, 2, 7, 8])
@pytest.mark.parametrize(
    ("name", "oracle"),
    [
        ("hann", np.hanning),
        ("hamming", np.hamming),
        ("bartlett", np.bartlett),
        ("blackman", np.blackman),
        ("kaiser", lambda length: np.kaiser(length, 12)),
    ],
)
def test_windows_are_symmetric_or_periodic(name, oracle, length):
    periodic = oracle(length + 1)[:-1] if length > 1 else oracle(length)
    for sym, expected in [(True, oracle(length)), (False, periodic)]:
        older = getattr(tcore, f"{name}_window")(length, not sym)
        np.testing.assert_allclose(older, expected, atol=1e-6)
        np.testing.assert_allclose(getattr(windows, name)(length, sym=sym), expected, atol=1e-6)


def test_windows_follow_the_default_device():
    with tcore.device("meta"):
        assert windows.gaussian(4).is_meta
        assert tcore.hann_window(4).is_meta


def test_stft_transforms_windowed_frames_and_istft_undoes_it():
    x, window = REAL.reshape(3, -1), np.hanning(13)[:-1]
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(x, [(0,), (8,)], "reflect"), 16, -1)
    expected = np.fft.rfft(frames[:, ::3] * np.pad(window, 2)).transpose(0, 2, 1)
    spectra = tcore.stft(tcore.tensor(x), 16, 3, 12, tcore.tensor(window), return_complex=True)
    np.testing.assert_allclose(spectra, expected, atol=1e-12)
    restored = tcore.istft(spectra, 16, 3, 12, tcore.tensor(window), length=x.shape[1])
    np.testing.assert_allclose(restored, x, atol=1e-12)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda x: tcore.fft.fft(x, norm="both"), RuntimeError),
        (lambda x: tcore.fft.fft(x, 0), RuntimeError),
        (lambda x: tcore.fft.fft(x.half()), RuntimeError),
        (lambda x: tcore.fft.fft(x[0, 0]), IndexError),
        (lambda x: tcore.fft.rfft(x.cfloat()), RuntimeError),
        (lambda x: tcore.fft.fftn(x, dim=(1, -1)), RuntimeError),
        (lambda x: tcore.fft.fftn(x, (2, 2), (0,)), RuntimeError),
        (lambda x: tcore.stft(x, 4, window=x[0]), RuntimeError),
        (lambda x: tcore.istft(x.cfloat(), 4, window=x[0] * 0), RuntimeError),
        (lambda x: tcore.hann_window(-1), RuntimeError),
        (lambda x: windows.hann(3, dtype=tcore.int64), ValueError),
        (lambda x: windows.exponential(3, center=1), ValueError),
    ],
)
def test_bad_input_raises(call, error):
    with pytest.raises(error):
        call(tcore.ones(3, 4))


@pytest.mark.parametrize("name", ["fftn", "ifftn", "rfftn", "irfftn"])
@pytest.mark.parametrize("dim", [(0,), (2, 1), (0, 1, 2)])
def test_transforms_of_many_blocks(name, dim):
    signal = np.random.default_rng(1).standard_normal((3, 230, 170))
    expected = getattr(np.fft, name)(signal, axes=dim)
    got = getattr(tcore.fft, name)(single(signal), dim=dim).numpy()
    np.testing.assert_allclose(got, expected, rtol=0, atol=1e-6 * np.abs(expected).max())
