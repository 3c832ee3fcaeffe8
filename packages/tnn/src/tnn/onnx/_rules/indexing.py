"""Reading and writing by tensors of positions, and by masks."""

from __future__ import annotations

import functools
import operator
from typing import Any

import tcore
from tnn.onnx import _layout
from tnn.onnx._builder import Builder, Sym, Unsupported, fixed
from tnn.onnx._layout import along, arange, cut, expand, flatten, movedim, reshape, unsqueeze
from tnn.onnx._rules.table import define, rule

_REDUCTIONS = {"add": "add", "sum": "add", "multiply": "mul", "prod": "mul"}
_REDUCTIONS |= {"amax": "max", "amin": "min"}


def _is_mask(index: Sym) -> bool:
    return index.dtype in (tcore.bool, tcore.uint8)


def _rows(g: Builder, x: Sym) -> list[Sym]:
    found = _layout.nonzero(x if x.rank else reshape(x, [1]))
    return [_layout.select(found, 0, i) for i in range(max(x.rank, 1))]


def _positions(g: Builder, x: Sym, indices: tuple[Sym | None, ...]) -> dict[int, Sym]:
    """The integer index of each dimension that has one."""
    found: list[Sym | None] = []
    for index in indices:
        if index is not None and _is_mask(index):
            for dim, size in enumerate(index.sizes(), len(found)):
                g.require(g.equal(size, x.size(dim)), "a mask had the shape of what it indexed")
            found += _rows(g, index)
        else:
            found.append(None if index is None else index.to(tcore.int64))
    return {dim: index for dim, index in enumerate(found) if index is not None}


def broadcast(*items: Sym) -> list[Sym]:
    if len({item.shape for item in items}) == 1:
        return list(items)
    sizes = functools.reduce(operator.add, (item.to(tcore.int64) for item in items)).sizes()
    return [expand(item, sizes) for item in items]


def _block_at(dims: list[int]) -> int:
    """Where the dimensions of the indices go: in place if they are adjacent, or else in front."""
    return dims[0] if dims[-1] - dims[0] + 1 == len(dims) else 0


@rule("index")
def _index(g: Builder, x: Sym, indices: tuple[Sym | None, ...]) -> Sym:
    positions = _positions(g, x, indices)
    dims = list(positions)
    if len(dims) < 2:
        return g.op("Gather", x, positions[dims[0]], axis=dims[0]) if dims else x
    points = _layout.stack(broadcast(*positions.values()), -1)
    found = g.op("GatherND", movedim(x, dims, range(len(dims))), points)
    at, count = _block_at(dims), points.rank - 1
    return movedim(found, range(count), range(at, at + count))


def _reduction(g: Builder, name: str | None) -> dict[str, Any]:
    if name is None:
        return {}
    if name not in _REDUCTIONS:
        raise Unsupported(f"ONNX cannot scatter with the reduction {name!r}")
    if g.opset < (first := 18 if name in ("amax", "amin") else 16):
        raise Unsupported(f"it needs opset_version={first} or later, to scatter with a reduction")
    return {"reduction": _REDUCTIONS[name]}


