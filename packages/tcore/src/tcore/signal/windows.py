"""Windows for filters and spectra, with SciPy's names.

Each takes the number of points `M`. With `sym=False` it is periodic, as `stft` wants: the symmetric
window of `M + 1` points without its last. Each also takes `dtype` (float32 or float64), `layout`,
`device` and `requires_grad`.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable
from typing import TypedDict, Unpack

import tcore
from tcore import Tensor
from tcore._composites import windows as _profiles

__all__ = [
    "bartlett",
    "blackman",
    "cosine",
    "exponential",
    "gaussian",
    "general_cosine",
    "general_hamming",
    "hamming",
    "hann",
    "kaiser",
    "nuttall",
]


class _Options(TypedDict, total=False):
    dtype: tcore.dtype | None
    layout: tcore.layout
    device: tcore.device | str | int | None
    requires_grad: bool


def _sample(
    profile: _profiles.Profile,
    length: int,
    sym: bool,
    *,
    single_is_one: bool = True,
    dtype: tcore.dtype | None = None,
    layout: tcore.layout = tcore.strided,
    device: tcore.device | str | int | None = None,
    requires_grad: bool = False,
) -> Tensor:
    dtype = dtype or tcore.get_default_dtype()
    if operator.index(length) < 0:
        raise ValueError(f"M must not be negative, but it is {length}")
    if layout is not tcore.strided:
        raise ValueError(f"layout must be strided, not {layout}")
    if dtype not in (tcore.float32, tcore.float64):
        raise ValueError(f"dtype must be float32 or float64, not {dtype}")
    if length == 1 and single_is_one:
        profile = tcore.ones_like
    window = _profiles.sampled(profile, length, not sym, dtype, tcore.float64, device)
    return window.requires_grad_(requires_grad)


def _half_width(length: int, sym: bool) -> float:
    """How many samples lie between the positions 0 and 1."""
    return (length if not sym and length > 1 else length - 1) / 2


def bartlett(M: int, *, sym: bool = True, **options: Unpack[_Options]) -> Tensor:
    """A triangle with zeros at its ends.

    >>> tcore.signal.windows.bartlett(3)
    tensor([0., 1., 0.])
    """
    return _sample(_profiles.triangle, M, sym, **options)


def general_cosine(
    M: int, *, a: Iterable[float], sym: bool = True, **options: Unpack[_Options]
) -> Tensor:
    """The sum of `a[k] * cos(k * phase)`, for a phase from -pi to pi.

    >>> tcore.signal.windows.general_cosine(3, a=[2.0, 1.0])
    tensor([1., 3., 1.])
    """
    if not isinstance(a, Iterable):
        raise TypeError(f"a must be a list of weights, not {type(a).__name__}")
    if not (weights := [float(weight) for weight in a]):
        raise ValueError("a must have at least one weight, but it is empty")
    return _sample(_profiles.cosine_sum(weights), M, sym, **options)


def general_hamming(
    M: int, *, alpha: float = 0.54, sym: bool = True, **options: Unpack[_Options]
) -> Tensor:
    """`general_cosine` with the weights `alpha` and `1 - alpha`.

    >>> tcore.signal.windows.general_hamming(3, alpha=0.75)
    tensor([0.5000, 1.0000, 0.5000])
    """
    return general_cosine(M, a=(alpha, 1 - alpha), sym=sym, **options)


def hamming(M: int, *, sym: bool = True, **options: Unpack[_Options]) -> Tensor:
    """`general_hamming` with `alpha=0.54`, which all but cancels the nearest side lobe.

    >>> tcore.signal.windows.hamming(3)
    tensor([0.0800, 1.0000, 0.0800])
    """
    return general_hamming(M, sym=sym, **options)


def hann(M: int, *, sym: bool = True, **options: Unpack[_Options]) -> Tensor:
    """One period of a raised cosine.

    >>> tcore.signal.windows.hann(4, sym=False)
    tensor([0.0000, 0.5000, 1.0000, 0.5000])
    """
    return general_cosine(M, a=_profiles.HANN, sym=sym, **options)


def blackman(M: int, *, sym: bool = True, **options: Unpack[_Options]) -> Tensor:
    """`general_cosine` with the weights 0.42, 0.5 and 0.08.

    >>> tcore.signal.windows.blackman(5)[1:4]
    tensor([0.3400, 1.0000, 0.3400])
    """
    return general_cosine(M, a=_profiles.BLACKMAN, sym=sym, **options)


def nuttall(M: int, *, sym: bool = True, **options: Unpack[_Options]) -> Tensor:
    """`general_cosine` with Nuttall's four weights, which give the lowest side lobes.

    >>> tcore.signal.windows.nuttall(5)[1:4]
    tensor([0.2270, 1.0000, 0.2270])
    """
    return general_cosine(M, a=(0.3635819, 0.4891775, 0.1365995, 0.0106411), sym=sym, **options)


def cosine(M: int, *, sym: bool = True, **options: Unpack[_Options]) -> Tensor:
    """Half a period of a sine, whose zeros lie half a sample beyond the ends.

    >>> tcore.signal.windows.cosine(3)
    tensor([0.5000, 1.0000, 0.5000])
    """
    half = _half_width(M, sym)
    return _sample(lambda x: (x * (math.pi * half) / (2 * half + 1)).cos(), M, sym, **options)


def exponential(
    M: int,
    *,
    center: float | None = None,
    tau: float = 1.0,
    sym: bool = True,
    **options: Unpack[_Options],
) -> Tensor:
    """`exp(-abs(n - center) / tau)` at sample `n`. A `center` off the middle needs `sym=False`.

    >>> tcore.signal.windows.exponential(3, center=0, sym=False)
    tensor([1.0000, 0.3679, 0.1353])
    """
    if tau <= 0:
        raise ValueError(f"tau must be positive, not {tau}")
    if sym and center is not None:
        raise ValueError(f"a symmetric window cannot have center={center}; pass sym=False")
    half = _half_width(M, sym)
    shift = 0 if center is None else half - center
    return _sample(
        lambda x: ((x * half + shift).abs() / -tau).exp(), M, sym, single_is_one=False, **options
    )


def gaussian(M: int, *, std: float = 1.0, sym: bool = True, **options: Unpack[_Options]) -> Tensor:
    """A bell of height 1, with a standard deviation of `std` samples.

    >>> tcore.signal.windows.gaussian(3)
    tensor([0.6065, 1.0000, 0.6065])
    """
    if std <= 0:
        raise ValueError(f"std must be positive, not {std}")
    scale = _half_width(M, sym) / std
    return _sample(lambda x: ((x * scale).square() / -2).exp(), M, sym, **options)


def kaiser(M: int, *, beta: float = 12.0, sym: bool = True, **options: Unpack[_Options]) -> Tensor:
    """`i0(beta * sqrt(1 - x * x)) / i0(beta)` for `x` from -1 to 1.

    >>> tcore.signal.windows.kaiser(3, beta=1.0)
    tensor([0.7898, 1.0000, 0.7898])
    """
    if beta < 0:
        raise ValueError(f"beta must not be negative, but it is {beta}")
    return _sample(_profiles.kaiser(beta), M, sym, **options)
