"""Affine grids, and the gradients of sampling on a grid in ops that can be differentiated again."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import tcore
from tcore import Tensor, ops
from tcore._widening import wide

_LINEAR, _NEAREST, _CUBIC = range(3)
_ZEROS, _BORDER, _REFLECTION = range(3)


def _sample(rank: int, input: Tensor, grid: Tensor, mode: int, padding: int, align: bool) -> Tensor:
    if input.ndim != rank:
        raise RuntimeError(f"the input needs {rank} dimensions, but has shape {tuple(input.shape)}")
    return tcore.grid_sampler(input, grid, mode, padding, align)


def sample_images(input: Tensor, grid: Tensor, mode: int, padding: int, align: bool) -> Tensor:
    return _sample(4, input, grid, mode, padding, align)


def sample_volumes(input: Tensor, grid: Tensor, mode: int, padding: int, align: bool) -> Tensor:
    return _sample(5, input, grid, mode, padding, align)


def affine_grid(theta: Tensor, size: Sequence[int], align_corners: bool) -> Tensor:
    rank = len(size) - 2
    if rank not in (2, 3) or theta.shape != (size[0], rank, rank + 1):
        raise RuntimeError(
            "theta must be (N, 2, 3) for a size (N, C, H, W), or (N, 3, 4) for (N, C, D, H, W), "
            f"but got {tuple(theta.shape)} for {tuple(size)}"
        )
    centres = []
    for count in size[2:]:
        line = tcore.linspace(-1, 1, count, dtype=theta.dtype, device=theta.device)
        centres.append(line if align_corners and count > 1 else line * (count - 1) / max(count, 1))
    coordinates = tcore.meshgrid(*centres, indexing="ij")[::-1]
    points = tcore.stack([*coordinates, theta.new_ones(()).expand(size[2:])], -1)
    return (points.view(-1, rank + 1) @ theta.mT).reshape(size[0], *size[2:], rank).contiguous()


class _Tap(NamedTuple):
    """One pixel along one dimension. The slope is the weight's derivative in the coordinate."""

    pixel: Tensor
    weight: Tensor
    slope: Tensor


def _bring_inside(x: Tensor, size: int, padding: int, align: bool) -> tuple[Tensor, Tensor]:
    """Where the padding takes a position from, and the derivative of that."""
    rate = tcore.ones_like(x)
    if padding == _ZEROS:
        return x, rate
    low, period = (0.0, 2 * size - 2) if align else (-0.5, 2 * size)
    if padding == _REFLECTION and period:
        phase = (x - low).abs().fmod(period)
        returning = phase > period - phase
        rate = tcore.where((x < low) ^ returning, -rate, rate)
        x = tcore.where(returning, period - phase, phase) + low
    within = (x > 0) & (x < size - 1)
    return tcore.where(within, x, x.detach().nan_to_num(0).clamp(0, size - 1)), rate * within


def _cubic(distance: Tensor, is_near: bool) -> tuple[Tensor, Tensor]:
    a, d = -0.75, distance
    if is_near:
        return ((a + 2) * d - (a + 3)) * d * d + 1, (3 * (a + 2) * d - 2 * (a + 3)) * d
    return ((a * d - 5 * a) * d + 8 * a) * d - 4 * a, (3 * a * d - 10 * a) * d + 8 * a


def _taps(coordinate: Tensor, size: int, mode: int, padding: int, align: bool) -> list[_Tap]:
    half = (size - align) / 2
    x = (coordinate + 1) * half - (0 if align else 0.5)
    x, rate = _bring_inside(x, size, _ZEROS if mode == _CUBIC else padding, align)
    left, rate = x.detach().floor(), rate * half
    t = x - left
    if mode == _NEAREST:
        taps = [_Tap(x.detach().round(), tcore.ones_like(x), tcore.zeros_like(x))]
    elif mode == _LINEAR:
        taps = [_Tap(left, 1 - t, -rate), _Tap(left + 1, t, rate)]
    else:
        taps = []
        for step in (-1, 0, 1, 2):
            side = 1 if step <= 0 else -1
            weight, slope = _cubic(side * (t - step), step in (0, 1))
            pixel = _bring_inside(left + step, size, padding, align)[0]
            taps.append(_Tap(pixel, weight, slope * rate * side))
    masked = []
    for pixel, weight, slope in taps:
        inside = (pixel >= 0) & (pixel < size)
        masked.append(_Tap(tcore.where(inside, pixel, 0).long(), weight * inside, slope * inside))
    return masked


def backward(
    grad_output: Tensor,
    input: Tensor,
    grid: Tensor,
    mode: int,
    padding: int,
    align: bool,
    output_mask: Sequence[bool],
) -> tuple[Tensor | None, Tensor | None]:
    g, x, points = [
        tcore.empty(t.shape, dtype=t.dtype, device="meta") for t in (grad_output, input, grid)
    ]
    ops._grid_sampler_backward(g, x, points, mode, padding, align, output_mask)  # checks them
    grad, planes = wide(grad_output).flatten(2), wide(input).flatten(2)
    coordinates = wide(grid).flatten(1, -2).unsqueeze(1).unbind(-1)
    sizes = input.shape[:1:-1]
    axes = [
        _taps(x, size, mode, padding, align) for x, size in zip(coordinates, sizes, strict=True)
    ]
    for_input, for_grid = tcore.zeros_like(planes), [tcore.zeros_like(x) for x in coordinates]
    for taps in itertools.product(*axes):
        index = taps[0].pixel
        for axis in range(1, len(taps)):
            index = index + taps[axis].pixel * math.prod(sizes[:axis])
        index = index.expand(grad.shape)
        weights = [tap.weight for tap in taps]
        if output_mask[0]:
            for_input = for_input.scatter_add(2, index, math.prod(weights, start=grad))
        if output_mask[1]:
            pull = (planes.gather(2, index) * grad).sum(1, keepdim=True)
            for axis, tap in enumerate(taps):
                others = weights[:axis] + weights[axis + 1 :]
                for_grid[axis] = for_grid[axis] + math.prod(others, start=pull * tap.slope)
    return (
        for_input.reshape(input.shape).to(input.dtype) if output_mask[0] else None,
        tcore.stack(for_grid, -1).view(grid.shape).to(grid.dtype) if output_mask[1] else None,
    )
