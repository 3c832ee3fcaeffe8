"""A traced model as the graph that TensorBoard draws."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tensorboardX.proto.graph_pb2 import GraphDef

import tnn
from tnn.jit._graph import Graph, Value, values_in


def _describe(graph: Graph, root: str) -> Any:
    drawing = GraphDef()
    drawing.versions.producer = 22
    names: dict[Value, str] = {}

    def add(name: str, op: str, inputs: Sequence[Value], outputs: Sequence[Value]) -> None:
        node = drawing.node.add(name=name, op=op, input=[names[x] for x in inputs if x in names])
        for position, value in enumerate(outputs):
            names[value] = f"{name}:{position}" if position else name
            shape = node.attr["_output_shapes"].list.shape.add()
            for size in value.shape:
                shape.dim.add(size=size)

    for position, value in enumerate(graph.inputs):
        add(f"input/{position}", "IO Node", [], [value])
    scopes = {}
    for path, value in graph.state.items():
        name = "/".join([root, *path.split(".")])
        add(name, "Parameter", [], [value])
        scopes[value] = name.rpartition("/")[0]
    for position, step in enumerate(graph.steps):
        inputs = list(values_in(step.args))
        # An op is drawn inside the module whose parameter it reads.
        scope = next((scopes[value] for value in inputs if value in scopes), root)
        add(
            f"{scope}/{step.op.name.rpartition(':')[2]}.{position}",
            step.kind(),
            inputs,
            step.outputs,
        )
    for position, value in enumerate(graph.outputs):
        add(f"output/{position}", "IO Node", [value], [])
    return drawing


def draw(model: tnn.Module, inputs: Any, verbose: bool, strict: bool) -> Any:
    """Trace it in evaluation mode, so that no running statistics change."""
    modes = {module: module.training for module in model.modules()}
    inputs = tuple(inputs) if isinstance(inputs, list) else inputs
    model.eval()
    try:
        graph = tnn.jit.trace(model, inputs, check_trace=False, strict=strict).graph.inlined()
    finally:
        for module, training in modes.items():
            module.training = training
    if verbose:
        print(graph)
    return _describe(graph, type(model).__name__)
