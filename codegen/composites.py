"""The Python function behind each composite, which takes every argument by position."""

from __future__ import annotations

import ast
import re

from codegen.entry import Entry, names_in, parse_expression
from codegen.schema import Schema
from codegen.signature import SchemaError, python_name
from codegen.templating import fill

_GLOBALS = {"ops", "tcore", "math", "abs", "bool", "float", "int", "len", "max", "min"}
_GLOBALS |= {"isinstance", "list", "range", "reversed", "sorted", "sum", "tuple", "zip"}


def _body(entry: Entry) -> dict[str, object]:
    parameters = [python_name(argument.name) for argument in entry.op.arguments]
    body: dict[str, object] = {"symbol": entry.op.symbol, "widen": entry.widen}
    if entry.python:
        return body | {"python": (entry.op.name, entry.python["shape"], entry.python["kernel"])}
    named = re.fullmatch(r"(\w+)\.(\w+)", entry.composite)
    if named and named[1] not in parameters:
        return body | {"module": named[1], "function": named[2]}
    expression = parse_expression(entry.composite)
    bound = {
        name
        for node in ast.walk(expression)
        if isinstance(node, ast.comprehension)
        for name in names_in(node.target)
    }
    for name in names_in(expression) - set(parameters) - bound - _GLOBALS:
        raise SchemaError(f"the composite uses the unknown name {name!r}")
    return body | {"parameters": ", ".join(parameters), "expression": ast.unparse(expression)}


def render(schema: Schema) -> dict[str, str]:
    bodies = []
    for entry in schema.entries:
        if entry.composite or entry.python:
            with entry.blamed():
                bodies.append(_body(entry))
    return {"python/_composite_table.py": fill("composite_table.py.j2", bodies=bodies)}
