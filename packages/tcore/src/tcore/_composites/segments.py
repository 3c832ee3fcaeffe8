"""Reductions over consecutive runs of a dimension."""

from __future__ import annotations

import math
from typing import Any

import tcore
from tcore import Tensor
from tcore._composites.views import wrap_dim
from tcore._slabs import is_large_plain, spans
from tcore._widening import Slabs, slabbed, wide, widens_itself

# For each name: the reduction of `scatter_reduce`, and the result for an empty run.
_REDUCTIONS = {
    "sum": ("sum", 0.0),
    "mean": ("sum", 0.0),
    "prod": ("prod", 1.0),
    **dict.fromkeys(["max", "amax"], ("amax", -math.inf)),
    **dict.fromkeys(["min", "amin"], ("amin", math.inf)),
}


def _bounds(
    data: Tensor, runs: Tensor, are_lengths: bool, axis: int, checks: bool
) -> tuple[Tensor, Tensor]:
    """Where the first run of each row starts, and where every run ends."""
    if runs.dtype not in (tcore.int32, tcore.int64):
        raise NotImplementedError(f"lengths and offsets must be int32 or int64, not {runs.dtype}")
    if runs.ndim != axis + 1 or not data.ndim or runs.shape[:-1] != data.shape[:axis]:
        raise RuntimeError(
            f"for axis {axis} of shape {tuple(data.shape)}, lengths or offsets need the sizes"
            f" before it and one more, not {tuple(runs.shape)}"
        )
    if not are_lengths:
        return runs[..., :1].long(), runs[..., 1:].long()
    if checks and ((runs < 0).any() or (runs.sum(-1) != data.shape[axis]).any()):
        raise RuntimeError(
            f"the lengths must not be negative, and must add up to {data.shape[axis]} in each row"
        )
    return runs.new_zeros((*runs.shape[:-1], 1), dtype=tcore.int64), runs.cumsum(-1)


def _slots(first: Tensor, ends: Tensor, start: int, length: int) -> Tensor:
    """The run of each position in a span, from 1. Slot 0 and the last are outside every run."""
    positions = tcore.arange(start, start + length, device=ends.device)
    positions = positions.expand(*ends.shape[:-1], length)
    return tcore.searchsorted(ends, positions, right=True) + (positions >= first)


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
    first, ends = _bounds(data, runs, offsets is None, axis, not (unsafe or data.is_meta))
    trailing = (..., *[None] * (data.ndim - axis - 1))
    how, identity = _REDUCTIONS[reduce]
    shape = [*data.shape[:axis], ends.shape[-1] + 2, *data.shape[axis + 1 :]]
    dtype = tcore.promote_types(data.dtype, tcore.float32)
    totals = data.new_full(shape, identity if initial is None else initial, dtype=dtype)

    def slots_and_values(start: int, length: int) -> tuple[Tensor, Tensor]:
        values = wide(data.narrow(axis, start, length))
        return _slots(first, ends, start, length)[trailing].expand(values.shape), values

    if is_large_plain(data):
        for span in spans(data.shape[axis], 64):
            totals.scatter_reduce_(axis, *slots_and_values(*span), how)
    else:
        totals = totals.scatter_reduce(axis, *slots_and_values(0, data.shape[axis]), how)
    result = totals.narrow(axis, 1, ends.shape[-1])
    if reduce == "mean":
        counts = ends.diff(prepend=first)[trailing]
        result = result / (counts if initial is None else counts.clamp_min(1))
    return result.contiguous()
