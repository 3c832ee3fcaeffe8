"""The CPU kernels and runners of pointwise entries.

The keys under `pointwise`:

expr          Python syntax over the arguments; `kernel_expressions` has the functions. Tensors are
              operands, and numbers are parameters, which `a if condition else b` can test.
dtypes        What the operands may promote to: bool, integer, floating, complex.
result        `same` as that dtype (the default); `to_float`, which first takes integers to the
              default dtype; `bool`; or `real`.
simd          Build float32 and float64 kernels for each instruction set.
simd_complex  The same for complex64 and complex128, with the functions of `simd/complex.h`.
numbers       Python callers may pass a number for any tensor, beyond what `also` allows.
promotes      The arguments that decide the dtype; by default the tensors.
choices       What the string argument may be.
rule          A function in `shapes/pointwise_rules.cpp` with further checks.
contiguous    A new result is contiguous, whatever the operands' layout.
exact_out     A tensor that is written must have just the result's dtype.
rounds        Numbers, parameters included, are first rounded as the elements are. This is for
              functions that jump at a number, and a comparison without parameters implies it.
"""

from __future__ import annotations

import ast
import json
from collections.abc import Collection
from dataclasses import dataclass

from codegen.entry import Entry, parse_expression
from codegen.kernel_expressions import Translator, operands_of, parameters_of
from codegen.limited_dtypes import taken_by
from codegen.schema import Schema
from codegen.signature import DTYPES, Argument, SchemaError
from codegen.templating import fill

MOST_OPERANDS = 5
MOST_PARAMETERS = 4
_SWITCHES = ("simd", "simd_complex", "numbers", "contiguous", "exact_out", "rounds")
_KEYS = ("expr", "dtypes", "result", "promotes", "choices", "rule", *_SWITCHES)
_RESULTS = {"same": "Same", "to_float": "ToFloat", "bool": "Bool", "real": "Real"}
# For each kind of dtype: its set in C++, and the types that it is computed in.
KINDS = {
    "bool": ("kBool", {"bool": "bool"}),
    "integer": (
        "kIntegers",
        {name: f"{name}_t" for name in ("uint8", "int8", "int16", "int32", "int64")},
    ),
    "floating": ("kFloating", {"float32": "float", "float64": "double"}),
    "complex": ("kComplex", {"complex64": "Complex<float>", "complex128": "Complex<double>"}),
}
_GRAIN, _COSTLY_GRAIN = 1 << 15, 1 << 13


@dataclass(frozen=True)
class Kernel:
    symbol: str
    source: str  # the expression as written
    body: str  # in C++
    operands: int
    parameters: int
    description: str  # the fields of its PointwiseOp
    choices: list[str]
    scalar_types: list[str]  # by dtype; empty where there is no scalar kernel
    vector_types: list[str]  # likewise, for the floating and complex dtypes; or an empty list
    grain: int


def check_among(what: str, given: object, allowed: Collection[str]) -> None:
    if not isinstance(given, list):
        raise SchemaError(f"the {what}s must be a list, not {given!r}")
    for item in given:
        if not isinstance(item, str) or item not in allowed:
            raise SchemaError(f"unknown {what} {item!r}; choose from {', '.join(allowed)}")


def _check(entry: Entry) -> None:
    rule, arguments = entry.pointwise, entry.op.arguments
    check_among("pointwise key", list(rule), _KEYS)
    if "expr" not in rule or not rule.get("dtypes"):
        raise SchemaError("`pointwise` needs `expr` and `dtypes`")
    check_among("dtype kind", rule["dtypes"], KINDS)
    check_among("result", [rule.get("result", "same")], _RESULTS)
    check_among("promoted argument", rule.get("promotes", []), [a.name for a in arguments])
    operands, parameters = len(operands_of(arguments)), len(parameters_of(arguments))
    if not 0 < operands <= MOST_OPERANDS or parameters > MOST_PARAMETERS:
        raise SchemaError(
            f"it takes 1 to {MOST_OPERANDS} tensors and up to {MOST_PARAMETERS} numbers"
        )
    strings = sum(a.type.base == "str" for a in arguments)
    if strings != bool(rule.get("choices")):
        raise SchemaError("a pointwise op has one string argument if it has `choices`, else none")
    if operands + parameters + strings < len(arguments) or any(a.type.is_list for a in arguments):
        raise SchemaError("a pointwise op takes only single tensors, numbers and a string")
    if [str(result.type) for result in entry.op.results] != ["Tensor"]:
        raise SchemaError("a pointwise op returns one new tensor")


