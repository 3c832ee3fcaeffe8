"""Graphs as text, for people to read. Nothing here is ever run."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

from tnn.jit._graph import Graph, Node, Value
from tnn.jit._primitives import SIGNS
from tnn.jit._schema import Argument


def is_default(argument: Argument, given: Any) -> bool:
    return type(given) is type(argument.default) and bool(given == argument.default)


def _type_of(value: Value) -> str:
    if value.kind != "Tensor":
        return value.kind
    return f"{str(value.dtype).partition('.')[2]}{list(value.shape)}"


def _text(item: Any, names: dict[Value, str]) -> str:
    if isinstance(item, tuple):
        return f"[{', '.join(_text(each, names) for each in item)}]"
    if isinstance(item, type):
        return item.__qualname__
    return names[item] if isinstance(item, Value) else repr(item)


def _arguments(node: Node, names: dict[Value, str]) -> str:
    parts, by_name = [], False
    for argument, given in zip(node.op.arguments, node.args, strict=True):
        skipped = is_default(argument, given)
        by_name |= skipped or argument.keyword_only
        if not skipped:
            parts.append(f"{argument.name}=" * by_name + _text(given, names))
    return ", ".join(parts)


def _comment(node: Node) -> str:
    modes = ["no_grad"] * node.no_grad + [f"autocast {d}={t}" for d, t in node.autocast]
    notes = ", ".join(filter(None, [os.path.basename(node.source), *modes]))
    return notes and f"  # {notes}"


def _numbered(graph: Graph, names: dict[Value, str], prefix: str) -> Iterator[Node]:
    count = 0
    for node in graph.steps:
        for value in node.outputs:
            names[value], count = f"{prefix}{count}", count + 1
        yield node


def format_graph(graph: Graph) -> str:
    """One line for each node, with the types and the sizes of the example."""
    given = [*graph.inputs, *graph.state.values()]
    names = {value: f"%{value.name}" for value in given}
    lines = ["graph(" + ",\n      ".join(f"{names[v]}: {_type_of(v)}" for v in given) + "):"]
    for node in _numbered(graph, names, "%"):
        results = ", ".join(f"{names[value]}: {_type_of(value)}" for value in node.outputs)
        call = f"{node.kind()}({_arguments(node, names)})"
        lines.append(f"  {results}{' = ' * bool(results)}{call}{_comment(node)}")
    return "\n".join([*lines, f"  return ({', '.join(names[v] for v in graph.outputs)})"])


def format_code(graph: Graph, name: str) -> str:
    """The graph in the form of a Python function."""
    names = {value: value.name for value in graph.inputs}
    names |= {v: f"self.{v.name.replace('#', 'constant')}" for v in graph.state.values()}
    lines = [f"def {name}({', '.join(['self', *(value.name for value in graph.inputs)])}):"]
    for node in _numbered(graph, names, "_"):
        primitive = node.op.name.removeprefix("prim::")
        call = f"{primitive}({_arguments(node, names)})"
        if not node.op.is_primitive:
            call = f"ops.{call}"
        elif primitive in SIGNS:
            call = f" {SIGNS[primitive]} ".join(_text(item, names) for item in node.args)
        results = ", ".join(names[value] for value in node.outputs)
        results += "," * (node.op.returns == "list" and len(node.outputs) == 1)
        lines.append(f"    {results}{' = ' * bool(results)}{call}{_comment(node)}")
    returned = ", ".join(names[value] for value in graph.outputs) or "None"
    return "\n".join([*lines, f"    return {returned}"])
