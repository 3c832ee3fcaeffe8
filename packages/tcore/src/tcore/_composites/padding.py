"""Borders of one value, or of elements taken from the tensor itself."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import tcore
from tcore import Tensor


def _coordinates(input: Tensor, start: int, end: int) -> Tensor:
    return tcore.arange(start, end, device=input.device)


def _reflect(input: Tensor, size: int, before: int, after: int) -> Tensor:
    if max(before, after) >= size:
        raise RuntimeError(f"to reflect, the widths {before} and {after} must be below {size}")
    last = size - 1
    return last - (last - _coordinates(input, -before, size + after).abs()).abs()


def _replicate(input: Tensor, size: int, before: int, after: int) -> Tensor:
    return _coordinates(input, -before, size + after).clamp(0, size - 1)


def _circular(input: Tensor, size: int, before: int, after: int) -> Tensor:
    """A negative width crops first, and what is left wraps around."""
    start = max(-before, 0)
    kept = size - start - max(-after, 0)
    if max(before, after) > kept:
        raise RuntimeError(
            f"to wrap around, the widths {before} and {after} must not exceed {kept}"
        )
    return _coordinates(input, -before - start, size + after - start) % max(kept, 1) + start


# For each mode, where along a dimension each element of the result comes from.
_SOURCES: dict[str, Callable[[Tensor, int, int, int], Tensor]] = {
    "reflect": _reflect,
    "replicate": _replicate,
    "circular": _circular,
}


def pad(input: Tensor, pad: Sequence[int], mode: str, value: float | None) -> Tensor:
    if mode == "constant":
        return tcore.constant_pad_nd(input, pad, 0 if value is None else value)
    shape, count = tuple(input.shape), len(pad) // 2
    if len(pad) % 2 or count > input.ndim:
        raise RuntimeError(f"expected at most a pair of widths for each size of {shape}, not {pad}")
    if mode not in _SOURCES:
        raise NotImplementedError(f"the mode {mode!r} is not constant, {', '.join(_SOURCES)}")
    if value:
        raise RuntimeError(f"the mode {mode!r} takes no value, but got {value}")
    if not 1 <= count <= 3 or input.ndim - count not in (1, 2):
        raise NotImplementedError(
            f"the mode {mode!r} pads one to three dimensions after the channels and an optional "
            f"batch, but got the widths {pad} for the shape {shape}"
        )
    if mode != "circular" and 0 in shape[-count - 1 :]:
        raise RuntimeError(f"only the batch may be empty, but the shape is {shape}")
    result = input
    for dim, before, after in zip(range(-1, -count - 1, -1), pad[::2], pad[1::2], strict=True):
        size = shape[dim]
        if size + before + after < (0 if mode == "circular" else 1):
            raise RuntimeError(f"the widths {before} and {after} crop all of the size {size}")
        result = result.index_select(dim, _SOURCES[mode](input, size, before, after))
    layout = {2: tcore.channels_last, 3: tcore.channels_last_3d}.get(count)
    keeps_layout = mode != "circular" and not input.is_contiguous()
    if layout is not None and keeps_layout and input.is_contiguous(memory_format=layout):
        return result.contiguous(memory_format=layout)
    return result
