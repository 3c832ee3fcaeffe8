"""Shapes, slices and fills for the rules, keeping what is known of each dimension."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import numpy_helper

import tcore
from tnn.onnx._builder import LAST, Builder, Sym


def _is(size: Any, number: int) -> bool:
    return not isinstance(size, Sym) and size == number


def _dimension(size: Any) -> Any:
    return size.label if isinstance(size, Sym) else size


def reshape(x: Sym, sizes: Sequence[Any]) -> Sym:
    g, sizes = x.g, list(sizes)
    dims = [_dimension(size) for size in sizes]
    if -1 in dims:
        at, rest = dims.index(-1), [dim for dim in dims if dim != -1]
        dims[at] = None if None in rest or x.known_shape is None else g.quotient(x.shape, rest)
        sizes[at] = dims[at] if isinstance(dims[at], int) else -1
    if tuple(dims) == x.known_shape:
        return x
    # Without allowzero, a size of 0 means that of the input, and allowzero does not go with -1.
    may_be_zero = any(isinstance(size, Sym) or size == 0 for size in sizes)
    exact = may_be_zero and g.opset >= 14 and not any(_is(size, -1) for size in sizes)
    return g.op("Reshape", x, sizes, shape=dims, **({"allowzero": 1} if exact else {}))


def flatten(x: Sym, start: int = 0, end: int = -1) -> Sym:
    sizes, start, end = x.sizes(), x.axis(start), x.axis(end) + 1
    return reshape(x, [*sizes[:start], math.prod(sizes[start:end]), *sizes[end:]])


def unflatten(x: Sym, dim: int, sizes: Sequence[Any]) -> Sym:
    old, dim = x.sizes(), x.axis(dim)
    return reshape(x, [*old[:dim], *sizes, *old[dim + 1 :]])


def unsqueeze(x: Sym, *dims: int) -> Sym:
    rank = x.rank + len(dims)
    return x.g.op("Unsqueeze", x, axes=sorted(dim % rank for dim in dims)) if dims else x


def squeeze(x: Sym, *dims: int) -> Sym:
    return x.g.op("Squeeze", x, axes=sorted(map(x.axis, dims))) if dims else x


def along(vector: Sym, dim: int, rank: int) -> Sym:
    """A vector that broadcasts along one dimension of a tensor of this rank."""
    return unsqueeze(vector, *range(1, rank - dim % rank))


def permute(x: Sym, dims: Sequence[int]) -> Sym:
    order = [x.axis(dim) for dim in dims]
    return x if order == sorted(order) else x.g.op("Transpose", x, perm=order)


def transpose(x: Sym, first: int = -2, second: int = -1) -> Sym:
    order, first, second = list(range(x.rank)), x.axis(first), x.axis(second)
    if order:
        order[first], order[second] = second, first
    return permute(x, order)


def movedim(x: Sym, sources: Sequence[int], targets: Sequence[int]) -> Sym:
    moved = {
        x.axis(target): x.axis(source) for source, target in zip(sources, targets, strict=True)
    }
    rest = (dim for dim in range(x.rank) if dim not in moved.values())
    return permute(x, [moved[dim] if dim in moved else next(rest) for dim in range(x.rank)])


def expand(x: Sym, sizes: Sequence[Any]) -> Sym:
    old = (1,) * (len(sizes) - x.rank) + x.shape
    dims = [
        dim if _is(size, -1) else _dimension(size) for dim, size in zip(old, sizes, strict=True)
    ]
    if tuple(dims) == x.shape:
        return x
    return x.g.op("Expand", x, [1 if _is(size, -1) else size for size in sizes], shape=dims)


def cut(x: Sym, dim: int, start: Any = None, end: Any = None, step: Any = 1) -> Sym:
    """`x[start:end:step]` along a dimension, with a positive step."""
    dim, start, end = x.axis(dim), 0 if start is None else start, LAST if end is None else end
    if _is(start, 0) and _is(step, 1) and (_is(end, LAST) or _dimension(end) == x.shape[dim]):
        return x
    dims = [None if i == dim else each for i, each in enumerate(x.shape)]
    return x.g.op("Slice", x, [start], [end], [dim], [step], shape=dims)


def select(x: Sym, dim: int, index: Any) -> Sym:
    return x.g.op("Gather", x, x.g.scalar(index), axis=x.axis(dim))


def split(x: Sym, dim: int, sizes: Sequence[Any]) -> list[Sym]:
    g, dim = x.g, x.axis(dim)
    if len(sizes) < 2:
        return [x] * len(sizes)
    if any(isinstance(size, Sym) for size in sizes) and g.opset < 13:
        ends = [sum(sizes[: i + 1]) for i in range(len(sizes))]
        return [cut(x, dim, start, end) for start, end in zip([0, *ends], ends, strict=False)]
    parts = g.ops("Split", len(sizes), x, split=list(sizes), axis=dim)
    return [
        g.refine(part, [*x.shape[:dim], size, *x.shape[dim + 1 :]])
        for part, size in zip(parts, sizes, strict=True)
    ]


def pieces(x: Sym, dim: int, count: int) -> list[Sym]:
    return split(x, dim, [x.size(dim) // count] * count)


def cat(parts: Sequence[Sym], dim: int) -> Sym:
    return parts[0].g.op("Concat", *parts, axis=parts[0].axis(dim)) if parts[1:] else parts[0]


def stack(parts: Sequence[Sym], dim: int) -> Sym:
    return cat([unsqueeze(part, dim) for part in parts], dim)


def arange(g: Builder, count: Any) -> Sym:
    return g.op("Range", g.const(0), g.scalar(count), g.const(1), shape=[count])


def full(g: Builder, sizes: Sequence[Any], value: Any, dtype: tcore.dtype) -> Sym:
    filler = g.scalar(value, dtype)
    if not sizes or filler.data is None or dtype == tcore.bfloat16:
        return expand(filler, sizes)
    element = numpy_helper.from_array(np.reshape(filler.data, 1))
    return g.op("ConstantOfShape", list(sizes), value=element, shape=sizes)


def pad(x: Sym, before: Sequence[Any], after: Sequence[Any], value: Any = 0, mode: str = "") -> Sym:
    """Widths for the last dimensions, in their order."""
    g, zeros = x.g, [0] * (x.rank - len(before))
    widths = [*zeros, *before, *zeros, *after]
    if all(_is(width, 0) for width in widths):
        return x
    same = [_is(widths[i], 0) and _is(widths[i + x.rank], 0) for i in range(x.rank)]
    dims = [dim if kept else None for dim, kept in zip(x.shape, same, strict=True)]
    if mode:
        return g.op("Pad", x, widths, mode=mode, shape=dims)
    return g.op("Pad", x, widths, g.scalar(value, x.dtype), shape=dims)


def reduce(kind: str, x: Sym, dims: Any = None, keepdim: bool = False) -> Sym:
    """No dimensions means all of them."""
    if x.rank == 0:
        return x.g.op("Abs", x) if kind in ("ReduceL1", "ReduceL2") else x
    return x.g.op(kind, x, axes=axes(x, dims), keepdims=int(keepdim))


def axes(x: Sym, dims: Any) -> list[int]:
    dims = dims if isinstance(dims, tuple | list | range | None) else [dims]
    return sorted(map(x.axis, dims)) if dims and x.rank else list(range(x.rank))


def nonzero(x: Sym) -> Sym:
    """A row of positions for each dimension."""
    return x.g.op("NonZero", x.to(tcore.bool), shape=[x.rank, None])
