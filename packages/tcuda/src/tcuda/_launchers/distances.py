"""Distances between the rows of two batches of matrices."""

from __future__ import annotations

import math

from tcore import Tensor
from tcuda._kernel import kernel
from tcuda._launchers import provides

TILE = 16


@provides("_cdist_forward")
def distances(x1: Tensor, x2: Tensor, p: float, result: Tensor) -> None:
    *batch, rows, columns = result.shape
    tiles = math.prod(batch) * math.ceil(rows / TILE) * math.ceil(columns / TILE)
    sizes = (rows, columns, x1.shape[-1])
    kernel("distances.cuh", "distances", x1.dtype, TILE).launch(
        [tiles], [TILE, TILE], x1.contiguous(), x2.contiguous(), *sizes, p, result
    )


@provides("_cdist_backward")
def distances_backward(
    grad: Tensor, x1: Tensor, x2: Tensor, p: float, lengths: Tensor, result: Tensor
) -> None:
    tensors = [x.to(x1.dtype).contiguous() for x in (grad, x1, x2, lengths)]
    sizes = (x1.numel(), x1.shape[-2], *x2.shape[-2:])
    kernel("distances.cuh", "distances_backward", x1.dtype).for_each(
        x1.numel(), *tensors, *sizes, p, result
    )
