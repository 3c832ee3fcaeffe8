"""Arithmetic, elementary functions, comparisons and logic."""

from __future__ import annotations

import functools
import math
import operator
from typing import Any

import tcore
from tnn.onnx._builder import Builder, Sym, Unsupported, fixed
from tnn.onnx._layout import full
from tnn.onnx._rules.table import Rule, define, rule

HALVES = (tcore.float16, tcore.bfloat16)


def _stand_in(item: Any) -> Any:
    if not isinstance(item, Sym):
        return item
    if item.is_number:
        return 0.0 if item.dtype.is_floating_point else 0
    return tcore.empty((1,) * min(item.rank, 1), dtype=item.dtype, device="meta")


def _operands(dtype: tcore.dtype, items: Any) -> list[Any]:
    return [item.to(dtype) if isinstance(item, Sym) else item for item in items]


def in_result_dtype(formula: Rule, widens: bool = True) -> Rule:
    """A rule whose tensors have the dtype of the result; float32 for halves beside numbers."""

    def translate(g: Builder, *args: Any, **kwargs: Any) -> Any:
        dtype = g.dtype
        if dtype == tcore.bool:  # adding is then `or`, and multiplying is `and`
            dtype = tcore.int32
        elif dtype in HALVES and widens and not all(isinstance(x, Sym) and x.rank for x in args):
            dtype = tcore.float32
        items = _operands(dtype, args)
        if not any(isinstance(item, Sym) for item in items[:2]):
            items[0] = g.const(items[0], dtype)
        named = dict(zip(kwargs, _operands(dtype, kwargs.values()), strict=True))
        return formula(g, *items, **named)

    return translate


def direct(kind: str) -> Rule:
    return in_result_dtype(lambda g, *args: g.op(kind, *args))


def truncate(g: Builder, x: Sym) -> Any:
    if not x.dtype.is_floating_point:
        return x
    return g.where(x < 0, g.op("Ceil", x), g.op("Floor", x))


def power(g: Builder, base: Any, exponent: Any, dtype: tcore.dtype | None = None) -> Any:
    if isinstance(base, Sym) and not isinstance(exponent, Sym) and exponent in (1, 2):
        return base if exponent == 1 else base * base
    dtype = dtype or (base if isinstance(base, Sym) else exponent).dtype
    return g.op("Pow", g.const(base, dtype), g.const(exponent, dtype))


def _divide(g: Builder, a: Any, b: Any, rounding_mode: str | None = None) -> Any:
    if rounding_mode == "floor":
        return a // b
    return a / b if rounding_mode is None else truncate(g, a / b)


def is_nan(g: Builder, x: Sym) -> Sym:
    return g.op("IsNaN", x if x.dtype == tcore.float64 else x.to(tcore.float32))


def _is_inf(g: Builder, x: Sym, **signs: Any) -> Sym:
    return g.op("IsInf", x if x.dtype == tcore.float64 else x.to(tcore.float32), **signs)


def _is_negative(g: Builder, x: Sym) -> Any:
    return (x < 0) | (1 / x < 0) if x.dtype.is_floating_point else x.to(tcore.int64) < 0


def log1p(g: Builder, x: Sym) -> Any:
    """Kahan's form, which corrects for the rounding of 1 + x."""
    total = 1 + x
    log = g.op("Log", total)
    kept = g.where(_is_inf(g, x), log, log * (x / (total - 1)))
    return g.where(g.equal(total, 1), x, kept)


def _expm1(g: Builder, x: Sym) -> Any:
    half = g.op("Tanh", x / 2)
    return g.where(g.op("Abs", x) < 1, 2 * half / (1 - half), g.op("Exp", x) - 1)


def _atan2(g: Builder, y: Sym, x: Sym) -> Any:
    angle = g.op("Atan", g.where(g.equal(y, 0), y, y / x))
    turn = g.where(_is_negative(g, y), g.const(-math.pi, y.dtype), math.pi)
    return g.where(_is_negative(g, x), angle + turn, angle)


def clamp(g: Builder, x: Sym, low: Any = None, high: Any = None) -> Sym:
    bounds = [bound for bound in (low, high) if bound is not None]
    if not x.dtype.is_floating_point and g.opset < 12:
        x = x if low is None else g.maximum(x, low)
        return x if high is None else g.minimum(x, high)
    if len(bounds) == 2 and not any(isinstance(b, Sym) for b in bounds) and low <= high:
        return g.op("Clip", x, low, high)
    x = x if low is None else g.op("Max", x, low)
    return x if high is None else g.op("Min", x, high)


