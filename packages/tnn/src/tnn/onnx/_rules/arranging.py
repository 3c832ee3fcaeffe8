"""Joining, repeating, padding and reordering."""

from __future__ import annotations

from typing import Any

import tcore
from tnn.onnx import _layout
from tnn.onnx._builder import LAST, Builder, Sym, fixed
from tnn.onnx._layout import arange, cut, expand, flatten, movedim, reshape, unflatten, unsqueeze
from tnn.onnx._rules.table import rule
from tnn.onnx._rules.views import diagonal


@rule("cat")
def _cat(g: Builder, parts: tuple[Sym, ...], dim: int) -> Sym:
    rank = len(g.node.outputs[0].shape)  # an empty vector may stand beside any rank
    return _layout.cat([part.to(g.dtype) for part in parts if part.rank == rank], dim)


@rule("stack")
def _stack(g: Builder, parts: tuple[Sym, ...], dim: int) -> Sym:
    return _layout.stack([part.to(g.dtype) for part in parts], fixed(dim, "dimension"))


@rule("flip")
def _flip(g: Builder, x: Sym, dims: tuple[int, ...]) -> Sym:
    if not dims or not x.rank:
        return x
    back = [-1] * len(dims)
    return g.op("Slice", x, back, [-LAST] * len(dims), _layout.axes(x, dims), back, shape=x.shape)


@rule("roll")
def _roll(g: Builder, x: Sym, shifts: tuple[Any, ...], dims: tuple[int, ...]) -> Sym:
    if not dims:
        return reshape(_roll(g, flatten(x), shifts, (0,)), x.sizes())
    for shift, dim in zip(shifts, dims, strict=True):
        at = -shift % g.maximum(x.size(dim), 1)
        x = g.refine(_layout.cat([cut(x, dim, at), cut(x, dim, 0, at)], dim), x.shape)
    return x


@rule("repeat tile")
def _repeat(g: Builder, x: Sym, counts: tuple[Any, ...]) -> Sym:
    x = unsqueeze(x, *range(len(counts) - x.rank))
    counts = (1,) * (x.rank - len(counts)) + counts
    sizes = [size * count for size, count in zip(x.sizes(), counts, strict=True)]
    return g.op("Tile", x, counts, shape=sizes) if counts else x


def repeat_each(x: Sym, dim: int, count: Any) -> Sym:
    dim = x.axis(dim)
    sizes = [count if i == dim + 1 else -1 for i in range(x.rank + 1)]
    return flatten(expand(unsqueeze(x, dim + 1), sizes), dim, dim + 1)


@rule("repeat_interleave")
def _repeat_interleave(g: Builder, x: Sym, counts: Any, dim: Any, output_size: Any) -> Sym:
    x, dim = (flatten(x), 0) if dim is None else (x, dim)
    if not isinstance(counts, Sym) or counts.rank == 0:
        return repeat_each(x, dim, g.const(counts) if isinstance(counts, Sym) else counts)
    return g.op("Gather", x, _owners(g, expand(counts, [x.size(dim)])), axis=x.axis(dim))


@rule("repeat_interleave.Tensor")
def _owners(g: Builder, counts: Sym, output_size: Any = None) -> Sym:
    """A place belongs to the item whose number is that of the runs that have ended by it."""
    counts = counts.to(tcore.int64)
    ends = g.op("CumSum", counts, g.const(0))
    places = unsqueeze(arange(g, _layout.reduce("ReduceSum", counts)), 1)
    return _layout.reduce("ReduceSum", (ends <= places).to(tcore.int64), 1)


def triangle(g: Builder, rows: Any, columns: Any, offset: Any = 0, upper: bool = False) -> Any:
    limits, places = unsqueeze(arange(g, rows), 1) + offset, arange(g, columns)
    return places >= limits if upper else places <= limits


@rule("tril triu")
def _triangle(g: Builder, x: Sym, offset: Any) -> Any:
    upper = g.node.op.name.startswith("triu")
    if g.opset >= 14 and x.dtype in (tcore.float32, tcore.float64, tcore.int64):
        return g.op("Trilu", x, g.scalar(offset), upper=int(upper))
    return g.where(triangle(g, x.size(-2), x.size(-1), offset, upper), x, 0)


@rule("diag_embed")
def _diag_embed(g: Builder, x: Sym, offset: int, first: int, second: int) -> Sym:
    offset, places = fixed(offset, "offset"), arange(g, x.size(-1))
    square = g.where(g.equal(unsqueeze(places, 1), places), unsqueeze(x, -1), 0)
    below, above = max(-offset, 0), max(offset, 0)
    return movedim(_layout.pad(square, [below, above], [above, below]), [-2, -1], [first, second])


@rule("diag")
def _diag(g: Builder, x: Sym, offset: int) -> Sym:
    return (_diag_embed if x.rank == 1 else diagonal)(g, x, offset, 0, 1)


@rule("constant_pad_nd")
def _constant_pad(g: Builder, x: Sym, widths: tuple[Any, ...], value: Any) -> Sym:
    wide = x.to(tcore.int32) if x.dtype in (tcore.bool, tcore.int16) else x
    return _layout.pad(wide, widths[::2][::-1], widths[1::2][::-1], g.const(value, x.dtype))


@rule("border_pad")
def _border_pad(g: Builder, x: Sym, widths: tuple[Any, ...], mode: str) -> Sym:
    before, after = widths[::2][::-1], widths[1::2][::-1]
    crops = any(isinstance(width, Sym) or width < 0 for width in widths)
    if mode != "circular" and not crops:
        return _layout.pad(x, before, after, mode="reflect" if mode == "reflect" else "edge")
    for dim, (left, right) in enumerate(zip(before, after, strict=True), x.rank - len(before)):
        size = x.size(dim)
        places = arange(g, size + left + right) - left
        if mode == "circular":
            first = g.maximum(-left, 0)
            places = (places - first) % (size - first - g.maximum(-right, 0)) + first
        elif mode == "reflect":
            places = (size - 1) - g.op("Abs", (size - 1) - g.op("Abs", places))
        else:
            places = g.minimum(g.maximum(places, 0), size - 1)
        x = g.op("Gather", x, places, axis=dim)
    return x


@rule("pixel_shuffle")
def _pixel_shuffle(g: Builder, x: Sym, factor: Any) -> Sym:
    if x.rank == 4 and x.dtype == tcore.float32:
        return g.op("DepthToSpace", x, blocksize=factor, mode="CRD")
    parts = movedim(unflatten(x, -3, [-1, factor, factor]), [-4, -3], [-3, -1])
    return flatten(flatten(parts, -2), -3, -2)


@rule("pixel_unshuffle")
def _pixel_unshuffle(g: Builder, x: Sym, factor: Any) -> Sym:
    *rest, height, width = x.sizes()
    parts = reshape(x, [*rest, height // factor, factor, width // factor, factor])
    return flatten(movedim(parts, [-3, -1], [-4, -3]), -5, -3)


@rule("channel_shuffle")
def _channel_shuffle(g: Builder, x: Sym, groups: Any) -> Sym:
    return flatten(_layout.transpose(unflatten(x, 1, [groups, -1]), 1, 2), 1, 2)
