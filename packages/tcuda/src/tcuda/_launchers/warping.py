"""Sampling images or volumes at the points of a grid."""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence

import tcore
from tcore import Tensor
from tcuda._determinism import note_unordered_sums
from tcuda._kernel import kernel
from tcuda._launchers import provides

_PLAN = struct.Struct("10q")  # WarpPlan, in kernels/warping.cuh
_TAPS = (2, 1, 4)  # by interpolation_mode
_SHARED_CHANNELS = 16


def _plan(
    input: Tensor, grid: Tensor, padding: int, align_corners: bool, shared: int
) -> tuple[int, bytes]:
    """The number of threads that each take `shared` channels of one point, and their plan."""
    batch, channels, *sizes = input.shape
    points = math.prod(grid.shape[1:-1])
    counts = (batch, channels, math.prod(sizes), points, shared)
    plan = _PLAN.pack(padding, align_corners, *counts, *[*sizes[::-1], 1][:3])
    return batch * -(-channels // shared) * points, plan


@provides("grid_sampler")
def grid_sample(
    input: Tensor, grid: Tensor, mode: int, padding: int, align_corners: bool, result: Tensor
) -> None:
    count, plan = _plan(input, grid, padding, align_corners, _SHARED_CHANNELS)
    kernel("warping.cuh", "warp", input.dtype, input.ndim - 2, _TAPS[mode]).for_each(
        count, input.contiguous(), grid.contiguous(), result, count, plan
    )


@provides("_grid_sampler_backward")
def grid_sample_backward(
    grad: Tensor,
    input: Tensor,
    grid: Tensor,
    mode: int,
    padding: int,
    align_corners: bool,
    wanted: Sequence[bool],
    for_input: Tensor | None,
    for_grid: Tensor | None,
) -> None:
    sums = for_input
    if for_input is not None:
        is_half = input.itemsize == 2
        sums = tcore.zeros_like(for_input, dtype=tcore.float32) if is_half else for_input.zero_()
    if grad.numel():
        shared = _SHARED_CHANNELS if for_grid is None else input.shape[1]
        count, plan = _plan(input, grid, padding, align_corners, shared)
        operands = (grad.contiguous(), input.contiguous(), grid.contiguous())
        if sums is not None:
            note_unordered_sums()
        kernel("warping.cuh", "warp_backward", input.dtype, input.ndim - 2, _TAPS[mode]).for_each(
            count, *operands, sums, for_grid, count, plan
        )
    elif for_grid is not None:
        for_grid.zero_()
    if for_input is not None and sums is not None and sums is not for_input:
        for_input.copy_(sums)
