"""The short-time Fourier transform and its inverse."""

from __future__ import annotations

import warnings

import tcore
from tcore import Tensor, ops

# A smaller sum of squared windows counts as leaving a sample uncovered.
_LEAST_COVER = 1e-11


def _framing(
    input: Tensor, n_fft: int, hop_length: int | None, win_length: int | None, window: Tensor | None
) -> tuple[int, int, Tensor]:
    """The hop, the window's own length, and the window centred in `n_fft` samples."""
    hop = n_fft // 4 if hop_length is None else hop_length
    width = n_fft if win_length is None else win_length
    if hop < 1 or not 0 < width <= n_fft:
        raise RuntimeError(
            f"expected hop_length > 0 and 0 < win_length <= n_fft, "
            f"but they are {hop}, {width} and {n_fft}"
        )
    if window is None:
        warnings.warn(
            "no window was given, so a rectangular one is used, which leaks between frequencies;"
            " pass hann_window(n_fft), or ones(n_fft) to keep this",
            stacklevel=3,
        )
        window = ops.real(input).new_ones(width)
    if window.shape != (width,):
        raise RuntimeError(f"the window must have shape ({width},), not {tuple(window.shape)}")
    return hop, width, _centred(window, n_fft - width)


def _centred(samples: Tensor, extra: int) -> Tensor:
    return ops.constant_pad_nd(samples, (extra // 2, extra - extra // 2)) if extra else samples


def stft(
    input: Tensor,
    n_fft: int,
    hop_length: int | None,
    win_length: int | None,
    window: Tensor | None,
    center: bool,
    pad_mode: str,
    normalized: bool,
    onesided: bool | None,
    return_complex: bool | None,
    align_to_window: bool | None,
) -> Tensor:
    if input.ndim not in (1, 2) or not (input.is_floating_point() or input.is_complex()):
        raise RuntimeError(
            f"expected a floating or complex signal, or a batch of them, "
            f"but got {input.dtype} of shape {tuple(input.shape)}"
        )
    is_complex = input.is_complex() or (window is not None and window.is_complex())
    if return_complex is None and not is_complex:
        raise RuntimeError("a real signal needs return_complex; pass return_complex=True")
    if onesided and is_complex:
        raise RuntimeError("onesided=True needs a real signal and a real window")
    if center and align_to_window is not None:
        raise RuntimeError("align_to_window can only be given with center=False")
    is_flat = window is None and win_length in (None, n_fft)
    hop, width, window = _framing(input, n_fft, hop_length, win_length, window)
    if center:
        input = ops.pad(input.unsqueeze(0), (n_fft // 2, n_fft // 2), pad_mode).squeeze(0)
    elif align_to_window:
        input = _centred(input, n_fft - width)
    if n_fft > input.shape[-1]:
        raise RuntimeError(f"n_fft is {n_fft}, but the signal has only {input.shape[-1]} samples")
    frames = input.unfold(-1, n_fft, hop)
    if not is_flat:
        frames = frames * window
    transform = ops.fft_fft if is_complex or onesided is False else ops.fft_rfft
    spectra = transform(frames, norm="ortho" if normalized else None).transpose_(-2, -1)
    return ops.view_as_real(spectra) if return_complex is False else spectra


def istft(
    input: Tensor,
    n_fft: int,
    hop_length: int | None,
    win_length: int | None,
    window: Tensor | None,
    center: bool,
    normalized: bool,
    onesided: bool | None,
    length: int | None,
    return_complex: bool,
) -> Tensor:
    if input.ndim not in (2, 3) or not input.is_complex() or not input.numel():
        raise RuntimeError(
            f"expected complex spectra of shape ([batch,] frequency, frame), not empty, "
            f"but got {input.dtype} of shape {tuple(input.shape)}"
        )
    bins, count = input.shape[-2:]
    onesided = bins != n_fft if onesided is None else onesided
    if bins != (wanted := n_fft // 2 + 1 if onesided else n_fft):
        raise RuntimeError(
            f"n_fft={n_fft} with onesided={onesided} needs {wanted} frequencies, not {bins}"
        )
    hop, width, window = _framing(input, n_fft, hop_length, win_length, window)
    if hop > width:
        raise RuntimeError(f"hop_length is {hop}, but must not exceed win_length, {width}")
    if return_complex and onesided:
        raise RuntimeError("one-sided spectra make a real signal; pass return_complex=False")
    if window.is_complex() and not return_complex:
        raise RuntimeError("a complex window needs return_complex=True")
    transform = ops.fft_ifft if return_complex else ops.fft_irfft
    frames = transform(input.mT, n_fft, norm="ortho" if normalized else None) * window

    total = n_fft + hop * (count - 1)
    start = n_fft // 2 if center else 0
    length = total - 2 * start if length is None else length
    if length < 1:
        raise RuntimeError(f"the signal would have {length} samples, but needs at least 1")

    def overlap_add(rows: Tensor) -> Tensor:
        sums = ops.unfold_backward(rows, (*rows.shape[:-2], total), rows.ndim - 2, n_fft, hop)
        return sums[..., start : start + length]

    cover = overlap_add((window * window).expand(count, n_fft))
    if not cover.is_meta and (least := float(cover.detach().abs().min())) < _LEAST_COVER:
        raise RuntimeError(
            f"the windows leave a sample uncovered: their squares add up to {least} there; "
            "use a shorter hop, center=True or a window without zeros"
        )
    signal = (overlap_add(frames) / cover).contiguous()
    if missing := length - signal.shape[-1]:
        warnings.warn(f"the frames end {missing} samples before length; zeros follow", stacklevel=2)
        return tcore.constant_pad_nd(signal, (0, missing))
    return signal