@rule("index_put")
def _index_put(g: Builder, x: Sym, indices: tuple[Any, ...], values: Any, accumulate: bool) -> Any:
    values = g.const(values, x.dtype)
    given = [(dim, index) for dim, index in enumerate(indices) if index is not None]
    if len(given) == 1 and _is_mask(given[0][1]) and values.rank == 0:
        dim, mask = given[0]
        mask = unsqueeze(mask.to(tcore.bool), *range(mask.rank, x.rank - dim))
        return g.where(mask, x + values if accumulate else values, x)
    positions = _positions(g, x, indices)
    dims, front = list(positions), range(len(positions))
    points, moved = _layout.stack(broadcast(*positions.values()), -1), movedim(x, dims, front)
    at, count, rest = _block_at(dims), points.rank - 1, moved.sizes()[len(dims) :]
    sizes = [*rest[:at], *points.sizes()[:-1], *rest[at:]]
    values = expand(_layout.squeeze(values, *range(values.rank - len(sizes))), sizes)
    values = movedim(values, range(at, at + count), range(count))
    reduction = _reduction(g, "add" if accumulate else None)
    if accumulate:  # ONNX Runtime's ScatterND adds from several threads with no lock
        places = reshape(arange(g, moved.numel()), moved.sizes())
        chosen = flatten(g.op("GatherND", places, points))
        added = g.op("ScatterElements", flatten(moved), chosen, flatten(values), **reduction)
        return movedim(reshape(added, moved.sizes()), front, dims)
    return movedim(g.op("ScatterND", moved, points, values), front, dims)


def _at_least_vector(x: Sym) -> Sym:
    return x if x.rank else reshape(x, [1])


@rule("index_select")
def _index_select(g: Builder, x: Sym, dim: int, index: Sym) -> Sym:
    return g.op("Gather", x, _at_least_vector(index), axis=x.axis(dim)) if x.rank else x


@rule("gather")
def _gather(g: Builder, x: Sym, dim: int, index: Sym) -> Sym:
    source, places = _at_least_vector(x), _at_least_vector(index)
    return reshape(g.op("GatherElements", source, places, axis=x.axis(dim)), index.sizes())


@rule("take_along_dim")
def _take_along_dim(g: Builder, x: Sym, index: Sym, dim: int | None) -> Sym:
    if dim is None:
        return g.op("Gather", flatten(x), flatten(index))

    def spread(item: Sym, other: Sym) -> Sym:
        sizes = [1 if i == x.axis(dim) else size for i, size in enumerate(other.sizes())]
        return g.op("Expand", item, sizes, shape=[None] * x.rank)

    return _gather(g, spread(x, index), dim, spread(index, x))


@rule("scatter")
def _scatter(g: Builder, x: Sym, dim: int, index: Sym, source: Any, reduce: Any = None) -> Sym:
    source, index = g.const(source, x.dtype), _at_least_vector(index)
    for i in range(source.rank):
        source = cut(source, i, 0, index.size(i))
    source = source if source.rank else expand(source, index.sizes())
    options = {"axis": x.axis(dim), **_reduction(g, reduce)}
    return reshape(
        g.op("ScatterElements", _at_least_vector(x), index, source, **options), x.sizes()
    )


@rule("scatter_reduce")
def _scatter_reduce(
    g: Builder, x: Sym, dim: int, index: Sym, source: Sym, reduce: str, include_self: bool
) -> Any:
    if not include_self:  # which starts each place that is hit from a neutral value
        neutral = {"sum": 0, "mean": 0, "prod": 1}.get(reduce, source)
        x = _scatter(g, x, dim, index, neutral)
    if reduce != "mean":
        return _scatter(g, x, dim, index, source, reduce)
    start = _layout.full(g, x.sizes(), int(include_self), x.dtype)
    counts = g.maximum(_scatter(g, start, dim, index, 1, "sum"), 1)
    total = _scatter(g, x, dim, index, source, "sum")
    return total / counts if x.dtype.is_floating_point else total // counts


def _scatter_slices(g: Builder, x: Sym, dim: int, index: Sym, source: Any, how: Any = None) -> Sym:
    index, sizes = _at_least_vector(index), _at_least_vector(x).sizes()
    sizes[dim] = index.size(0)
    return _scatter(g, x, dim, expand(along(index, dim, len(sizes)), sizes), source, how)


@rule("index_add")
def _index_add(g: Builder, x: Sym, dim: int, index: Sym, source: Sym, alpha: Any) -> Sym:
    return _scatter_slices(g, x, dim, index, source * alpha, "add")


