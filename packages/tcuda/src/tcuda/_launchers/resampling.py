"""Resizing and its gradient. The taps are worked out on the GPU, so nothing is copied to it."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import NamedTuple

import tcore
from tcore import Tensor
from tcuda import _C
from tcuda._kernel import THREADS, kernel, layout
from tcuda._launchers import provides

# All as in kernels/resampling.cuh.
_FILE = "resampling.cuh"
_FILTERS = ("nearest", "nearest-exact", "linear", "cubic", "linear-aa", "cubic-aa", "lanczos-aa")
_AXIS = struct.Struct("6qd3P")
_MOST_AXES, _CHANNELS, _RUN_BYTES = 3, 4, 16

_RADII = {"linear-aa": 1, "cubic-aa": 2, "lanczos-aa": 3}


class _Axis(NamedTuple):
    dim: int
    input: int
    output: int
    filter: str
    align_corners: bool
    scale: float

    def is_identity(self, dtype: tcore.dtype) -> bool:
        stretches = not self.align_corners and self.scale > 0 and self.scale != 1
        moves = stretches and self.filter == "cubic" and dtype != tcore.uint8
        return self.input == self.output and not moves

    def widest(self) -> int:
        """At least the number of inputs that one output takes."""
        if self.filter not in _RADII:
            return {"linear": 2, "cubic": 4}.get(self.filter, 1)
        if self.align_corners:
            step = (self.input - 1) / (self.output - 1) if self.output > 1 else 0
        else:
            step = 1 / self.scale if self.scale > 0 else self.input / self.output
        return min(int(2 * _RADII[self.filter] * max(step, 1)) + 3, self.input)


class _Taps:
    """The tables of up to three axes. `described` is what a kernel takes, and points into them."""

    def __init__(
        self, axes: Sequence[_Axis], source: Tensor, dtype: tcore.dtype, transposed: bool
    ) -> None:
        rows = [axis.output + transposed * axis.input for axis in axes]
        self._runs = source.new_empty(sum(rows) * _RUN_BYTES, dtype=tcore.uint8)
        self.weights = source.new_empty(sum(a.output * a.widest() for a in axes), dtype=dtype)
        runs, weights, described = self._runs.data_ptr(), self.weights.data_ptr(), b""
        for axis, count in zip(axes, rows, strict=True):
            described += _AXIS.pack(
                axis.input,
                axis.output,
                axis.widest(),
                source.stride(axis.dim),
                _FILTERS.index(axis.filter),
                axis.align_corners,
                axis.scale,
                runs,
                runs + axis.output * _RUN_BYTES if transposed else 0,
                weights,
            )
            runs += count * _RUN_BYTES
            weights += axis.output * axis.widest() * dtype.itemsize
        self.described = described.ljust(_MOST_AXES * _AXIS.size, b"\0")
        blocks = [_C.blocks_for(max(rows)), len(axes)]
        kernel(_FILE, "resampling_taps", dtype).launch(blocks, [THREADS], self.described)


def _walk(
    source: Tensor, result: Tensor, axes: Sequence[_Axis], channels: int, counted: Sequence[int]
) -> tuple[int, bytes]:
    """Steps through the result, in the order of its memory and some `channels` at a time.

    The operands are the source without its resized dimensions, the result, and the position along
    each of the `counted` dimensions.
    """
    dims, resized = range(result.ndim), {axis.dim for axis in axes}
    shape, strides = list(result.shape), result.stride()
    operands = [[0 if d in resized else step for d, step in enumerate(source.stride())], [*strides]]
    operands += [[int(d == dim) for d in dims] for dim in counted]
    shape[1] = -(-shape[1] // channels)
    for steps in operands:
        steps[1] *= channels
    order = sorted(dims, key=strides.__getitem__, reverse=True)
    walk = layout([shape[d] for d in order], [[steps[d] for d in order] for steps in operands])
    return result.numel() // result.shape[1] * shape[1], walk


def _resize_along(axes: Sequence[_Axis], source: Tensor, result: Tensor, transposed: bool) -> None:
    dims = [axis.dim for axis in axes]
    if source.dtype == tcore.uint8 and not axes[0].filter.startswith("nearest"):
        taps = _Taps(axes, source, tcore.float64, False)
        count, walk = _walk(source, result, axes, 1, dims)
        kernel(_FILE, "resample_bytes").for_each(
            count, source, result, walk, taps.described, taps.weights.amax()
        )
        return
    taps = _Taps(axes, source, tcore.promote_types(source.dtype, tcore.float32), transposed)
    count, walk = _walk(source, result, axes, _CHANNELS, [1, *dims])
    channels = (source.shape[1], source.stride(1), result.stride(1))
    kernel(_FILE, "resample", source.dtype, result.dtype, len(axes), transposed).for_each(
        count, source, result, walk, taps.described, *channels
    )


def _resize(
    source: Tensor,
    name: str,
    align_corners: bool,
    scales: Sequence[float],
    transposed: bool,
    result: Tensor,
) -> None:
    if result.numel() == 0:
        return
    inputs, outputs = (result.shape, source.shape) if transposed else (source.shape, result.shape)
    axes = [
        _Axis(d, inputs[d], outputs[d], name, align_corners, scales[d - 2] if scales else 0)
        for d in range(2, source.ndim)
    ]
    axes = [axis for axis in axes if not axis.is_identity(source.dtype)]
    if not axes:
        result.copy_(source)
        return
    # Wide filters take a pass for each axis, the last first. So do bytes, which each pass rounds.
    is_bytes = source.dtype == tcore.uint8
    is_narrow = name.startswith("nearest") or not (is_bytes or name in _RADII)
    together = _MOST_AXES if is_narrow else 1
    between = source.dtype if is_bytes else tcore.promote_types(source.dtype, tcore.float32)
    while len(axes) > together:
        axes, now = axes[:-together], axes[-together:]
        shape = [*source.shape[: now[0].dim], *result.shape[now[0].dim :]]
        halfway = source.new_empty(shape, dtype=between)
        _resize_along(now, source, halfway, transposed)
        source = halfway
    _resize_along(axes, source, result, transposed)


@provides("_resample")
def resample(
    input: Tensor,
    shape: Sequence[int],
    name: str,
    align_corners: bool,
    scales: Sequence[float],
    result: Tensor,
) -> None:
    _resize(input, name, align_corners, scales, False, result)


@provides("_resample_backward")
def resample_backward(
    grad: Tensor,
    shape: Sequence[int],
    name: str,
    align_corners: bool,
    scales: Sequence[float],
    result: Tensor,
) -> None:
    _resize(grad, name, align_corners, scales, True, result)