def _log_add_exp(g: Builder, a: Sym, b: Sym) -> Any:
    gap = g.where(g.equal(a, b), 0, g.op("Abs", a - b))
    return g.op("Max", a, b) + log1p(g, g.op("Exp", -gap))


def _logit(g: Builder, x: Sym, eps: Any) -> Sym:
    x = x if eps is None else clamp(g, x, eps, 1 - eps)
    return g.op("Log", x / (1 - x))


def _times_log(g: Builder, x: Any, log: Sym, y: Any) -> Any:
    x, y = g.const(x, log.dtype), g.const(y, log.dtype)
    return g.where(g.equal(x, 0) & ~is_nan(g, y), 0, x * log)


def _round(g: Builder, x: Sym, decimals: int = 0) -> Any:
    if not x.dtype.is_floating_point:
        return x
    scale = 10.0 ** abs(fixed(decimals, "number of decimals"))
    return g.op("Round", x * scale) / scale if decimals >= 0 else g.op("Round", x / scale) * scale


def _rounding(kind: str) -> Rule:
    return lambda g, x: g.op(kind, x) if x.dtype.is_floating_point else x


def _copysign(g: Builder, a: Any, b: Any) -> Any:
    size = g.op("Abs", g.const(a, g.dtype))
    return g.where(_is_negative(g, g.const(b, g.dtype)), -size, size)


def _skipping_nan(kind: str) -> Rule:
    return lambda g, a, b: g.where(is_nan(g, a), b, g.where(is_nan(g, b), a, g.op(kind, a, b)))


_FORMULAS: dict[str, Rule] = {
    "add": lambda g, a, b, alpha=1: a + b * alpha,
    "sub": lambda g, a, b, alpha=1: a - b * alpha,
    "rsub": lambda g, a, b, alpha=1: b - a * alpha,
    "mul": lambda g, a, b: a * b,
    "div": _divide,
    "floor_divide": lambda g, a, b: a // b,
    "remainder": lambda g, a, b: a % b,
    "fmod": lambda g, a, b: g.op("Mod", a, b, fmod=1),
    "pow float_power": power,
    "square": lambda g, x: x * x,
    "rsqrt": lambda g, x: g.op("Reciprocal", g.op("Sqrt", x)),
    "exp2": lambda g, x: power(g, 2, x),
    "expm1": _expm1,
    "log1p": log1p,
    "log2": lambda g, x: g.op("Log", x) / math.log(2),
    "log10": lambda g, x: g.op("Log", x) / math.log(10),
    "logit": _logit,
    "logaddexp": _log_add_exp,
    "xlogy": lambda g, x, y: _times_log(g, x, g.op("Log", g.const(y, g.dtype)), y),
    "erfc": lambda g, x: 1 - g.op("Erf", x),
    "special_ndtr": lambda g, x: (1 + g.op("Erf", x * math.sqrt(0.5))) / 2,
    "atan2": _atan2,
    "hypot": lambda g, a, b: g.op("Sqrt", a * a + b * b),
    "sinc": lambda g, x: g.where(g.equal(x, 0), 1, g.op("Sin", x * math.pi) / (x * math.pi)),
    "deg2rad": lambda g, x: x * (math.pi / 180),
    "rad2deg": lambda g, x: x * (180 / math.pi),
    **{"floor": _rounding("Floor"), "ceil": _rounding("Ceil"), "round": _round, "trunc": truncate},
    "frac": lambda g, x: x - truncate(g, x),
    "copysign": _copysign,
    "lerp": lambda g, a, b, weight: a + weight * (b - a),
    "addcmul": lambda g, x, a, b, value=1: x + value * a * b,
    "addcdiv": lambda g, x, a, b, value=1: x + value * a / b,
    "clamp clamp_min": clamp,
    "clamp_max": lambda g, x, high: clamp(g, x, None, high),
    "maximum max.other": lambda g, a, b: clamp(g, a, b),
    "minimum min.other": lambda g, a, b: clamp(g, a, None, b),
    **{"fmax": _skipping_nan("Max"), "fmin": _skipping_nan("Min")},
    "heaviside": lambda g, x, at_zero: g.where(g.equal(x, 0), at_zero, (x > 0).to(x.dtype)),
}
define({names: in_result_dtype(formula) for names, formula in _FORMULAS.items()})
_DIRECT = "Abs Neg Sign Reciprocal Sqrt Exp Log Erf Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh"
define({kind.lower(): direct(kind) for kind in f"{_DIRECT} Asinh Acosh Atanh".split()})
define({"sgn": direct("Sign")})