def rounds(entry: Entry) -> bool:
    compares = entry.pointwise.get("result") == "bool" and not parameters_of(entry.op.arguments)
    return compares or bool(entry.pointwise.get("rounds"))


def _describe(entry: Entry) -> str:
    rule, arguments = entry.pointwise, entry.op.arguments

    def positions(chosen: list[Argument]) -> str:
        return f"{len(chosen)}, {{{', '.join(str(arguments.index(a)) for a in chosen)}}}"

    promoted = rule.get("promotes") or [a.name for a in operands_of(arguments)]
    fields = [
        positions(operands_of(arguments)),
        positions(parameters_of(arguments)),
        next((i for i, a in enumerate(arguments) if a.type.base == "str"), -1),
        sum(1 << i for i, a in enumerate(arguments) if a.name in promoted),
        "kChoices" if rule.get("choices") else "nullptr",
        " | ".join([*(KINDS[kind][0] for kind in rule["dtypes"]), taken_by(entry)]),
        f"PointwiseOp::Result::{_RESULTS[rule.get('result', 'same')]}",
        json.dumps(bool(rule.get("contiguous"))),
        json.dumps(bool(rule.get("exact_out"))),
        json.dumps(rounds(entry)),
        f"shapes::rules::{rule['rule']}" if "rule" in rule else "nullptr",
    ]
    return ", ".join(map(str, fields))


def kernel_of(entry: Entry) -> Kernel:
    rule, arguments = entry.pointwise, entry.op.arguments
    simd, choices = bool(rule.get("simd")), rule.get("choices", [])
    with entry.blamed():
        _check(entry)
        expression = parse_expression(rule["expr"])
        translator = Translator(arguments, choices, simd, bool(rule.get("simd_complex")))
        body = translator.value(expression)
    vectorised = {"floating": simd, "complex": rule.get("simd_complex")}
    vector_types = [
        cpp if wanted else ""
        for kind, wanted in vectorised.items()
        for cpp in KINDS[kind][1].values()
    ]
    kinds = [kind for kind in rule["dtypes"] if not vectorised.get(kind)]
    types = {name: cpp for kind in kinds for name, cpp in KINDS[kind][1].items()}
    return Kernel(
        symbol=entry.op.symbol,
        source=ast.unparse(expression),
        body=body,
        operands=len(translator.operands),
        parameters=len(translator.parameters),
        description=_describe(entry),
        choices=choices,
        scalar_types=[types.get(name, "") for name in DTYPES],
        vector_types=vector_types if any(vector_types) else [],
        grain=_COSTLY_GRAIN if translator.costly else _GRAIN,
    )


def render(schema: Schema) -> dict[str, str]:
    rules = sorted({e.pointwise["rule"] for e in schema.entries if "rule" in e.pointwise})
    files = {"generated/pointwise_rules.h": fill("pointwise_rules.h.j2", rules=rules)}
    vectorised: list[Kernel] = []
    for family, entries in schema.families.items():
        if kernels := [kernel_of(entry) for entry in entries if entry.pointwise]:
            text = fill("pointwise.cpp.j2", family=family, kernels=kernels)
            files[f"generated/{family}_pointwise.cpp"] = text
            vectorised += [kernel for kernel in kernels if kernel.vector_types]
    # One file for all families: the intrinsics' header costs as much as twenty kernels.
    files["generated/isa/pointwise_kernels.cpp"] = fill("pointwise_isa.cpp.j2", kernels=vectorised)
    return files
