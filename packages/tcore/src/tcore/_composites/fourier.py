"""The functions of `tcore.fft`, over the three primitives, and the primitives' derivatives."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import tcore
from tcore import Tensor, ops
from tcore._composites.views import wrap_dims
from tcore._slabs import tabulate
from tcore._widening import HALVES

Ints = Sequence[int] | None
Transform = Callable[[Tensor, Ints, Ints, str | None], Tensor]

_NORMALIZATIONS = {None: 0, "backward": 0, "ortho": 1, "forward": 2}


def _normalization(norm: str | None, forward: bool) -> int:
    if norm not in _NORMALIZATIONS:
        raise RuntimeError(f"norm must be 'backward', 'ortho' or 'forward', not {norm!r}")
    return _NORMALIZATIONS[norm] if forward else 2 - _NORMALIZATIONS[norm]


def _inexact(input: Tensor) -> Tensor:
    if not (input.is_floating_point() or input.is_complex()):
        input = input.to(tcore.get_default_dtype())
    if input.dtype in HALVES:
        raise RuntimeError(f"cannot transform {input.dtype}; convert it with float() first")
    return input


def _complex(input: Tensor) -> Tensor:
    return input.to(tcore.promote_types(input.dtype, tcore.complex64))


def _conjugated(fresh: Tensor) -> Tensor:
    """The conjugate of a tensor that nothing else holds, in its own memory unless recorded."""
    if fresh.requires_grad:
        return fresh.conj()
    ops.imag(fresh).neg_()
    return fresh


def _signal(
    input: Tensor, s: Ints, dim: Ints, halved: bool = False
) -> tuple[Tensor, list[int], list[int]]:
    """The input cut or padded to size, the dimensions to transform, and their full lengths.

    With `halved`, the last of them holds only the non-negative frequencies.
    """
    if dim is None:
        count = input.ndim if s is None else len(s)
        if count > input.ndim:
            raise RuntimeError(f"s is {s}, but the shape is only {tuple(input.shape)}")
        dim = range(input.ndim - count, input.ndim)
    if dim and not input.ndim:
        raise IndexError(f"cannot transform dimension {dim[0]} of a tensor that has none")
    dims = wrap_dims(dim, input.ndim)
    if s is not None and len(s) != len(dims):
        raise RuntimeError(f"s and dim must be equally long, but they are {s} and {dim}")
    lengths = []
    for d, length in zip(dims, s or [-1] * len(dims), strict=True):
        size, is_half = input.shape[d], halved and d == dims[-1]
        if length == -1:
            length = 2 * (size - 1) if is_half else size
        if length < 1:
            raise RuntimeError(f"dimension {d} would have {length} points, but needs at least 1")
        kept = length // 2 + 1 if is_half else length
        if kept < size:
            input = input.narrow(d, 0, kept)
        elif kept > size:
            input = ops.constant_pad_nd(input, [0, 0] * (input.ndim - 1 - d) + [0, kept - size])
        lengths.append(length)
    return _inexact(input), dims, lengths


def _full(forward: bool, input: Tensor, s: Ints, dim: Ints, norm: str | None) -> Tensor:
    normalization = _normalization(norm, forward)
    input, dims, _ = _signal(input, s, dim)
    if not dims:
        return _complex(input).clone()
    if input.is_complex():
        return ops._fft_c2c(input, dims, normalization, forward)
    spectrum = ops._fft_r2c(input, dims, normalization, False)
    return spectrum if forward else _conjugated(spectrum)


def _from_real(forward: bool, input: Tensor, s: Ints, dim: Ints, norm: str | None) -> Tensor:
    normalization = _normalization(norm, forward)
    if input.is_complex():
        raise RuntimeError(f"expected a real signal, not {input.dtype}")
    input, dims, _ = _signal(input, s, dim)
    if forward:
        return ops._fft_r2c(input, dims, normalization, True)
    half = _conjugated(ops._fft_r2c(input, dims[-1:], normalization, True))
    return ops._fft_c2c(half, dims[:-1], normalization, False) if dims[:-1] else half


def _to_real(forward: bool, input: Tensor, s: Ints, dim: Ints, norm: str | None) -> Tensor:
    normalization = _normalization(norm, forward)
    input, dims, lengths = _signal(input, s, dim, halved=True)
    if not dims:
        raise RuntimeError("expected at least one dimension to transform, but got none")
    spectrum = _complex(input.conj() if forward else input)
    return ops._fft_c2r(spectrum, dims, normalization, lengths[-1])


def _along_one(
    transform: Transform, input: Tensor, n: int | None, dim: int, norm: str | None
) -> Tensor:
    if n is not None and n < 1:
        raise RuntimeError(f"n must be at least 1, not {n}")
    return transform(input, None if n is None else (n,), (dim,), norm)


fftn, ifftn = partial(_full, True), partial(_full, False)
rfftn, ihfftn = partial(_from_real, True), partial(_from_real, False)
hfftn, irfftn = partial(_to_real, True), partial(_to_real, False)
fft, ifft = partial(_along_one, fftn), partial(_along_one, ifftn)
rfft, ihfft = partial(_along_one, rfftn), partial(_along_one, ihfftn)
hfft, irfft = partial(_along_one, hfftn), partial(_along_one, irfftn)


def _multiplicity(half: Tensor, dim: int, length: int) -> Tensor:
    """How often each frequency of a half spectrum occurs in the whole, shaped to scale it."""
    bins = ops.arange(half.size(dim), device=half.device)
    mirrored = (bins > 0) & (bins < (length + 1) // 2)
    return (mirrored.to(half.dtype) + 1).view([-1] + [1] * (half.ndim - 1 - dim))


def _last(dim: Sequence[int], sizes: Sequence[int]) -> tuple[int, int]:
    last = wrap_dims(dim, len(sizes))[-1]
    return last, sizes[last]


def r2c_backward(
    grad: Tensor, sizes: Sequence[int], dim: Sequence[int], normalization: int, onesided: bool
) -> Tensor:
    if not onesided:
        return ops.real(ops._fft_c2c(grad, dim, normalization, False))
    last, length = _last(dim, sizes)
    return ops._fft_c2r(grad * (1 / _multiplicity(grad, last, length)), dim, normalization, length)


def c2r_backward(grad: Tensor, dim: Sequence[int], normalization: int) -> Tensor:
    half = ops._fft_r2c(grad, dim, normalization, True)
    return half * _multiplicity(half, *_last(dim, grad.shape))


def _frequencies(
    n: int, d: float, one_sided: bool, dtype: tcore.dtype | None, device: tcore.device | None
) -> Tensor:
    dtype = dtype or tcore.get_default_dtype()
    if n < 0:
        raise RuntimeError(f"n must not be negative, but it is {n}")
    if not (dtype.is_floating_point or dtype.is_complex):
        raise RuntimeError(f"dtype must be floating or complex, not {dtype}")

    def values(start: int, count: int) -> Tensor:
        bins = ops.arange(start, start + count, dtype=tcore.float64, device=device)
        if not one_sided:
            bins[max((n + 1) // 2 - start, 0) :].sub_(n)
        return bins.div_(n * d)

    return tabulate(n // 2 + 1 if one_sided else n, dtype, device, values)


def fftfreq(n: int, d: float, dtype: tcore.dtype | None, device: tcore.device | None) -> Tensor:
    return _frequencies(n, d, False, dtype, device)


def rfftfreq(n: int, d: float, dtype: tcore.dtype | None, device: tcore.device | None) -> Tensor:
    return _frequencies(n, d, True, dtype, device)


def _shift(sign: int, input: Tensor, dim: Ints) -> Tensor:
    dims = range(input.ndim) if dim is None else dim
    return input.roll([sign * (input.size(d) // 2) for d in dims], list(dims))


fftshift, ifftshift = partial(_shift, 1), partial(_shift, -1)
