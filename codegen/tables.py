"""The C++ table of ops, which the dispatcher and the Python bindings both read."""

from __future__ import annotations

import json
from collections.abc import Callable

from codegen.entry import Entry, Op
from codegen.limited_dtypes import refused_by
from codegen.schema import Schema
from codegen.signature import DTYPES, MEMORY_FORMATS, Argument, Type
from codegen.templating import fill

_TYPES = {"int": "Int", "float": "Float", "bool": "Bool", "str": "String"}
_VARIANTS = {"plain": "Plain", "inplace": "InPlace", "out": "Out"}


def _type(kind: Type) -> str:
    name = _TYPES.get(kind.base, kind.base) + "List" * kind.is_list
    return f"Type::{'Optional' * kind.optional_items}{name}"


def _flags(scope: str, flags: dict[str, object]) -> str:
    return " | ".join(f"{scope}::k{name}" for name, on in flags.items() if on) or "0"


def _mask(op: Op, wanted: Callable[[Type], bool]) -> int:
    return sum(1 << i for i, a in enumerate(op.signature.arguments) if wanted(a.type))


def _default(argument: Argument) -> str:
    value, base = argument.default_value, argument.type.base
    if value is None:
        return "none_value()"
    if isinstance(value, list):
        items = [repr(float(item) if base == "float" else int(item)) for item in value]
        return f"{'doubles' if base == 'float' else 'ints'}_of<{', '.join(items)}>()"
    if base == "Dtype":
        return f"dtype_value(Dtype({DTYPES.index(value)}))"
    if base == "MemoryFormat":
        return f"format_value(MemoryFormat({MEMORY_FORMATS.index(value)}))"
    kind = "float" if base == "float" else type(value).__name__
    maker = {"str": "string", "float": "double"}.get(kind, kind)
    return f"{maker}_value({json.dumps(value)})"


def takes_numbers(op: Op, argument: Argument) -> bool:
    """Whether a number may stand in for a tensor. Python may pass one only under `numbers`."""
    operands = sum(a.type == Type("Tensor") for a in op.entry.op.arguments)
    return bool(op.entry.pointwise) and operands > 1 and argument.type == Type("Tensor")


def _argument(op: Op, argument: Argument) -> str:
    flags = _flags(
        "Argument",
        {
            "Optional": argument.type.optional,
            "KeywordOnly": argument.keyword_only,
            "HasDefault": argument.default is not None,
            "TakesNumber": takes_numbers(op, argument) and op.entry.pointwise.get("numbers"),
        },
    )
    kind = argument.type
    return f'{{"{argument.name}", {_type(kind)}, {flags}, {kind.length}, {_default(argument)}}}'


def _runner(entry: Entry, present: object) -> str:
    return f"run::{entry.op.symbol}" if present else "nullptr"


def _row(op: Op, positions: dict[Op, int]) -> dict[str, object]:
    entry, signature = op.entry, op.signature
    flags = {
        "View": entry.view,
        "WritesInto": entry.pointwise,
        "NoGradient": not entry.has_gradient,
        "Factory": entry.factory,
        "MixedDevices": entry.mixed_devices,
        "NeedsData": entry.needs_data,
        "ReturnsWritten": any(result.type.written for result in signature.results),
        "Function": op.is_function,
        "Method": op.is_method,
    }
    results = [(json.dumps(r.name) if r.name else "nullptr", r.type) for r in signature.results]
    return {
        "signature": signature,
        "text": json.dumps(str(signature)),
        "arguments": [_argument(op, argument) for argument in signature.arguments],
        "results": [f"{{{name}, {_type(kind)}}}" for name, kind in results],
        "written": _mask(op, lambda kind: kind.written),
        "tensors": _mask(op, lambda kind: kind.base == "Tensor"),
        "flags": _flags("Op", flags),
        "variant": _VARIANTS[op.variant],
        "plain": positions[op.plain or op],
        "run": "run::in_python" if entry.runs_in_python else _runner(entry, entry.is_native),
        "compose": _runner(entry, entry.compose),
        "body": f'"{entry.op.symbol}"' if entry.composite or entry.python else "nullptr",
        "refused": refused_by(entry),
    }


def render(schema: Schema) -> dict[str, str]:
    files = {"generated/families.cpp": fill("families.cpp.j2", families=list(schema.families))}
    for family, entries in schema.families.items():
        positions = {op: i for i, op in enumerate(op for entry in entries for op in entry.ops)}
        files[f"generated/{family}_table.cpp"] = fill(
            "table.cpp.j2",
            family=family,
            runners=[entry.op.symbol for entry in entries if entry.is_native or entry.compose],
            rows=[_row(op, positions) for op in positions],
        )
    return files
