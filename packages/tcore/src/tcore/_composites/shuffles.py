"""Reordering pixels and channels, as one copy of a permuted view."""

from __future__ import annotations

from collections.abc import Sequence

import tcore
from tcore import Tensor


def has_channels_last(images: Tensor) -> bool:
    """Whether the strides of a batch of images or volumes are in that order, even with gaps."""
    if images.ndim not in (4, 5) or images.stride(1) == 0:
        return False
    shape, strides = images.shape, images.stride()
    least = strides[1]
    for dim in (1, *range(images.ndim - 1, 1, -1), 0):
        if shape[dim] == 0 or strides[dim] < least or (dim == 0 and least == strides[1]):
            return False
        least = strides[dim] * shape[dim]
    return True


def _merged(parts: Tensor, channel_parts: int, shape: Sequence[int], channels_last: bool) -> Tensor:
    """A copy in `shape`, whose channels are the `channel_parts` dimensions after the batch."""
    if not channels_last:
        return parts.clone(memory_format=tcore.contiguous_format).view(shape)
    pixels = parts.permute(0, *range(1 + channel_parts, parts.ndim), *range(1, 1 + channel_parts))
    return _merged(pixels, 0, (shape[0], *shape[2:], shape[1]), False).movedim(-1, 1)


def _check(input: Tensor, name: str, value: int) -> None:
    if input.ndim < 3 or value <= 0:
        raise RuntimeError(
            f"needs 3 or more dimensions and a positive {name}, "
            f"but got the shape {tuple(input.shape)} and {value}"
        )


def pixel_shuffle(input: Tensor, r: int) -> Tensor:
    _check(input, "upscale_factor", r)
    *batch, channels, height, width = input.shape
    if channels % (r * r):
        raise RuntimeError(f"{channels} channels are not a multiple of {r} * {r}")
    channels //= r * r
    parts = input.view(*batch, channels, r, r, height, width).movedim((-4, -3), (-3, -1))
    shape = (*batch, channels, height * r, width * r)
    return _merged(parts, 1, shape, input.ndim == 4 and has_channels_last(input))


def pixel_unshuffle(input: Tensor, r: int) -> Tensor:
    _check(input, "downscale_factor", r)
    *batch, channels, height, width = input.shape
    if height % r or width % r:
        raise RuntimeError(f"the height {height} and the width {width} must be multiples of {r}")
    height, width = height // r, width // r
    parts = input.view(*batch, channels, height, r, width, r).movedim((-3, -1), (-4, -3))
    shape = (*batch, channels * r * r, height, width)
    return _merged(parts, 3, shape, input.ndim == 4 and has_channels_last(input))


def channel_shuffle(input: Tensor, groups: int) -> Tensor:
    _check(input, "number of groups", groups)
    if input.shape[1] % groups:
        raise RuntimeError(f"{input.shape[1]} channels do not divide into {groups} groups")
    parts = input.unflatten(1, (groups, input.shape[1] // groups)).transpose(1, 2)
    return _merged(parts, 2, input.shape, has_channels_last(input))
