"""Normalisation layers. Halves are normalised in float32."""

from __future__ import annotations

from typing import Any

import tcore
from tnn.onnx._builder import Builder, Sym, fixed
from tnn.onnx._layout import along, flatten, full, reduce, reshape, unflatten
from tnn.onnx._rules.pointwise import HALVES
from tnn.onnx._rules.reductions import moments
from tnn.onnx._rules.table import rule


def _wide(x: Sym) -> Sym:
    return x.to(tcore.float32) if x.dtype in HALVES else x


def _standardised(x: Sym, dims: Any, eps: float) -> Any:
    _, gaps, variance = moments(_wide(x), dims)
    return gaps / x.g.op("Sqrt", variance + eps)


def _affine(x: Sym, weight: Sym | None, bias: Sym | None, by_channel: bool = True) -> Sym:
    def placed(item: Sym) -> Sym:
        return (along(item, 1, x.rank) if by_channel else item).to(x.dtype)

    x = x if weight is None else x * placed(weight)
    return x if bias is None else x + placed(bias)


@rule("layer_norm")
def _layer_norm(g: Builder, x: Sym, shape: Any, weight: Any, bias: Any, eps: Any, *_: Any) -> Sym:
    if g.opset < 17 or x.dtype == tcore.float64:  # an attribute would round eps to float32
        return _affine(_standardised(x, range(-len(shape), 0), eps), weight, bias, False)
    scale = full(g, shape, 1, x.dtype) if weight is None else weight.to(x.dtype)
    given = [x, scale] if bias is None else [x, scale, bias.to(x.dtype)]
    return g.op("LayerNormalization", *given, axis=-len(shape), epsilon=float(fixed(eps, "eps")))


@rule("rms_norm")
def _rms_norm(g: Builder, x: Sym, shape: Any, weight: Any, eps: Any) -> Sym:
    x = _wide(x)
    square = reduce("ReduceMean", x * x, range(-len(shape), 0), True)
    scaled = x / g.op("Sqrt", square + (tcore.finfo(x.dtype).eps if eps is None else eps))
    return _affine(scaled, weight, None, False)


def _channels(g: Builder, x: Sym, given: Sym | None, default: int) -> Sym:
    return full(g, [x.size(1)], default, x.dtype) if given is None else given.to(x.dtype)


@rule("batch_norm instance_norm")
def _channel_norm(
    g: Builder,
    x: Sym,
    weight: Any,
    bias: Any,
    mean: Any,
    variance: Any,
    from_input: bool,
    momentum: Any,
    eps: Any,
    cudnn: bool,
) -> Sym:
    x = x if all(t is None or t.dtype == x.dtype for t in (weight, mean)) else _wide(x)
    scale, shift = _channels(g, x, weight, 1), _channels(g, x, bias, 0)
    epsilon = float(fixed(eps, "eps"))
    if not from_input:
        statistics = mean.to(x.dtype), variance.to(x.dtype)
        return g.op("BatchNormalization", x, scale, shift, *statistics, epsilon=epsilon)
    if g.node.op.name == "instance_norm":
        return g.op("InstanceNormalization", x, scale, shift, epsilon=epsilon)
    return _affine(_standardised(x, [0, *range(2, x.rank)], eps), weight, bias)


@rule("group_norm")
def _group_norm(g: Builder, x: Sym, groups: Any, weight: Any, bias: Any, eps: Any, _: Any) -> Sym:
    grouped = flatten(unflatten(_wide(x), 1, [groups, x.size(1) // groups]), 2)
    neutral = _channels(g, grouped, None, 1), _channels(g, grouped, None, 0)
    result = g.op("InstanceNormalization", grouped, *neutral, epsilon=float(fixed(eps, "eps")))
    return _affine(reshape(result, x.sizes()), weight, bias)
