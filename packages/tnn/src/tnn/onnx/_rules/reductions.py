"""Reductions, scans and sorting."""

from __future__ import annotations

import math
from typing import Any

import tcore
from tnn.onnx import _layout
from tnn.onnx._builder import Builder, Sym, fixed
from tnn.onnx._layout import axes, flatten, reduce, reshape, squeeze, unsqueeze
from tnn.onnx._rules.pointwise import is_nan, power
from tnn.onnx._rules.table import Rule, define, rule


def _ordered(x: Sym) -> Sym:
    """In a dtype that the runtimes reduce and sort."""
    return x if x.dtype.is_floating_point or x.dtype == tcore.int64 else x.to(tcore.int32)


def _reduction(kind: str) -> Rule:
    def translate(
        g: Builder, x: Sym, dims: Any = None, keepdim: Any = False, dtype: Any = None
    ) -> Sym:
        return reduce(kind, _ordered(x.to(g.dtype)), dims, keepdim)

    return translate


def _extreme(kind: str, x: Sym, dims: Any = None, keepdim: bool = False) -> Any:
    """ONNX leaves it open whether a NaN wins."""
    g, found = x.g, reduce(f"Reduce{kind}", _ordered(x), dims, keepdim)
    if not x.dtype.is_floating_point:
        return found
    return g.where(_any(g, is_nan(g, x), dims, keepdim), math.nan, found)


def _position(kind: str, x: Sym, dim: int | None, keepdim: bool) -> Sym:
    g, x = x.g, _ordered(x)
    if dim is None or x.rank == 0:
        return reshape(_position(kind, flatten(x), 0, False), [1] * x.rank * keepdim)
    return g.op(f"Arg{kind}", x, axis=x.axis(dim), keepdims=int(keepdim))


def _with_position(kind: str) -> Rule:
    return lambda g, x, dim, keep: (_extreme(kind, x, dim, keep), _position(kind, x, dim, keep))


def _count(x: Sym, dims: Any, keepdim: bool = False) -> Sym:
    return reduce("ReduceSum", x.to(tcore.bool).to(tcore.int64), dims, keepdim)


def _any(g: Builder, x: Sym, dims: Any = None, keepdim: bool = False) -> Any:
    return x.to(tcore.bool) if dims == () else _count(x, dims, keepdim) > 0


def _all(g: Builder, x: Sym, dims: Any = None, keepdim: bool = False) -> Any:
    return ~_any(g, ~x.to(tcore.bool), dims, keepdim)


def moments(x: Sym, dims: Any, keepdim: bool = True) -> tuple[Sym, Sym, Sym]:
    """The mean, the deviations from it and their mean square."""
    mean = reduce("ReduceMean", x, dims, True)
    gaps = x - mean
    variance = reduce("ReduceMean", gaps * gaps, dims, keepdim)
    return mean if keepdim else squeeze(mean, *axes(x, dims)), gaps, variance


@rule("var_mean std_mean")
def _variance(g: Builder, x: Sym, *args: Any, **named: Any) -> tuple[Sym, Sym]:
    options = dict(zip(list(g.node.op.positions)[1:], args, strict=False), **named)
    dims, correction = options.get("dim"), options.get("correction", options.get("unbiased"))
    mean, _, variance = moments(x, dims, options.get("keepdim", False))
    count = g.scalar(math.prod(x.size(dim) for dim in axes(x, dims)), tcore.float64)
    free = count - g.scalar(1 if correction is None else correction, tcore.float64)
    variance = variance * (count / g.maximum(free, 0)).to(x.dtype)
    return g.op("Sqrt", variance) if g.node.op.name.startswith("std") else variance, mean


