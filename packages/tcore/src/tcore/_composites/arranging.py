"""Copies with the elements shifted, repeated, padded or put on a diagonal."""

from __future__ import annotations

from collections.abc import Sequence

import tcore
from tcore import Tensor, ops
from tcore._composites.views import require_rank, wrap_dim, wrap_dims


def roll(input: Tensor, shifts: Sequence[int], dims: Sequence[int]) -> Tensor:
    if not dims and len(shifts) == 1:
        return ops._unsafe_view(roll(input.reshape(-1), shifts, (0,)), input.shape)
    if not shifts or len(shifts) != len(dims):
        raise RuntimeError(
            f"expected a shift for each dimension, or one shift and no dimension, "
            f"but got the shifts {shifts} and the dimensions {dims}"
        )
    if input.numel() == 0:
        return input.clone()
    for shift, dim in zip(shifts, dims, strict=True):
        size = input.size(dim)
        head, tail = input.split((size - shift % size, shift % size), dim)
        input = tcore.cat((tail, head), dim)
    return input


def unroll(input: Tensor, shifts: Sequence[int], dims: Sequence[int]) -> Tensor:
    return input.roll([-shift for shift in shifts], dims)


def fliplr(input: Tensor) -> Tensor:
    require_rank(input, 2)
    return input.flip(1)


def flipud(input: Tensor) -> Tensor:
    require_rank(input, 1)
    return input.flip(0)


def rot90(input: Tensor, k: int, dims: Sequence[int]) -> Tensor:
    if len(dims) != 2:
        raise RuntimeError(f"dims must name the two dimensions of a plane, but it is {dims}")
    require_rank(input, 2)
    first, second = wrap_dims(dims, input.ndim)
    if k % 2:
        return input.flip(second if k % 4 == 1 else first).transpose_(first, second)
    return input.flip(dims) if k % 4 else input.clone(memory_format=tcore.contiguous_format)


def repeat(input: Tensor, repeats: Sequence[int]) -> Tensor:
    if len(repeats) < input.ndim or any(count < 0 for count in repeats):
        raise RuntimeError(
            f"a tensor of shape {tuple(input.shape)} needs at least {input.ndim} counts, "
            f"none negative, but got {repeats}"
        )
    # Each count other than 1 becomes an expanded dimension in front of the one that it repeats.
    narrow, wide, shape = [], [], []
    sizes = (1,) * (len(repeats) - input.ndim) + tuple(input.shape)
    for count, size in zip(repeats, sizes, strict=True):
        narrow += [size] if count == 1 else [1, size]
        wide += [size] if count == 1 else [count, size]
        shape.append(count * size)
    repeated: Tensor = ops._reshape_copy(input.view(narrow).expand(wide), shape)
    return repeated


def repeat_each(input: Tensor, repeats: int, dim: int | None, output_size: int | None) -> Tensor:
    if dim is None:
        input, dim = input.reshape(-1), 0
    if repeats < 0:
        raise RuntimeError(f"the count {repeats} is negative")
    size = input.size(dim) * repeats
    if output_size not in (None, size):
        raise RuntimeError(f"output_size is {output_size}, but the counts add up to {size}")
    dim = wrap_dim(dim, input.ndim)
    before, after = input.shape[:dim], input.shape[dim + 1 :]
    wide = input.unsqueeze(dim + 1).expand(*before, -1, repeats, *after)
    repeated: Tensor = ops._reshape_copy(wide, (*before, size, *after))
    return repeated


def repeat_by_counts(
    input: Tensor, repeats: Tensor, dim: int | None, output_size: int | None
) -> Tensor:
    if dim is None:
        input, dim = input.reshape(-1), 0
    size = input.size(dim)
    if repeats.shape not in ((), (1,), (size,)):
        raise RuntimeError(
            f"expected one count, or a vector of {size} for dimension {dim}, "
            f"but the counts have shape {tuple(repeats.shape)}"
        )
    positions = ops.repeat_interleave.Tensor(repeats.expand(size), output_size=output_size)
    return input.index_select(dim, positions)


def pad(input: Tensor, pad: Sequence[int], mode: str, value: float | None) -> Tensor:
    if mode == "constant":
        return tcore.constant_pad_nd(input, pad, 0 if value is None else value)
    if value:
        raise RuntimeError(f"the mode {mode!r} takes no value, but got {value}")
    # PyTorch's autocast widens the other modes and ranks, but not these.
    if tcore.amp.is_active() and (mode == "circular" or (mode == "reflect" and len(pad) == 6)):
        with tcore.amp.suspended():
            padded: Tensor = ops.border_pad(input, pad, mode)
    else:
        padded = ops.border_pad(input, pad, mode)
    return padded


def diag_embed(input: Tensor, offset: int, dim1: int, dim2: int) -> Tensor:
    side = input.size(-1) + abs(offset)
    shape = list(input.shape[:-1])
    for dim in sorted(wrap_dim(dim, input.ndim + 1) for dim in (dim1, dim2)):
        shape.insert(dim, side)
    embedded: Tensor = ops.diagonal_backward(input, shape, offset, dim1, dim2)
    return embedded


def diag(input: Tensor, diagonal: int) -> Tensor:
    if input.ndim not in (1, 2):
        raise RuntimeError(f"expected a vector or a matrix, but the shape is {tuple(input.shape)}")
    if input.ndim == 1:
        return diag_embed(input, diagonal, 0, 1)
    return input.diagonal(diagonal).clone(memory_format=tcore.contiguous_format)
