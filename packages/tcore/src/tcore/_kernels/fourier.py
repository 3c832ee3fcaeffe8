"""The three Fourier primitives, computed by NumPy, which keeps single precision."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tcore
from tcore import Tensor, ops
from tcore._numpy_exchange import share_tensor

Array = NDArray[Any]

_COMPLEX = {tcore.float32: tcore.complex64, tcore.float64: tcore.complex128}
_REAL = {pair: part for part, pair in _COMPLEX.items()}
_NORMS = ("backward", "ortho", "forward")
# NumPy copies all that it is given whenever it converts or works in place, so it gets this many
# elements at a time, though never too few lines to fill its vectors.
_BLOCK, _FEWEST_LINES = 1 << 15, 8
# NumPy uses one thread, and releases the GIL. So many blocks are worth starting another for.
_BLOCKS_PER_THREAD = 4


def _check(
    input: Tensor, dtypes: Sequence[tcore.dtype], dim: Sequence[int], normalization: int
) -> None:
    if input.dtype not in dtypes:
        raise RuntimeError(f"expected {dtypes[0]} or {dtypes[1]}, not {input.dtype}")
    if normalization not in (0, 1, 2):
        raise RuntimeError(f"normalization must be 0, 1 or 2, not {normalization}")
    filled = {d for d, size in enumerate(input.shape) if size}
    if not dim or len(filled.intersection(dim)) != len(dim):
        raise RuntimeError(
            f"expected distinct non-empty dimensions of the shape {tuple(input.shape)}, "
            f"counted from 0, but got {tuple(dim)}"
        )


def _allocate(
    input: Tensor, dim: Sequence[int], dtype: tcore.dtype, last_size: int | None = None
) -> Tensor:
    """Transformed dimensions lie innermost, and one that changes its size last of all."""
    shape, strides = list(input.shape), input.stride()
    resized = None if last_size is None else dim[-1]
    if last_size is not None:
        shape[dim[-1]] = last_size
    order = sorted(range(input.ndim), key=lambda d: (d in dim, d == resized, -strides[d]))
    return ops.empty_permuted(shape, order, dtype=dtype, device=input.device)


def c2c_shape(input: Tensor, dim: Sequence[int], normalization: int, forward: bool) -> Tensor:
    _check(input, list(_REAL), dim, normalization)
    return _allocate(input, dim, input.dtype)


def r2c_shape(input: Tensor, dim: Sequence[int], normalization: int, onesided: bool) -> Tensor:
    _check(input, list(_COMPLEX), dim, normalization)
    bins = input.shape[dim[-1]] // 2 + 1 if onesided else None
    return _allocate(input, dim, _COMPLEX[input.dtype], bins)


def c2r_shape(input: Tensor, dim: Sequence[int], normalization: int, size: int) -> Tensor:
    _check(input, list(_REAL), dim, normalization)
    bins = input.shape[dim[-1]]
    if size < 1 or size // 2 + 1 != bins:
        raise RuntimeError(f"{bins} frequencies cannot make a signal of {size} points")
    return _allocate(input, dim, _REAL[input.dtype], size)


def _blocks(source: Array, out: Array, axis: int) -> Iterator[tuple[Array, Array]]:
    """Matching parts of the two arrays, each made of whole lines along `axis`."""
    most = max(_BLOCK, _FEWEST_LINES * out.shape[axis])
    if out.size <= most:
        yield source, out
        return
    across = (d for d in range(out.ndim) if d != axis and out.shape[d] > 1)
    outer = max(across, key=lambda d: out.strides[d])
    step = max(most * out.shape[outer] // out.size, 1)
    for start in range(0, out.shape[outer], step):
        part = (slice(None),) * outer + (slice(start, start + step),)
        yield from _blocks(source[part], out[part], axis)


def _run(
    transform: Callable[..., Any], source: Array, n: int, axis: int, normalization: int, out: Array
) -> Array:
    forward = transform in (np.fft.fft, np.fft.rfft)
    # Asked for no scaling, NumPy converts single precision to double and takes twice as long.
    # So let it divide by n, and undo that, unless the transform is short.
    undone = normalization == 0 and n >= 16 and np.finfo(out.dtype).bits == 32
    scaling = 2 if undone else normalization

    @np.errstate(all="ignore")
    def work(blocks: list[tuple[Array, Array]]) -> None:
        for lines, into in blocks:
            transform(lines, n, axis, _NORMS[scaling if forward else 2 - scaling], out=into)
            if undone:
                parts = into.view(into.real.dtype) if into.flags.c_contiguous else into
                np.multiply(parts, n, out=parts)

    blocks = list(_blocks(source, out, axis))
    threads = min(tcore.get_num_threads(), len(blocks) // _BLOCKS_PER_THREAD)
    if threads < 2:
        work(blocks)
        return out
    with ThreadPoolExecutor(threads - 1) as pool:
        others = [pool.submit(work, blocks[first::threads]) for first in range(1, threads)]
        work(blocks[::threads])
    for other in others:
        other.result()
    return out


def _along_each(
    source: Array, dim: Sequence[int], normalization: int, forward: bool, out: Array
) -> None:
    transform = np.fft.fft if forward else np.fft.ifft
    for axis in reversed(dim):
        source = _run(transform, source, source.shape[axis], axis, normalization, out)


@np.errstate(all="ignore")
def c2c(
    input: Tensor, dim: Sequence[int], normalization: int, forward: bool, result: Tensor
) -> None:
    _along_each(share_tensor(input), dim, normalization, forward, share_tensor(result))


@np.errstate(all="ignore")
def r2c(
    input: Tensor, dim: Sequence[int], normalization: int, onesided: bool, result: Tensor
) -> None:
    source, out = share_tensor(input), share_tensor(result)
    n = source.shape[dim[-1]]
    bins, before = n // 2 + 1, (slice(None),) * dim[-1]
    half = _run(np.fft.rfft, source, n, dim[-1], normalization, out[(*before, slice(bins))])
    if not onesided:  # the spectrum of a real line is symmetric
        np.conjugate(half[(*before, slice(n - bins, 0, -1))], out=out[(*before, slice(bins, None))])
    _along_each(out, dim[:-1], normalization, True, out)


@np.errstate(all="ignore")
def c2r(input: Tensor, dim: Sequence[int], normalization: int, size: int, result: Tensor) -> None:
    source = share_tensor(input)
    if len(dim) > 1:
        spectrum, source = source, np.empty_like(source)
        _along_each(spectrum, dim[:-1], normalization, False, source)
    _run(np.fft.irfft, source, size, dim[-1], normalization, share_tensor(result))