@rule("linalg_vector_norm")
def norm(g: Builder, x: Sym, order: Any, dims: Any, keepdim: bool, dtype: Any = None) -> Any:
    x, order = x.to(dtype), fixed(order, "order")
    if order in (1, 2):
        return reduce(f"ReduceL{int(order)}", x, dims, keepdim)
    if order == 0:
        return _count(x, dims, keepdim).to(x.dtype)
    if math.isinf(order):
        return _extreme("Max" if order > 0 else "Min", g.op("Abs", x), dims, keepdim)
    return power(g, reduce("ReduceSum", power(g, g.op("Abs", x), order), dims, keepdim), 1 / order)


@rule("logsumexp")
def _logsumexp(g: Builder, x: Sym, dims: Any, keepdim: bool) -> Any:
    x = x.to(g.dtype)
    top = reduce("ReduceMax", x, dims, True)
    top = g.where(g.op("Abs", top) < math.inf, top, 0)
    result = g.op("Log", reduce("ReduceSum", g.op("Exp", x - top), dims, True)) + top
    return result if keepdim else squeeze(result, *axes(x, dims))


@rule("cumsum")
def _cumsum(g: Builder, x: Sym, dim: int, dtype: Any) -> Sym:
    x = _ordered(x.to(g.dtype))
    return g.op("CumSum", x, g.const(x.axis(dim))) if x.rank else x


@rule("diff")
def _diff(g: Builder, x: Sym, count: int, dim: int, before: Any, after: Any) -> Sym:
    if fixed(count, "n"):
        x = _layout.cat([part.to(g.dtype) for part in (before, x, after) if part is not None], dim)
    for _ in range(count):
        later, earlier = _layout.cut(x, dim, 1), _layout.cut(x, dim, 0, -1)
        x = g.op("Xor" if x.dtype == tcore.bool else "Sub", later, earlier)
    return x


@rule("topk")
def _topk(g: Builder, x: Sym, k: Any, dim: int, largest: bool, in_order: bool = True) -> list[Sym]:
    if x.rank == 0:
        return [x, g.const(0)]
    results = g.ops("TopK", 2, _ordered(x), [k], axis=x.axis(dim), largest=int(largest))
    dims = [k if i == x.axis(dim) else each for i, each in enumerate(x.shape)]
    return [g.refine(result, dims) for result in results]


@rule("sort")
def _sort(g: Builder, x: Sym, dim: int, descending: bool, stable: Any = None) -> list[Sym]:
    return _topk(g, x, x.size(dim) if x.rank else 1, dim, descending)


@rule("kthvalue")
def _kth_value(g: Builder, x: Sym, k: Any, dim: int, keepdim: bool) -> list[Sym]:
    results = _topk(g, x, k, dim, False)
    if x.rank == 0:
        return results
    chosen = [_layout.select(result, dim, k - 1) for result in results]
    return [unsqueeze(each, x.axis(dim)) if keepdim else each for each in chosen]


@rule("median")
def _median(g: Builder, x: Sym, dim: int | None = None, keepdim: bool = False) -> Any:
    source, axis = (flatten(x), 0) if dim is None or not x.rank else (x, dim)
    keepdim = keepdim and x.rank > 0
    values, indices = _kth_value(g, source, (source.size(axis) + 1) // 2, axis, keepdim)
    if x.dtype.is_floating_point:
        values = g.where(_any(g, is_nan(g, source), axis, keepdim), math.nan, values)
    return values if dim is None else (values, indices)


define(
    {
        **{name: _reduction(f"Reduce{name.title()}") for name in ("sum", "mean", "prod")},
        "amax max": lambda g, *args: _extreme("Max", *args),
        "amin min": lambda g, *args: _extreme("Min", *args),
        **{"max.dim": _with_position("Max"), "min.dim": _with_position("Min")},
        "argmax": lambda g, *args: _position("Max", *args),
        "argmin": lambda g, *args: _position("Min", *args),
        **{"any": _any, "all": _all},
        "count_nonzero": lambda g, x, dims: _count(x, dims),
        "_euclidean_norm": lambda g, x, dims, keepdim: reduce("ReduceL2", x, dims, keepdim),
    }
)
