"""Computing once what is the same in every call."""

from __future__ import annotations

from typing import Any

from tcore import Tensor
from tnn.jit import _effects, _runner
from tnn.jit._freezing import memory
from tnn.jit._freezing.program import Program
from tnn.jit._graph import Graph, Value, map_values, values_in


def drop_idle_dropouts(graph: Graph) -> None:
    idle = {node for node in graph.steps if _effects.is_idle_dropout(node)}
    graph.steps = [node for node in graph.steps if node not in idle]
    graph.substitute({node.outputs[0]: node.args[0] for node in idle})


def fold(program: Program) -> None:
    """Replace each node that reads only constants by its results, unless those are written."""
    graph, constants = program.graph, program.constants
    written = memory.ever_written(graph)
    known: dict[Value, Any] = {}  # for each result, a value of the state or a number
    kept = []
    for node in graph.steps:
        node.args = map_values(lambda value: known.get(value, value), node.args)
        if (
            not all(value in constants for value in values_in(node.args))
            or (_effects.has_effects(node) and node.op.name != "prim::guard")
            or not written.isdisjoint(node.outputs)
            or any(value.kind != "Tensor" and value in graph.outputs for value in node.outputs)
        ):
            kept.append(node)
            continue
        with _runner.modes_of(node):
            result = _runner.call(node.op, map_values(constants.__getitem__, node.args))
        results = {"none": (), "one": (result,)}.get(node.op.returns, result)
        for value, item in zip(node.outputs, results, strict=True):
            known[value] = program.add_constant(item, "#") if isinstance(item, Tensor) else item
    graph.steps = kept
    graph.outputs = [known.get(value, value) for value in graph.outputs]
