"""The CPU kernels and runners of entries with a `reduce` key.

The op takes `input` and any of `dim`, `keepdim` and `dtype`. Expressions are those of pointwise
entries. The keys under `reduce`:

combine         Joins two partial totals, `a` and `b`. It must be associative and commutative.
identity        The total of no elements: a number, `lowest` or `highest`.
map             What an element, `input`, contributes; by default itself.
finish          The result, from the `total` and the `count` of elements; by default the total.
dtypes          What the result may be: bool, integer, floating, complex.
result          `same` as the input (the default); `to_int64`, which widens bools and integers;
                `inexact`, which refuses them; or `truth`, which reads each element as a bool.
needs_elements  Reducing an empty dimension is an error.
empty_dim       Whether `dim=()` reduces `all` dimensions (the default) or `none`.
simd            Build the real kernels for each instruction set.
linear          Those kernels also serve complex tensors, whose two parts can be reduced apart.
"""

from __future__ import annotations

import json
from dataclasses import dataclass

from codegen.entry import Entry, parse_expression
from codegen.kernel_expressions import Translator
from codegen.pointwise import KINDS, check_among
from codegen.runners import unbox
from codegen.schema import Schema
from codegen.signature import Argument, SchemaError, Type
from codegen.templating import fill

_NEEDED = ("combine", "identity", "dtypes")
_KEYS = (*_NEEDED, "map", "finish", "result", "needs_elements", "empty_dim", "simd", "linear")
_RESULTS = {"same": "Same", "to_int64": "ToInt64", "inexact": "Inexact", "truth": "Truth"}
_ARGUMENTS = {"input": "Tensor", "dim": "int", "keepdim": "bool", "dtype": "Dtype"}
_LIMITS = {"lowest": "kLowest<T>", "highest": "kHighest<T>"}
# The accumulators that each kind of result needs, in the order of tc::cpu::Reducers.
_ACCUMULATORS = {
    "uint8_t": {"bool", "integer"},
    "int64_t": {"bool", "integer"},
    "float": {"floating"},
    "double": {"floating"},
    "Complex<float>": {"complex"},
    "Complex<double>": {"complex"},
}


@dataclass(frozen=True)
class Fold:
    """What the kernels are built from, in C++. Entries with equal folds share them."""

    identity: str
    map: str
    combine: str
    simd: bool


def translate(text: object, names: list[str], simd: bool) -> str:
    translator = Translator(tuple(Argument(name, Type("Tensor")) for name in names), [], simd)
    translator.operands = {name: name for name in names}
    return translator.value(parse_expression(text))


def _check(entry: Entry) -> None:
    rule = entry.reduce
    check_among("reduce key", list(rule), _KEYS)
    if any(key not in rule for key in _NEEDED):
        raise SchemaError(f"`reduce` needs {', '.join(_NEEDED)}")
    check_among("dtype kind", rule["dtypes"], KINDS)
    check_among("result", [rule.get("result", "same")], _RESULTS)
    check_among("empty_dim", [rule.get("empty_dim", "all")], ("all", "none"))
    if not isinstance(rule["identity"], int | float):
        check_among("identity", [rule["identity"]], _LIMITS)
    arguments = entry.op.arguments
    known = all(_ARGUMENTS.get(a.name) == a.type.base for a in arguments)
    if not known or not arguments or arguments[0].type != Type("Tensor"):
        raise SchemaError("a reduction takes `Tensor input`, then only dim, keepdim and dtype")
    if [str(result.type) for result in entry.op.results] != ["Tensor"]:
        raise SchemaError("a reduction returns one new tensor")


def _accumulators(entry: Entry) -> list[str]:
    result = entry.reduce.get("result", "same")
    if result == "truth":
        return ["uint8_t"]
    kinds = set(entry.reduce["dtypes"])
    names = [name for name, served in _ACCUMULATORS.items() if served & kinds]
    return [name for name in names if name != "uint8_t" or result == "same"]


def _runner(entry: Entry, folds: dict[Fold, set[str]]) -> dict[str, object]:
    _check(entry)
    rule, simd = entry.reduce, bool(entry.reduce.get("simd"))
    fold = Fold(
        _LIMITS.get(rule["identity"], f"T({rule['identity']})"),
        translate(rule.get("map", "input"), ["input"], simd),
        translate(rule["combine"], ["a", "b"], simd),
        simd,
    )
    accumulators = _accumulators(entry)
    folds.setdefault(fold, set()).update(accumulators)
    values = {
        a.name: unbox(a.type, f"call.arguments[{i}]")[1] for i, a in enumerate(entry.op.arguments)
    }
    fields = [
        " | ".join(KINDS[kind][0] for kind in rule["dtypes"]),
        f"shapes::ReductionRule::Result::{_RESULTS[rule.get('result', 'same')]}",
        json.dumps(bool(rule.get("needs_elements"))),
        json.dumps(rule.get("empty_dim") == "none"),
    ]
    dim = [f"call.arguments[{i}]" for i, a in enumerate(entry.op.arguments) if a.name == "dim"]
    return {
        "symbol": entry.op.symbol,
        "fold": list(folds).index(fold),
        "simd": simd,
        "linear": json.dumps(bool(rule.get("linear"))),
        "accumulators": accumulators,
        "finish": "finish" in rule and translate(rule["finish"], ["total", "count"], False),
        "rule": ", ".join(fields),
        "dim": dim[0] if dim else "none_value()",
        "keepdim": values.get("keepdim", "false"),
        "dtype": values.get("dtype", "std::nullopt"),
    }


def render(schema: Schema) -> dict[str, str]:
    folds: dict[Fold, set[str]] = {}
    runners = []
    for entry in schema.entries:
        if entry.reduce:
            with entry.blamed():
                runners.append(_runner(entry, folds))
    values = {"folds": list(folds.items()), "runners": runners, "types": list(_ACCUMULATORS)}
    return {
        "generated/reduce_runners.cpp": fill("reduce.cpp.j2", **values),
        "generated/isa/reduce_kernels.cpp": fill("reduce_isa.cpp.j2", **values),
    }
