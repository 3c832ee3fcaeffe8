"""From a traced graph to a checked ONNX model, whose weights are still tensors."""

from __future__ import annotations

import functools
import importlib.metadata
import operator
import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import onnx
from onnx import helper

import tcore
from tcore import Tensor
from tnn.jit._graph import Graph, Value
from tnn.jit._recorder import TracerWarning
from tnn.onnx._axes import Axes
from tnn.onnx._builder import TYPES, Builder, Sym, value_type
from tnn.onnx._translation import Translator, as_tensor
from tnn.onnx.errors import OnnxExporterError


def _given(g: Builder, name: str, value: Value, axes: Axes, examples: dict[str, int]) -> Sym:
    if value.dtype not in TYPES:
        raise OnnxExporterError(f"export: {name} is {value.dtype}, which ONNX's operators lack")
    dims: list[Any] = list(value.shape)
    for axis, label in axes.items():
        dims[axis] = label or f"{name}_dim_{axis}"
        if examples.setdefault(dims[axis], value.shape[axis]) != value.shape[axis]:
            # Scripts give one name to lengths that differ, and runtimes let them.
            dims[axis] = g.fresh(dims[axis])
    return Sym(g, name, value.dtype, tuple(dims))


def _guarded(g: Builder, results: list[Sym]) -> list[Sym]:
    """ONNX has no assertion. An index out of range fails the run, and the node's name says why."""
    zeros = []
    for condition, (reason, source, pins) in g.conditions.items():
        if pins:
            file, _, line = source.rpartition(":")
            message = f"export: {reason} here, so the model will refuse to run at other sizes"
            warnings.warn_explicit(message, TracerWarning, file, int(line))
        zeros.append(g.op("Gather", g.const([0]), (~condition).to(tcore.int64)))
        name = f"the model holds only for inputs like its example: {reason} at "
        g.nodes[-1].name = name + f"{os.path.basename(source)} ({len(zeros)})"
    if not zeros:
        return results
    zero = functools.reduce(operator.add, zeros)
    return [g.op("Reshape", x, g.op("Shape", x) + zero, shape=x.shape) for x in results]


def _needed(nodes: Sequence[onnx.NodeProto], names: set[str]) -> list[onnx.NodeProto]:
    """Adds what they read to `names`."""
    kept = []
    for node in reversed(nodes):
        if not names.isdisjoint(node.output):
            kept.append(node)
            names.update(node.input)
    return kept[::-1]


def _described(name: str, value: Sym, axes: Axes) -> onnx.ValueInfoProto:
    dims = [None if str(dim).startswith("?") else dim for dim in value.shape]
    dims = [axes.get(i) or dim for i, dim in enumerate(dims)]
    return helper.make_value_info(name, value_type(value.dtype, dims))


def assemble(
    graph: Graph,
    state: Mapping[str, Tensor],
    input_names: Sequence[str],
    output_names: Sequence[str],
    axes: Mapping[str, Axes],
    opset: int,
) -> tuple[onnx.ModelProto, dict[str, Tensor]]:
    """The model has its weights as further inputs; they are returned by those names."""
    taken = [*input_names, *output_names]
    g, examples = Builder(opset, [*taken, *state]), dict[str, int]()
    given = {
        value: _given(g, name, value, axes.get(name, {}), examples)
        for name, value in zip(input_names, graph.inputs, strict=True)
    }
    inputs, weights = [_described(sym.name, sym, {}) for sym in given.values()], {}
    for name, value in graph.state.items():
        unique = g.fresh("tensor") if name in taken or name.startswith("#") else name
        given[value] = _given(g, unique, value, {}, {})
        weights[unique] = given[value], state[name]
    translator = Translator(g, given)
    translator.run(graph)
    results = [as_tensor(g, translator.read(value)) for value in graph.outputs]
    if not results:
        raise OnnxExporterError("export: the model returns no tensor")
    pairs = list(zip(output_names, _guarded(g, results), strict=True))
    nodes = g.nodes + [helper.make_node("Identity", [x.name], [name]) for name, x in pairs]
    nodes = _needed(nodes, used := set(output_names))
    weights = {name: pair for name, pair in weights.items() if name in used}
    model = helper.make_model_gen_version(
        helper.make_graph(
            nodes,
            "main_graph",
            inputs + [_described(name, sym, {}) for name, (sym, _) in weights.items()],
            [_described(name, x, axes.get(name, {})) for name, x in pairs],
            [constant for name, constant in g.constants.items() if name in used],
        ),
        opset_imports=[helper.make_opsetid("", opset)],
        producer_name="tnn",
        producer_version=importlib.metadata.version("tnn"),
    )
    onnx.checker.check_model(model)
    return model, {name: tensor for name, (_, tensor) in weights.items()}
