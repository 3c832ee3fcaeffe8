"""Reductions over consecutive runs of a dimension."""

from __future__ import annotations

import math
from typing import Any

import tcore
from tcore import Tensor
from tcore._composites.views import wrap_dim
from tcore._slabs import fill_by_slabs, is_large_plain, spans
from tcore._widening import Slabs, slabbed, wide, widens_itself

_MANY_RUNS = 1 << 13

# For each name: the reduction of `scatter_reduce`, and the result for an empty run.
_REDUCTIONS = {
    "sum": ("sum", 0.0),
    "mean": ("sum", 0.0),
    "prod": ("prod", 1.0),
    **dict.fromkeys(["max", "amax"], ("amax", -math.inf)),
    **dict.fromkeys(["min", "amin"], ("amin", math.inf)),
}


def _check_runs(data: Tensor, runs: Tensor, axis: int, checks_lengths: bool) -> None:
    if runs.dtype not in (tcore.int32, tcore.int64):
        raise NotImplementedError(f"lengths and offsets must be int32 or int64, not {runs.dtype}")
    if runs.ndim != axis + 1 or not data.ndim or runs.shape[:-1] != data.shape[:axis]:
        raise RuntimeError(
            f"for axis {axis} of shape {tuple(data.shape)}, lengths or offsets need the sizes"
            f" before it and one more, not {tuple(runs.shape)}"
        )
    if checks_lengths and (
        (runs.numel() and runs.min() < 0) or (runs.sum(-1) != data.shape[axis]).any()
    ):
        raise RuntimeError(
            f"the lengths must not be negative, and must add up to {data.shape[axis]} in each row"
        )


def _reduce_runs(data: Tensor, bounds: Tensor, reduce: str, initial: float | None) -> Tensor:
    """`bounds` has where each run starts, and then where the last one ends."""
    axis = bounds.ndim - 1
    trailing = (..., *[None] * (data.ndim - axis - 1))
    how, identity = _REDUCTIONS[reduce]
    shape = [*data.shape[:axis], bounds.shape[-1] + 1, *data.shape[axis + 1 :]]
    dtype = tcore.promote_types(data.dtype, tcore.float32)
    totals = data.new_full(shape, identity if initial is None else initial, dtype=dtype)

    def slots_and_values(start: int, length: int) -> tuple[Tensor, Tensor]:
        values = wide(data.narrow(axis, start, length))
        positions = tcore.arange(start, start + length, device=data.device)
        # The first slot and the last take what lies outside every run.
        slots = tcore.searchsorted(bounds, positions.expand(values.shape[: axis + 1]), right=True)
        return slots[trailing].expand(values.shape), values

    if is_large_plain(data):
        for span in spans(data.shape[axis], 64):
            totals.scatter_reduce_(axis, *slots_and_values(*span), how)
    else:
        totals = totals.scatter_reduce(axis, *slots_and_values(0, data.shape[axis]), how)
    result = totals.narrow(axis, 1, bounds.shape[-1] - 1)
    if reduce == "mean":
        counts = bounds.diff()[trailing]
        result = result / (counts if initial is None else counts.clamp_min(1))
    return result.contiguous()


def _bounds(lengths: Tensor) -> Tensor:
    return tcore.constant_pad_nd(lengths.cumsum(-1), (1, 0))


def _reduce_many_runs(
    data: Tensor, runs: Tensor, are_lengths: bool, reduce: str, initial: float | None
) -> Tensor:
    """Along the first dimension, a block of runs at a time."""
    end = 0

    def block(start: int, count: int) -> Tensor:
        nonlocal end
        if are_lengths:
            bounds = _bounds(runs[start : start + count]) + end
        else:
            bounds = runs[start : start + count + 1].long()
        first, end = max(int(bounds[0]), 0), max(int(bounds[-1]), 0)
        return _reduce_runs(data[first:end], bounds - first, reduce, initial)

    return fill_by_slabs(data.new_empty((len(runs) - (not are_lengths), *data.shape[1:])), 0, block)


def _trailing_slabs(data: Tensor, *arguments: Any) -> Slabs:
    axis = wrap_dim(arguments[4], data.ndim)
    return Slabs(1, tuple(range(axis + 1)))


@widens_itself
@slabbed(_trailing_slabs)
def segment_reduce(
    data: Tensor,
    reduce: str,
    lengths: Tensor | None,
    indices: Tensor | None,
    offsets: Tensor | None,
    axis: int,
    unsafe: bool,
    initial: float | None,
) -> Tensor:
    if reduce not in _REDUCTIONS:
        raise RuntimeError(f"reduce must be one of {list(_REDUCTIONS)}, not {reduce!r}")
    runs = lengths if offsets is None else offsets
    if runs is None or indices is not None:
        raise RuntimeError("pass lengths or offsets; indices is not implemented")
    if not data.is_floating_point():
        raise NotImplementedError(f"expected floating data, not {data.dtype}")
    axis = wrap_dim(axis, data.ndim)
    are_lengths = offsets is None
    _check_runs(data, runs, axis, are_lengths and not (unsafe or data.is_meta))
    if axis == 0 and len(runs) > _MANY_RUNS and is_large_plain(data):
        return _reduce_many_runs(data, runs, are_lengths, reduce, initial)
    return _reduce_runs(data, _bounds(runs) if are_lengths else runs.long(), reduce, initial)
