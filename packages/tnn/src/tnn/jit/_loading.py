"""`load`: rebuilding a traced module from a file, in which nothing is trusted."""

from __future__ import annotations

import json
import os
import pickle
from collections.abc import Mapping
from typing import Any

import tcore
from tcore import Tensor
from tcore.serialization import FileLike
from tnn.jit import _schema, _structure
from tnn.jit._encoding import FORMAT, VERSION, decode, decode_layout, expect
from tnn.jit._graph import Graph, Node, Value, map_values
from tnn.jit._modules import Method, ScriptModule
from tnn.jit._primitives import operands_fit
from tnn.parameter import Parameter

_NUMBERS = {"int": 0, "float": 0.0, "bool": False, "None": None}
# What Python and tcore raise for JSON of the wrong form.
_MALFORMED = ValueError, TypeError, LookupError, AttributeError, RuntimeError, OverflowError


class _UnknownOp(Exception):
    pass


def _at(items: list[Any], index: Any, what: str) -> Any:
    if not 0 <= expect(index, int) < len(items):
        raise ValueError(f"it uses {what} {index}, which is not defined before that")
    return items[index]


def _name(text: Any) -> str:
    if not expect(text, str) or "." in text:
        raise ValueError(f"{text[:60]!r} is no name")
    return str(text)


def _stand_in(value: Value) -> Any:
    """Something of the value's type, for checking arguments."""
    if value.kind != "Tensor":
        return _NUMBERS[value.kind]
    return tcore.empty((1,) * min(len(value.shape), 1), dtype=value.dtype, device="meta")


def _check_types(node: Node) -> None:
    op, args = node.op, map_values(_stand_in, node.args)
    fits = len(args) == len(op.arguments) and all(map(_schema.accepts, op.arguments, args))
    if not fits or (op.is_primitive and not operands_fit(op, args)):
        raise ValueError(f"the arguments of a node do not fit {op.signature}")
    expected = {"none": 0, "one": 1}.get(op.returns, len(node.outputs))
    if op.returns == "bool" or len(node.outputs) != expected:
        raise ValueError(f"the results of a node do not fit {op.signature}")


class _Reader:
    def __init__(self, tensors: list[Tensor], map_location: Any) -> None:
        self.tensors = [expect(tensor, Tensor) for tensor in tensors]
        self.map_location = map_location
        self.parameters: dict[int, Parameter] = {}
        self.modules: list[ScriptModule] = []
        self.values: list[Value] = []

    def tensor(self, index: Any) -> Any:
        return None if index is None else _at(self.tensors, index, "the tensor")

    def parameter(self, index: Any, is_trained: bool) -> Parameter | None:
        if index is not None and index not in self.parameters:
            self.parameters[index] = Parameter(self.tensor(index), is_trained)
        return self.parameters.get(index)

    def add_module(self, entry: dict[str, Any]) -> None:
        module = ScriptModule(expect(entry["class"], str))
        module.training = expect(entry["training"], bool)
        for name, index in entry["parameters"].items():
            module._parameters[_name(name)] = self.parameter(index, name in entry["trained"])
        for name, index in entry["buffers"].items():
            module._buffers[_name(name)] = self.tensor(index)
        module._non_persistent_buffers_set.update(map(_name, entry["transient"]))
        for name, index in entry["children"].items():
            child = None if index is None else _at(self.modules, index, "the module")
            module._modules[_name(name)] = child
        self.modules.append(module)

    def define(self, entry: dict[str, Any]) -> Value:
        value = Value(entry["kind"], name=expect(entry.get("name", ""), str))
        if value.kind == "Tensor":
            value.dtype = expect(decode(entry["dtype"]), tcore.dtype)
            value.shape = tuple(expect(size, int) for size in entry["shape"])
        else:
            value.number = expect(decode(entry["number"]), type(_NUMBERS[value.kind]))
        self.values.append(value)
        return value

    def value(self, index: Any) -> Any:
        return _at(self.values, index, "the value")

    def placed(self, item: Any) -> Any:
        """A device that the traced code named goes where its tensors went."""
        if not isinstance(item, tcore.device) or self.map_location is None:
            return item
        if not isinstance(self.map_location, Mapping):
            return tcore.device(self.map_location)
        return tcore.device(self.map_location.get(str(item), item))

    def node(self, entry: dict[str, Any]) -> Node:
        name = expect(entry["op"], str)
        try:
            op = _schema.find(name)
        except KeyError:
            raise _UnknownOp(name[:80]) from None
        args = tuple(map(self.placed, decode(expect(entry["args"], list), self.value)))
        autocast = tuple(
            (tcore.device(expect(device, str)).type, expect(dtype, tcore.dtype, type(None)))
            for device, dtype in decode(entry["autocast"])
        )
        outputs = tuple(map(self.define, entry["outputs"]))
        source, no_grad = expect(entry["source"], str), expect(entry["no_grad"], bool)
        node = Node(op, args, outputs, source, no_grad, autocast)
        _check_types(node)
        return node

    def add_method(self, entry: dict[str, Any]) -> None:
        self.values = []
        inputs = list(map(self.define, entry["inputs"]))
        state = {value.name: value for value in map(self.define, entry["state"])}
        if len(inputs) + len(state) != len(self.values):
            raise ValueError("a name appears twice in the state")
        steps = list(map(self.node, entry["nodes"]))
        graph = Graph(inputs, state, steps, list(map(self.value, entry["outputs"])))
        parameters = {name: decode_layout(each) for name, each in entry["parameters"].items()}
        method = Method(_name(entry["name"]), graph, parameters, decode_layout(entry["result"]))
        for layouts, values in (parameters.values(), inputs), ([method.result], graph.outputs):
            if sum(1 for each in layouts for _ in _structure.leaf_names(each, "")) != len(values):
                raise ValueError(f"the signature of {method.name[:60]!r} does not fit its graph")
        root = self.modules[-1]
        root.add_method(method, {k: self.tensor(i) for k, i in entry["constants"].items()})
        if any(tensor is None for tensor in root.graph_state(method.name).values()):
            raise ValueError("a tensor of the state is missing")


