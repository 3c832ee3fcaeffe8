"""New tensors: filled, counted and random."""

from __future__ import annotations

from typing import Any

import tcore
from tnn.onnx._builder import Builder, Sym, Unsupported
from tnn.onnx._layout import arange, full, unsqueeze
from tnn.onnx._rules.table import define, rule

define(
    {
        "empty zeros": lambda g, sizes, dtype: full(g, sizes, 0, g.dtype),
        "ones": lambda g, sizes, dtype: full(g, sizes, 1, g.dtype),
        "new_full": lambda g, x, sizes, value, dtype: full(g, sizes, value, g.dtype),
        "full": lambda g, sizes, value, dtype: full(g, sizes, value, g.dtype),
        "empty_like zeros_like zero_": lambda g, x, dtype=None: full(g, x.sizes(), 0, g.dtype),
        "ones_like": lambda g, x, dtype: full(g, x.sizes(), 1, g.dtype),
        "full_like fill": lambda g, x, value, dtype=None: full(g, x.sizes(), value, g.dtype),
    }
)


@rule("arange")
def _arange(g: Builder, *bounds: Any, dtype: Any) -> Any:
    start, end, step = (0, bounds[0], 1) if len(bounds) == 1 else bounds
    kinds = [b.dtype.is_floating_point if isinstance(b, Sym) else type(b) is float for b in bounds]
    if any(kinds):
        first, last, step = (g.scalar(item, tcore.float64) for item in (start, end, step))
        count = g.op("Ceil", (last - first) / step).to(tcore.int64)
        if not any(isinstance(bound, Sym) for bound in bounds):
            count = g.node.outputs[0].shape[0]  # type: ignore[assignment]
        return first + arange(g, count).to(tcore.float64) * step
    if not isinstance(start, Sym) and not isinstance(step, Sym) and (start, step) == (0, 1):
        return arange(g, end)
    return g.op("Range", g.scalar(start), g.scalar(end), g.scalar(step), shape=[None])


@rule("linspace")
def _linspace(g: Builder, start: Any, end: Any, steps: Any, dtype: Any) -> Any:
    first, last = g.scalar(start, tcore.float64), g.scalar(end, tcore.float64)
    step = (last - first) / g.scalar(g.maximum(steps - 1, 1), tcore.float64)
    return first + arange(g, steps).to(tcore.float64) * step


@rule("eye")
def _eye(g: Builder, rows: Any, columns: Any, dtype: Any) -> Any:
    return g.equal(unsqueeze(arange(g, rows), 1), arange(g, rows if columns is None else columns))


def _draw(x: Sym, kind: str = "RandomUniformLike", dtype: tcore.dtype = tcore.float32) -> Sym:
    return x.g.op(kind, full(x.g, x.sizes(), 0, dtype))


def _float(g: Builder, item: Any) -> Any:
    return item.to(tcore.float32) if isinstance(item, Sym) else item


@rule("uniform_")
def _uniform(g: Builder, x: Sym, low: Any, high: Any) -> Any:
    return _draw(x) * (_float(g, high) - _float(g, low)) + _float(g, low)


@rule("normal_")
def _normal(g: Builder, x: Sym, mean: Any, std: Any) -> Any:
    return _draw(x, "RandomNormalLike") * _float(g, std) + _float(g, mean)


@rule("exponential_")
def _exponential(g: Builder, x: Sym, rate: Any) -> Any:
    return -g.op("Log", 1 - _draw(x)) / _float(g, rate)


@rule("bernoulli_")
def _bernoulli(g: Builder, x: Sym, p: Any) -> Any:
    return _draw(x) < _float(g, p)


@rule("random_")
def _random_integers(g: Builder, x: Sym, *bounds: Any) -> Any:
    low, high = bounds if len(bounds) == 2 else (0, next(iter(bounds), None))
    if high is None:
        raise Unsupported("it is exported only with an upper bound")
    span = g.scalar(high - low, tcore.float64)
    return g.op("Floor", _draw(x, dtype=tcore.float64) * span).to(tcore.int64) + low