def _comparison(compare: Rule) -> Rule:
    def translate(g: Builder, a: Any, b: Any) -> Any:
        dtype = tcore.result_type(_stand_in(a), _stand_in(b))
        if not dtype.is_floating_point and dtype != tcore.int32:
            dtype = tcore.int64
        return compare(g.const(a, dtype), g.const(b, dtype))

    return translate


def _logical(kind: str) -> Rule:
    return lambda g, *items: g.op(kind, *(g.const(item, tcore.bool) for item in items))


def bitwise(kind: str, g: Builder, *items: Any) -> Sym:
    operands = [g.const(item, g.dtype) for item in items]
    return g.op(kind if g.dtype == tcore.bool else f"Bitwise{kind}", *operands)


def _shift(compute: Rule) -> Rule:
    return lambda g, a, b: compute(g.const(a), power(g, 2, b, tcore.float64).to(tcore.int64))


define({name: _comparison(getattr(operator, name)) for name in ("lt", "le", "gt", "ge")})
for _kind in ("And", "Or", "Xor", "Not"):
    rule(f"logical_{_kind.lower()}")(_logical(_kind))
    rule(f"bitwise_{_kind.lower()}")(functools.partial(bitwise, _kind))
define(
    {
        "eq": _comparison(lambda a, b: a.g.op("Equal", a, b)),
        "ne": _comparison(lambda a, b: ~a.g.op("Equal", a, b)),
        "isnan": is_nan,
        "isinf": _is_inf,
        "isposinf": functools.partial(_is_inf, detect_negative=0),
        "isneginf": functools.partial(_is_inf, detect_positive=0),
        "isfinite": lambda g, x: ~(is_nan(g, x) | _is_inf(g, x)),
        "signbit": _is_negative,
        "bitwise_left_shift": _shift(operator.mul),
        "bitwise_right_shift": _shift(operator.floordiv),
        "masked_fill": lambda g, x, mask, value: g.where(mask, g.const(value, x.dtype), x),
    }
)


@rule("where")
def _where(g: Builder, condition: Sym, a: Any, b: Any) -> Any:
    return g.where(condition.to(tcore.bool), g.const(a, g.dtype), g.const(b, g.dtype))


@rule("isclose")
def _is_close(g: Builder, a: Sym, b: Sym, rtol: Any, atol: Any, equal_nan: bool) -> Any:
    if not a.dtype.is_floating_point:
        a, b = a.to(tcore.float64), b.to(tcore.float64)
    gap = g.op("Abs", a - b)
    close = g.op("Equal", a, b) | (~_is_inf(g, gap) & (gap <= atol + rtol * g.op("Abs", b)))
    return close | (is_nan(g, a) & is_nan(g, b)) if equal_nan else close


@rule("nan_to_num")
def _nan_to_num(g: Builder, x: Sym, nan: Any, high: Any, low: Any) -> Any:
    if not x.dtype.is_floating_point:
        return x
    largest = tcore.finfo(x.dtype).max
    result = g.where(is_nan(g, x), 0 if nan is None else nan, x)
    result = g.where(_is_inf(g, x, detect_negative=0), largest if high is None else high, result)
    return g.where(_is_inf(g, x, detect_positive=0), -largest if low is None else low, result)


@rule("dropout feature_dropout")
def _dropout(g: Builder, x: Sym, p: Any, train: bool) -> Any:
    if not train or fixed(p, "rate") == 0:
        return x
    sizes = x.sizes()
    if g.node.op.name.startswith("feature"):
        sizes[2:] = [1] * len(sizes[2:])
    kept = g.op("RandomUniformLike", full(g, sizes, 0, tcore.float32)) >= p
    return x * kept.to(x.dtype) * (1 / (1 - p) if p < 1 else 0)


@rule("alpha_dropout feature_alpha_dropout")
def _alpha_dropout(g: Builder, x: Sym, p: Any, train: bool) -> Sym:
    if train and fixed(p, "rate"):
        raise Unsupported("it is exported only in evaluation mode")
    return x