def _contents(f: FileLike, name: str, map_location: Any) -> dict[str, Any]:
    try:
        contents = tcore.load(f, map_location, weights_only=True)
    except (pickle.UnpicklingError, EOFError) as error:
        raise RuntimeError(str(error)) from error
    marked = contents.get("format") if isinstance(contents, dict) else None
    if not isinstance(marked, str) or marked != FORMAT:
        raise RuntimeError(
            f"load: {name} is a checkpoint with no graph; read it with tcore.load. A graph's file "
            "comes from tnn.jit.save"
        )
    version = contents.get("version")
    if type(version) is not int or version < 1:
        raise RuntimeError(f"load: {name} is damaged: it states no version")
    if version > VERSION:
        raise RuntimeError(
            f"load: {name} has version {version} of the format, and this tnn reads up to version "
            f"{VERSION}; upgrade tnn"
        )
    return dict(contents)


def load(
    f: FileLike, map_location: Any = None, _extra_files: dict[str, Any] | None = None
) -> ScriptModule:
    """Read what `save` wrote. That needs none of the model's source, and runs no code of the file.

    `map_location` is a device, or a dict from saved devices to others. Each name in `_extra_files`
    gets the bytes that were stored under it.

    >>> import io
    >>> tnn.jit.trace(tcore.neg, tcore.ones(1)).save(file := io.BytesIO(), {"note": "hello"})
    >>> tnn.jit.load(io.BytesIO(file.getvalue()), _extra_files=(extra := {"note": ""})).graph
    graph(%input0: float32[1]):
      %0: float32[1] = aten::neg(%input0)  # ...
      return (%0)
    >>> extra
    {'note': b'hello'}
    """
    name = os.fsdecode(f) if isinstance(f, str | bytes | os.PathLike) else "the file"
    if not isinstance(map_location, str | tcore.device | Mapping | None):
        kind = type(map_location).__name__
        raise ValueError(f"load: map_location must be a device or a dict of them, not a {kind}")
    contents = _contents(f, name, map_location)
    try:
        program = json.loads(expect(contents["program"], str))
        extras = {key: expect(item, bytes) for key, item in contents["extra_files"].items()}
        reader = _Reader(expect(contents["tensors"], list), map_location)
        for entry in program["modules"]:
            reader.add_module(entry)
        for entry in program["methods"]:
            reader.add_method(entry)
        if not program["methods"]:
            raise ValueError("it has no graph")
    except _UnknownOp as error:
        cure = "import what defines it first" if "::" in str(error) else "upgrade tcore"
        raise RuntimeError(f"load: {name} uses the unknown op {str(error)!r}; {cure}") from None
    except _MALFORMED as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise RuntimeError(f"load: {name} is damaged: {str(cause)[:300]}") from None
    if _extra_files is not None:
        _extra_files.update({key: extras[key] for key in _extra_files if key in extras})
    return reader.modules[-1]
