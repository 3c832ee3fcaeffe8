"""Tensors that list things: tuples of elements, positions in a triangle, and spaced values."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence

import tcore
from tcore import Tensor, ops
from tcore._slabs import tabulate

Dtype = tcore.dtype | None
Device = tcore.device | None


def _check_vectors(tensors: Sequence[Tensor]) -> None:
    if not tensors or any(tensor.ndim != 1 for tensor in tensors):
        shapes = [tuple(tensor.shape) for tensor in tensors]
        raise RuntimeError(f"each tensor must be a vector, but the shapes are {shapes}")


def cartesian_prod(tensors: Sequence[Tensor]) -> Tensor:
    _check_vectors(tensors)
    if len(tensors) == 1:
        return tensors[0]
    return tcore.stack(ops.meshgrid(tensors), -1).flatten(0, -2)


def _runs(starts: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Runs of consecutive integers, end to end: the run that each is in, and its value."""
    owners = ops.repeat_interleave.Tensor(lengths)
    values = (starts + lengths - lengths.cumsum(0)).index_select(0, owners)
    return owners, values.add_(ops.arange(owners.numel()))


def combinations(input: Tensor, r: int, with_replacement: bool) -> Tensor:
    _check_vectors([input])
    if r < 0:
        raise RuntimeError(f"r must not be negative, but it is {r}")
    if r == 0:
        return input.new_empty(0)
    size, gap = input.numel(), 0 if with_replacement else 1
    count = math.comb(size + (r - 1) * (1 - gap), r)
    if not count:
        return input[:0].unsqueeze(1).expand(0, r).clone()
    ops.empty((count, r), dtype=input.dtype, device=input.device)  # fail before the work is done
    # Each round extends every prefix by each position that leaves room for the rounds to come.
    chosen, starts = input.new_empty((1, 0)), ops.zeros((1,), dtype=tcore.int64)
    for remaining in reversed(range(r)):
        prefixes, positions = _runs(starts, size - gap * remaining - starts)
        column = input.index_select(0, positions.to(input.device)).unsqueeze(1)
        chosen = tcore.cat([chosen.index_select(0, prefixes.to(input.device)), column], 1)
        starts = positions + gap
    return chosen


def _triangle_indices(
    lower: bool, rows: int, columns: int, offset: int, dtype: Dtype, device: Device
) -> Tensor:
    if rows < 0 or columns < 0:
        raise RuntimeError(f"row and col must not be negative, but they are {rows} and {columns}")
    if dtype not in (None, tcore.int32, tcore.int64):
        raise NotImplementedError(f"dtype must be int32 or int64, not {dtype}")
    # Only rows that have elements are visited, however large the matrix is.
    first, end = (max(-offset, 0), rows) if lower else (0, min(rows, columns - offset))
    if first >= end or not columns:
        return ops.empty((2, 0), dtype=dtype or tcore.int64, device=device)
    diagonal = ops.arange(end - first) + min(first + offset, columns)
    starts = tcore.zeros_like(diagonal) if lower else diagonal.clamp_min(0)
    lengths = diagonal.clamp_max(columns - 1) + 1 if lower else columns - starts
    ends = lengths.cumsum(0)
    # Both coordinates are running sums of steps, which differ only where a row begins.
    steps = ops.empty((2, int(ends[-1])), dtype=dtype or tcore.int64, device=ends.device)
    steps[0], steps[1] = 0, 1
    steps[0, 0], steps[1, 0] = first, starts[0]
    steps[0, ends[:-1]] = 1
    steps[1, ends[:-1]] = (starts.diff() - lengths[:-1] + 1).to(steps.dtype)
    for coordinate in range(2):
        steps[coordinate].cumsum_(0)
    return steps.to(device)


def tril_indices(row: int, col: int, offset: int, dtype: Dtype, device: Device) -> Tensor:
    return _triangle_indices(True, row, col, offset, dtype, device)


def triu_indices(row: int, col: int, offset: int, dtype: Dtype, device: Device) -> Tensor:
    return _triangle_indices(False, row, col, offset, dtype, device)


def _number(end: Tensor | complex) -> complex:
    if not isinstance(end, Tensor):
        return end
    if end.ndim:
        raise RuntimeError(f"an end must have no dimensions, but has shape {tuple(end.shape)}")
    number: complex = end.item()
    return number


def linspace(
    start: Tensor | complex, end: Tensor | complex, steps: int, dtype: Dtype, device: Device
) -> Tensor:
    if device is None:
        device = next(bound.device for bound in (start, end) if isinstance(bound, Tensor))
    return ops.linspace(_number(start), _number(end), steps, dtype=dtype, device=device)


def logspace(
    start: Tensor | complex,
    end: Tensor | complex,
    steps: int,
    base: float,
    dtype: Dtype,
    device: Device,
) -> Tensor:
    start, end = _number(start), _number(end)
    dtype = ops.linspace(start, end, steps, dtype=dtype, device="meta").dtype
    if steps > 1 and not (dtype.is_floating_point or dtype.is_complex):
        start, end = tcore.tensor([start, end], dtype=tcore.float64).trunc().tolist()
    widest = tcore.promote_types(dtype, tcore.float64)
    low, high = start, end

    def powers(first: int, count: int) -> Tensor:
        if count == steps:
            return ops.pow(base, ops.linspace(low, high, steps, dtype=widest, device=device))
        # As in linspace, each half is counted from its own end.
        last, step = steps - 1, (high - low) / (steps - 1)
        i = ops.arange(first, first + count, dtype=tcore.float64, device=device)
        exponents = ops.where(2 * i < last, low + step * i, high - step * (last - i))
        return ops.pow(base, exponents.to(widest))

    return tabulate(steps, dtype, device, powers)


def closed_range(start: float, end: float, step: float, dtype: Dtype, device: Device) -> Tensor:
    warnings.warn("range is deprecated; use arange, which leaves out the end", stacklevel=2)
    dtype = dtype or tcore.get_default_dtype()
    ops.arange(start, end, step, dtype=dtype, device="meta")  # has the same conditions
    if dtype.is_floating_point:

        def values(first: int, count: int) -> Tensor:
            counts = ops.arange(first, first + count, dtype=tcore.float64, device=device)
            return counts * step + start

        return tabulate(int((end - start) / step) + 1, dtype, device, values)
    step = int(min(max(step, -(2**63)), 2**63 - 1))
    return ops.arange(
        int(start), int(end) + (1 if step > 0 else -1), step, dtype=dtype, device=device
    )
