"""Layers that only move elements."""

from __future__ import annotations

from collections.abc import Sequence

from tcore import Tensor, ops
from tcore.overrides import composite

__all__ = [
    "channel_shuffle",
    "fold",
    "native_channel_shuffle",
    "pad",
    "pixel_shuffle",
    "pixel_unshuffle",
    "unfold",
]

Sizes = int | Sequence[int]

pad = ops.pad
pixel_shuffle = ops.pixel_shuffle
pixel_unshuffle = ops.pixel_unshuffle
channel_shuffle = native_channel_shuffle = ops.channel_shuffle


@composite
def unfold(
    input: Tensor, kernel_size: Sizes, dilation: Sizes = 1, padding: Sizes = 0, stride: Sizes = 1
) -> Tensor:
    """Copy each window of an image into a column: ([batch,] channels * window's area, windows).

    >>> tnn.functional.unfold(tcore.tensor([[[1.0, 2.0, 3.0]]]), (1, 2)).tolist()
    [[1.0, 2.0], [2.0, 3.0]]
    """
    return ops.im2col(input, kernel_size, dilation, padding, stride)


@composite
def fold(
    input: Tensor,
    output_size: Sizes,
    kernel_size: Sizes,
    dilation: Sizes = 1,
    padding: Sizes = 0,
    stride: Sizes = 1,
) -> Tensor:
    """Put the columns of `unfold` back into an image, adding them where windows overlap.

    >>> tnn.functional.fold(tcore.ones(2, 2), (1, 3), (1, 2))
    tensor([[[1., 2., 1.]]])
    """
    return ops.col2im(input, output_size, kernel_size, dilation, padding, stride)
