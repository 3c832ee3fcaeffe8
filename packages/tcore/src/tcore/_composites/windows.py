"""The profiles of windows, as functions of the position from -1 to 1, and how they are sampled."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import tcore
from tcore import Tensor, ops
from tcore._slabs import tabulate

Profile = Callable[[Tensor], Tensor]
Dtype = tcore.dtype | None
Device = tcore.device | None

HANN = (0.5, 0.5)
BLACKMAN = (0.42, 0.5, 0.08)


def cosine_sum(weights: Sequence[float]) -> Profile:
    def profile(x: Tensor) -> Tensor:
        total = tcore.full_like(x, weights[0])
        for k, weight in enumerate(weights[1:], 1):
            total.add_((x * (k * math.pi)).cos_(), alpha=weight)
        return total

    return profile


def triangle(x: Tensor) -> Tensor:
    return 1 - x.abs()


def kaiser(beta: float) -> Profile:
    def profile(x: Tensor) -> Tensor:
        # By the scaled function, since i0(beta) alone overflows.
        peak = x.new_full((), abs(beta))
        height = (1 - x * x).sqrt_() * peak
        return ops.special_i0e(height) / ops.special_i0e(peak) * (height - peak).exp_()

    return profile


def sampled(
    profile: Profile,
    length: int,
    periodic: bool,
    dtype: tcore.dtype,
    computed: tcore.dtype,
    device: Device | str | int,
) -> Tensor:
    """The profile from -1 to 1. A periodic window stops one step short."""
    span = length if periodic and length > 1 else length - 1

    def values(start: int, count: int) -> Tensor:
        first = 2 * start - span
        steps = tcore.arange(first, first + 2 * count, 2, dtype=computed, device=device)
        return profile(steps.div_(max(span, 1)))

    return tabulate(length, dtype, device, values)


def _window(profile: Profile, length: int, periodic: bool, dtype: Dtype, device: Device) -> Tensor:
    dtype = dtype or tcore.get_default_dtype()
    if length < 0:
        raise RuntimeError(f"window_length must not be negative, but it is {length}")
    if not dtype.is_floating_point:
        raise RuntimeError(f"dtype must be floating, not {dtype}")
    if length == 1:
        return tcore.ones(1, dtype=dtype, device=device)
    wide = tcore.promote_types(dtype, tcore.float32)
    return sampled(profile, length, periodic, dtype, wide, device)


def hann_window(length: int, periodic: bool, dtype: Dtype, device: Device) -> Tensor:
    return _window(cosine_sum(HANN), length, periodic, dtype, device)


def hamming_window(
    length: int, periodic: bool, alpha: float, beta: float, dtype: Dtype, device: Device
) -> Tensor:
    return _window(cosine_sum((alpha, beta)), length, periodic, dtype, device)


def blackman_window(length: int, periodic: bool, dtype: Dtype, device: Device) -> Tensor:
    return _window(cosine_sum(BLACKMAN), length, periodic, dtype, device)


def bartlett_window(length: int, periodic: bool, dtype: Dtype, device: Device) -> Tensor:
    return _window(triangle, length, periodic, dtype, device)


def kaiser_window(length: int, periodic: bool, beta: float, dtype: Dtype, device: Device) -> Tensor:
    return _window(kaiser(beta), length, periodic, dtype, device)
