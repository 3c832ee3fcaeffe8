"""Views, copies and conversions."""

from __future__ import annotations

from typing import Any

import tcore
from tnn.onnx import _layout
from tnn.onnx._builder import Builder, Sym, Unsupported, fixed
from tnn.onnx._layout import arange, cut, expand, movedim, permute, reshape, transpose, unsqueeze
from tnn.onnx._rules.table import define, rule


def _listed(item: Any) -> list[Any]:
    return list(item) if isinstance(item, tuple) else [item]


define(
    {
        "alias detach clone contiguous positive real conj conj_physical": lambda g, x: x,
        "to _to_copy": lambda g, x, *args, **kwargs: x.to(g.dtype),
        "copy_": lambda g, x, source, wait: expand(_fitted(g.const(source, x.dtype), x), x.sizes()),
        "view reshape _unsafe_view _reshape_copy": lambda g, x, sizes: reshape(x, sizes),
        "view_as reshape_as": lambda g, x, other: reshape(x, other.sizes()),
        "flatten": lambda g, x, start, end: _layout.flatten(x, start, end),
        "unflatten": lambda g, x, dim, sizes: _layout.unflatten(x, dim, sizes),
        "unsqueeze": lambda g, x, dim: unsqueeze(x, fixed(dim, "dimension")),
        "expand": lambda g, x, sizes: expand(x, sizes),
        "permute": lambda g, x, dims: permute(x, dims),
        "transpose swapaxes swapdims": lambda g, x, first, second: transpose(x, first, second),
        "t T": lambda g, x: permute(x, range(x.rank)[::-1]),
        "mT": lambda g, x: transpose(x),
        "movedim": lambda g, x, source, target: movedim(x, _listed(source), _listed(target)),
        "select": lambda g, x, dim, index: _layout.select(x, dim, index),
        "slice": lambda g, x, dim, start, end, step: cut(x, dim, start, end, step),
        "split_with_sizes": lambda g, x, sizes, dim: _layout.split(x, dim, sizes),
    }
)


def _fitted(source: Sym, target: Sym) -> Sym:
    return _layout.squeeze(source, *range(source.rank - target.rank))


@rule("view.dtype")
def _reinterpret(g: Builder, x: Sym, dtype: tcore.dtype) -> Sym:
    if dtype != x.dtype:
        raise Unsupported("ONNX Runtime cannot read the bytes of a tensor as another dtype")
    return x


@rule("squeeze")
def _squeeze(g: Builder, x: Sym, dims: Any = None) -> Sym:
    """A graph's ranks are fixed, so the same dimensions must go as did in the example."""
    example = g.node.args[0].shape
    chosen = range(x.rank) if dims is None or not x.rank else list(map(x.axis, _listed(dims)))
    for dim in chosen:
        if isinstance(size := x.size(dim), Sym):
            is_one = example[dim] == 1
            condition = g.equal(size, 1) if is_one else ~g.equal(size, 1)
            pins = condition in g.pinning
            g.require(condition, f"squeeze {'dropped' if is_one else 'kept'} a dimension", pins)
    return _layout.squeeze(x, *(dim for dim in chosen if example[dim] == 1))


@rule("narrow")
def _narrow(g: Builder, x: Sym, dim: int, start: Any, length: Any) -> Sym:
    start, length = (g.scalar(item) if isinstance(item, Sym) else item for item in (start, length))
    start = g.where(start < 0, start + x.size(dim), start)
    g.require(start + length <= x.size(dim), "narrow stayed inside its input")
    dims = [length if i == x.axis(dim) else None for i in range(x.rank)]
    return g.refine(cut(x, dim, start, start + length), dims)


@rule("split")
def _split(g: Builder, x: Sym, step: Any, dim: int) -> list[Sym]:
    if isinstance(step, tuple):
        return _layout.split(x, dim, step)
    count, size = len(g.node.outputs), x.size(dim)
    last = size - step * (count - 1)
    fits = last <= step if count == 1 else (last > 0) & (last <= step)
    g.require(fits, f"a split gave {count} tensors", pins=not isinstance(step, Sym))
    return _layout.split(x, dim, [step] * (count - 1) + [last])


@rule("chunk")
def _chunk(g: Builder, x: Sym, chunks: Any, dim: int) -> list[Sym]:
    size = x.size(dim)
    if isinstance(size, int) and size == 0:
        return [x] * len(g.node.outputs)
    return _split(g, x, (size + (chunks - 1)) // chunks, dim)


@rule("unbind")
def _unbind(g: Builder, x: Sym, dim: int) -> list[Sym]:
    count = len(g.node.outputs)
    g.require(g.equal(x.size(dim), count), f"unbind gave {count} tensors", pins=True)
    return [_layout.select(x, dim, i) for i in range(count)]


@rule("diagonal")
def diagonal(g: Builder, x: Sym, offset: Any, first: int, second: int) -> Sym:
    x = movedim(x, [first, second], [-2, -1])
    x = cut(cut(x, -2, g.maximum(-offset, 0)), -1, g.maximum(offset, 0))
    rows, columns = x.sizes()[-2:]
    positions = arange(g, rows if rows is columns else g.minimum(rows, columns)) * (columns + 1)
    return g.op("Gather", _layout.flatten(x, -2), positions, axis=x.rank - 2)


def windows_of(x: Sym, dim: int, size: Any, step: Any, dilation: Any = 1) -> Sym:
    """One dimension as two: the windows, and the places in a window."""
    g, span = x.g, (size - 1) * dilation + 1
    starts = arange(g, (x.size(dim) - span) // step + 1) * step
    return g.op("Gather", x, unsqueeze(starts, 1) + arange(g, size) * dilation, axis=x.axis(dim))


@rule("unfold")
def _unfold(g: Builder, x: Sym, dim: int, size: Any, step: Any) -> Sym:
    if x.rank == 0:
        return cut(reshape(x, [1]), 0, 0, size)
    return movedim(windows_of(x, dim, size, step), [x.axis(dim) + 1], [-1])
