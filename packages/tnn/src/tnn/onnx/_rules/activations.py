"""Activation functions and softmax."""

from __future__ import annotations

import math
from typing import Any

import tcore
from tnn.onnx._builder import Builder, Sym, Unsupported, fixed
from tnn.onnx._layout import along, pieces, reshape, transpose
from tnn.onnx._rules.pointwise import clamp, direct, in_result_dtype
from tnn.onnx._rules.table import Rule, define, rule


def _gelu(g: Builder, x: Sym, approximate: str = "none") -> Any:
    if g.opset >= 20:
        return g.op("Gelu", x, approximate=approximate)
    if approximate == "tanh":
        return x * (g.op("Tanh", math.sqrt(2 / math.pi) * (x + 0.044715 * (x * x * x))) + 1) * 0.5
    return x * (g.op("Erf", x / math.sqrt(2)) + 1) * 0.5


def _elu(g: Builder, x: Sym, alpha: float, scale: float = 1, input_scale: float = 1) -> Any:
    negative = g.op("Elu", x * input_scale, alpha=float(fixed(alpha, "alpha")))
    return (negative if input_scale == 1 else g.where(x > 0, x, negative)) * scale


def _softplus(g: Builder, x: Sym, beta: Any, threshold: Any) -> Any:
    return g.where(x * beta > threshold, x, g.op("Softplus", x * beta) / beta)


def _hardsigmoid(g: Builder, x: Sym) -> Sym:
    return g.op("HardSigmoid", x, alpha=1 / 6, beta=0.5)


def _leaky_relu(g: Builder, x: Sym, slope: Any) -> Sym:
    return g.op("LeakyRelu", x, alpha=float(fixed(slope, "slope")))


def _prelu(g: Builder, x: Sym, weight: Sym) -> Sym:
    slope = along(weight, 1, x.rank) if x.rank > 1 and weight.rank else reshape(weight, [])
    return g.op("PRelu", x, slope)


def _rrelu(g: Builder, x: Sym, lower: float, upper: float, training: bool, generator: Any) -> Sym:
    if training:
        raise Unsupported("it is exported only in evaluation mode")
    return _leaky_relu(g, x, (lower + upper) / 2)


def _glu(g: Builder, x: Sym, dim: int) -> Any:
    value, gate = pieces(x, dim, 2)
    return value * g.op("Sigmoid", gate)


_FORMULAS: dict[str, Rule] = {
    "relu": lambda g, x: g.op("Relu", x) if x.dtype.is_floating_point else clamp(g, x, 0),
    "relu6": lambda g, x: clamp(g, x, 0, 6),
    "hardtanh": clamp,
    "threshold": lambda g, x, threshold, value: g.where(x <= threshold, value, x),
    "leaky_relu": _leaky_relu,
    "prelu": _prelu,
    "rrelu": _rrelu,
    "elu": _elu,
    "celu": lambda g, x, alpha: _elu(g, x, alpha, 1, 1 / alpha),
    "hardsigmoid": _hardsigmoid,
    "hardswish": lambda g, x: x * _hardsigmoid(g, x),
    "silu": lambda g, x: x * g.op("Sigmoid", x),
    "softplus": _softplus,
    "log_sigmoid": lambda g, x: -g.op("Softplus", -x),
    "mish": lambda g, x: x * g.op("Tanh", g.op("Softplus", x)),
    "gelu": _gelu,
    "glu": _glu,
    "hardshrink": lambda g, x, lambd: g.where(g.op("Abs", x) <= lambd, 0, x),
    "softshrink": lambda g, x, lambd: x - clamp(g, x, -lambd, lambd),
}
define({name: in_result_dtype(formula, widens=False) for name, formula in _FORMULAS.items()})
define({kind.lower(): direct(kind) for kind in ("Sigmoid", "Softsign", "Selu")})


def softmax(x: Sym, dim: int, kind: str = "Softmax") -> Sym:
    if x.rank == 0:
        return reshape(softmax(reshape(x, [1]), 0, kind), [])
    if x.g.opset >= 13:
        return x.g.op(kind, x, axis=x.axis(dim))
    # Until then it spanned all the dimensions from `axis` on.
    return transpose(x.g.op(kind, transpose(x, dim, -1), axis=x.rank - 1), dim, -1)


@rule("softmax _softmax log_softmax _log_softmax")
def _softmax(g: Builder, x: Sym, dim: int, dtype: tcore.dtype | bool | None) -> Sym:
    return softmax(x.to(g.dtype), dim, "LogSoftmax" if "log" in g.node.op.name else "Softmax")
