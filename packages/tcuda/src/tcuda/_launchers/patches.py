"""Copying the windows of images into columns, and adding columns back into images."""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence
from typing import NamedTuple

from tcore import Tensor
from tcuda._kernel import kernel, layout
from tcuda._launchers import provides

Pair = Sequence[int]


class _Axis(NamedTuple):
    size: int
    kernel: int
    dilation: int
    padding: int
    stride: int

    def windows(self) -> int:
        room = self.size + 2 * self.padding - (self.kernel - 1) * self.dilation - 1
        return room // self.stride + 1

    def packed(self) -> bytes:
        """A PatchAxis of kernels/patches.cuh."""
        return struct.pack("6q", self.size, self.windows(), *self[1:])


@provides("im2col")
def im2col(
    input: Tensor, size: Pair, dilation: Pair, padding: Pair, stride: Pair, result: Tensor
) -> None:
    images = input if input.ndim == 4 else input.unsqueeze(0)
    y, x = map(_Axis, images.shape[2:], size, dilation, padding, stride)
    *planes, down, across = images.stride()
    rows, columns = [y.dilation, 0, y.stride, 0], [0, x.dilation, 0, x.stride]
    offsets = [r * down + c * across for r, c in zip(rows, columns, strict=True)]
    walk = layout(
        [*images.shape[:2], *size, y.windows(), x.windows()],
        [[*planes, *offsets], [0, 0, *rows], [0, 0, *columns]],
    )
    start = -y.padding * down - x.padding * across
    kernel("patches.cuh", "im2col", input.dtype).for_each(
        result.numel(), images, result, walk, start, y.packed(), x.packed()
    )


@provides("col2im")
def col2im(
    input: Tensor,
    image: Pair,
    size: Pair,
    dilation: Pair,
    padding: Pair,
    stride: Pair,
    result: Tensor,
) -> None:
    y, x = map(_Axis, image, size, dilation, padding, stride)
    walk = layout([math.prod(result.shape[:-2]), *image], [[1, 0, 0], [0, 1, 0], [0, 0, 1]])
    kernel("patches.cuh", "col2im", input.dtype).for_each(
        result.numel(), input.contiguous(), result, walk, y.packed(), x.packed()
    )
