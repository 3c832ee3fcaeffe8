"""The primitives of a graph: sizes, Python's arithmetic on them, and guards."""

from __future__ import annotations

import functools
from typing import Any

import tcore
from tnn.jit._primitives import PRIMITIVES
from tnn.onnx._builder import Builder, Sym
from tnn.onnx._layout import reduce, reshape, stack
from tnn.onnx._rules.pointwise import bitwise, power, truncate
from tnn.onnx._rules.table import Rule, define, rule

define(
    {
        "prim::size": lambda g, x, dim: x.size(x.axis(dim)),
        "prim::numel": lambda g, x: x.numel(),
        "prim::dim": lambda g, x: x.rank,
        "prim::requires_grad": lambda g, x: x,
    }
)


def _rounded(kind: str) -> Rule:
    return lambda g, a: g.op(kind, a).to(tcore.int64) if a.dtype.is_floating_point else a


def _unequal(g: Builder, a: Any, b: Any) -> Any:
    same = g.equal(a, b)
    return ~same if isinstance(same, Sym) else not same


# Python's own operators serve the others.
_SPECIAL: dict[str, Rule] = {
    "eq": lambda g, a, b: g.equal(a, b),
    "ne": _unequal,
    "pow": lambda g, a, b: power(g, a, b, tcore.float64),
    "abs": lambda g, a: g.op("Abs", a),
    "trunc": lambda g, a: truncate(g, a).to(tcore.int64),
    **{"floor": _rounded("Floor"), "ceil": _rounded("Ceil"), "round": _rounded("Round")},
    **{
        name: functools.partial(bitwise, name.strip("_").title()) for name in ("and_", "or_", "xor")
    },
    "lshift": lambda g, a, b: a * power(g, 2, b, tcore.float64).to(tcore.int64),
    "rshift": lambda g, a, b: a // power(g, 2, b, tcore.float64).to(tcore.int64),
}


def _compute(name: str, g: Builder, *operands: Any) -> Any:
    function = PRIMITIVES[f"prim::{name}"].function
    if not any(isinstance(item, Sym) for item in operands):
        return function(*operands)
    kinds = [
        x.dtype.is_floating_point if isinstance(x, Sym) else type(x) is float for x in operands
    ]
    dtype = tcore.float64 if any(kinds) or name == "truediv" else tcore.int64
    items = [item.to(dtype) if isinstance(item, Sym) else item for item in operands]
    result = _SPECIAL[name](g, *items) if name in _SPECIAL else function(*items)
    is_int = g.node.outputs[0].kind == "int"
    return result.to(tcore.int64) if is_int and isinstance(result, Sym) else result


_PLAIN = "add", "sub", "mul", "truediv", "floordiv", "mod", "neg", "lt", "le", "gt", "ge"
for _name in [*_SPECIAL, *_PLAIN]:
    rule(f"prim::{_name}")(functools.partial(_compute, _name))


@rule("prim::guard")
def _guard(g: Builder, value: Any, expected: Any, reason: str) -> None:
    if isinstance(value, Sym) and value.dtype == tcore.bool:
        g.require(value if expected else ~value, reason, expected and value in g.pinning)
    else:
        g.require(g.equal(value, expected), reason, pins=True)


@rule("_check_range")
def _check_range(g: Builder, x: Sym, low: Any, high: Any, message: str) -> None:
    x, low, high = (g.const(item, tcore.float64) for item in (x, low, high))
    outside = reduce("ReduceSum", (~((x >= low) & (x <= high))).to(tcore.int64))
    g.require(g.equal(outside, 0), f"it passed the check '{message.replace('{}', '...')}'")


@rule("prim::tensor")
def _tensor(g: Builder, data: Any, dtype: tcore.dtype, device: Any) -> Sym:
    def build(item: Any, shape: tuple[int, ...]) -> Sym:
        if not isinstance(item, tuple):
            return reshape(g.const(item, dtype), shape)
        if len(shape) == 1:
            return g.vector(item, dtype)
        return stack([build(each, shape[1:]) for each in item], 0)

    return build(data, g.node.outputs[0].shape)
