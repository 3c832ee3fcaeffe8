"""`save`: a traced module as a checkpoint of tensors and one JSON text."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Mapping
from typing import Any

import tcore
from tcore import Tensor
from tcore.serialization import FileLike
from tnn.jit import _passes
from tnn.jit._encoding import FORMAT, VERSION, encode, encode_layout
from tnn.jit._graph import Graph, Node, Value
from tnn.jit._modules import Method, ScriptFunction, ScriptModule, no_graph_error
from tnn.jit._recorder import TracerWarning
from tnn.modules.module import Module


def _without_functions(graph: Graph) -> Graph:
    functions = [node for node in graph.steps if node.op.name == "prim::function"]
    if not functions:
        return graph
    graph = graph.inlined()
    for node in graph.steps:
        if node.op.name == "prim::function":
            raise RuntimeError(
                f"save: {node.args[0].__name__}, called at {node.source}, computes in Python, and "
                "a file holds no code; define it with tcore.library.custom_op instead"
            )
    _passes.remove_dead_code(graph)
    names = ", ".join(sorted({node.args[0].__name__ for node in functions}))
    message = f"save: the file has the ops of the forward of {names}, but not the custom backward"
    warnings.warn(message, TracerWarning, stacklevel=4)
    return graph


class _Writer:
    def __init__(self) -> None:
        self.tensors: list[Tensor] = []
        self.modules: list[dict[str, Any]] = []
        self._indices: dict[int, int] = {}

    def tensor(self, tensor: Tensor | None) -> int | None:
        if tensor is not None and id(tensor) not in self._indices:
            self._indices[id(tensor)] = len(self.tensors)
            self.tensors.append(tensor)
        return None if tensor is None else self._indices[id(tensor)]

    def module(self, module: Module | None) -> int | None:
        """Children come before their parents."""
        if module is not None and id(module) not in self._indices:
            parameters, buffers = module._parameters.items(), module._buffers.items()
            entry = {
                "class": getattr(module, "original_name", module._get_name()),
                "training": module.training,
                "parameters": {name: self.tensor(tensor) for name, tensor in parameters},
                "trained": [name for name, p in parameters if p is not None and p.requires_grad],
                "buffers": {name: self.tensor(tensor) for name, tensor in buffers},
                "transient": sorted(module._non_persistent_buffers_set),
                "children": {name: self.module(child) for name, child in module._modules.items()},
            }
            self._indices[id(module)] = len(self.modules)
            self.modules.append(entry)
        return None if module is None else self._indices[id(module)]

    def method(self, method: Method, constants: Mapping[str, Tensor]) -> dict[str, Any]:
        graph = _without_functions(method.graph)
        numbers: dict[Value, int] = {}

        def define(value: Value) -> dict[str, Any]:
            numbers[value] = len(numbers)
            if value.kind == "Tensor":
                return {"kind": "Tensor", "dtype": encode(value.dtype), "shape": value.shape}
            return {"kind": value.kind, "number": encode(value.number)}

        def step(node: Node) -> dict[str, Any]:
            try:
                args = encode(node.args, numbers.__getitem__)
            except TypeError as error:
                raise RuntimeError(f"save: in {node.op} at {node.source}, {error}") from None
            return {
                "op": node.op.full_name,
                "args": args,
                "outputs": [define(value) for value in node.outputs],
                "source": os.path.basename(node.source),
                "no_grad": node.no_grad,
                "autocast": encode(node.autocast),
            }

        return {
            "name": method.name,
            "parameters": {name: encode_layout(each) for name, each in method.parameters.items()},
            "result": encode_layout(method.result),
            "inputs": [define(value) | {"name": value.name} for value in graph.inputs],
            "state": [define(value) | {"name": name} for name, value in graph.state.items()],
            "constants": {k: self.tensor(t) for k, t in constants.items() if k in graph.state},
            "nodes": [step(node) for node in graph.steps],
            "outputs": [numbers[value] for value in graph.outputs],
        }


def save(m: Any, f: FileLike, _extra_files: Mapping[str, str | bytes] | None = None) -> None:
    """Write a traced module or function to a path or a binary file, which will hold no code.

    A path is replaced atomically. `_extra_files` are stored with it, by their names.

    >>> import io
    >>> tnn.jit.save(tnn.jit.trace(tnn.ReLU(), tcore.ones(1)), file := io.BytesIO())
    >>> tnn.jit.load(io.BytesIO(file.getvalue()))(tcore.tensor([-1.0, 2.0]))
    tensor([0., 2.])
    """
    module = m.module if isinstance(m, ScriptFunction) else m
    if not isinstance(module, ScriptModule) or not any(module.methods()):
        name = getattr(m, "original_name", None) or getattr(m, "__name__", type(m).__name__)
        raise no_graph_error(f"save: {name}")
    extras = {}
    for name, content in (_extra_files or {}).items():
        if not isinstance(name, str) or not isinstance(content, str | bytes):
            raise TypeError(f"save: _extra_files maps names to str or bytes, but not {name!r}")
        extras[name] = content.encode() if isinstance(content, str) else content
    writer = _Writer()
    writer.module(module)
    methods = [writer.method(method, module.constants(method.name)) for method in module.methods()]
    program = {"modules": writer.modules, "methods": methods}
    contents = {
        "format": FORMAT,
        "version": VERSION,
        "program": json.dumps(program, allow_nan=False, separators=(",", ":")),
        "tensors": [tensor.detach() for tensor in writer.tensors],
        "extra_files": extras,
    }
    tcore.save(contents, f)