@rule("masked_select")
def _masked_select(g: Builder, x: Sym, mask: Sym) -> Sym:
    x, mask = broadcast(x, mask)
    return g.op("Compress", flatten(x), flatten(mask), axis=0, shape=[None])


@rule("masked_scatter")
def _masked_scatter(g: Builder, x: Sym, mask: Sym, source: Sym) -> Sym:
    x, mask = broadcast(x, mask)
    [places] = _rows(g, flatten(mask))
    values = cut(flatten(source), 0, 0, places.size(0))
    return reshape(g.op("ScatterElements", flatten(x), places, values), x.sizes())


@rule("nonzero")
def _nonzero(g: Builder, x: Sym, as_tuple: bool = False) -> Any:
    if as_tuple:
        return _rows(g, x)
    found = cut(_layout.transpose(_layout.nonzero(_at_least_vector(x))), 1, 0, x.rank)
    return [found] if g.node.op.returns == "list" else found


@rule("one_hot")
def _one_hot(g: Builder, x: Sym, count: Any) -> Any:
    if not isinstance(count, Sym) and count == -1:
        count = _layout.reduce("ReduceMax", x) + 1
    return g.equal(unsqueeze(x, -1), arange(g, count))


@rule("embedding_bag")
def _embedding_bag(g: Builder, weight: Sym, indices: Sym, offsets: Sym, *options: Any) -> list[Any]:
    _, mode, _, factors, has_last, padding = options
    offsets, places = offsets.to(tcore.int64), arange(g, indices.size(0))
    owners = (offsets <= unsqueeze(places, 1)).to(tcore.int64)
    bags, count = _layout.reduce("ReduceSum", owners, 1) - 1, offsets.size(0) - int(has_last)
    if padding is not None:  # a spare bag takes these, and what lies past the last offset
        is_padding = g.equal(indices.to(tcore.int64), padding % weight.size(0))
        bags = g.where(is_padding, count, bags)
    rows = g.op("Gather", weight, indices)
    rows = rows if factors is None else rows * unsqueeze(factors, 1)
    index, empty = expand(unsqueeze(bags, 1), rows.sizes()), [count + 1, weight.size(1)]
    how = ("sum", "mean", "amax")[fixed(mode, "mode")]
    result = _scatter_reduce(g, _layout.full(g, empty, 0, weight.dtype), 0, index, rows, how, False)
    return [cut(result, 0, 0, count)]


@rule("searchsorted")
def _searchsorted(
    g: Builder, edges: Sym, x: Any, out_int32: bool, right: bool, side: Any, sorter: Any
) -> Sym:
    dtype = tcore.float64 if not isinstance(x, Sym) or x.dtype != edges.dtype else x.dtype
    x, edges = unsqueeze(g.const(x, dtype), -1), edges.to(dtype)
    edges = edges if edges.rank == 1 else unsqueeze(edges, -2)
    after = x < edges if right or side == "right" else x <= edges
    return _layout.reduce("ReduceSum", (~after).to(tcore.int64), -1)


@rule("isin")
def _is_in(g: Builder, x: Any, among: Any, assume_unique: bool, invert: bool) -> Any:
    items = [i if isinstance(i, Sym) else g.const(i, tcore.float64) for i in (x, among)]
    dtype = tcore.promote_types(items[0].dtype, items[1].dtype)
    same = g.op("Equal", unsqueeze(items[0].to(dtype), -1), flatten(items[1].to(dtype)))
    found = _layout.reduce("ReduceSum", same.to(tcore.int64), -1) > 0
    return ~found if invert else found


define(
    {
        "where.default": _rows,
        "embedding": lambda g, weight, indices, *gradient_options: g.op("Gather", weight, indices),
        "take": lambda g, x, index: g.op("Gather", flatten(x), index),
        "scatter_add": functools.partial(_scatter, reduce="add"),
        "index_copy index_fill": _scatter_slices,
        "broadcast_tensors": lambda g, items: broadcast(*items),
    }
)
