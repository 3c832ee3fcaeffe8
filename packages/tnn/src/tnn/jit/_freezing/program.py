"""A graph while it is frozen, with the tensors of its constants."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from tcore import Tensor
from tnn.jit._graph import Graph, Node, Value
from tnn.jit._recorder import describe
from tnn.jit._schema import find


@dataclass
class Program:
    graph: Graph
    #: The part of the state that never changes.
    constants: dict[Value, Tensor]
    #: The constants that certainly share no memory with the original module.
    owned: set[Value] = field(default_factory=set)

    def constant(self, item: Any) -> Tensor | None:
        """The tensor of an argument, if it is a constant."""
        return self.constants.get(item) if isinstance(item, Value) else None

    def add_constant(self, tensor: Tensor, name: str, is_owned: bool = False) -> Value:
        unique, count = name, len(self.graph.state)
        while unique in self.graph.state or unique == "#":
            unique, count = f"{name}{count}", count + 1
        value = self.graph.state[unique] = describe(tensor, unique)
        self.constants[value] = tensor
        if is_owned:
            self.owned.add(value)
        return value


def node_like(model: Node, op_name: str, output: Value | None, *args: Any, **kwargs: Any) -> Node:
    """A call of another op, with the line and the modes of `model`."""
    op, outputs = find(op_name), () if output is None else (output,)
    return Node(op, op.complete(args, kwargs), outputs, model.source, model.no_grad, model.autocast)


def plain_name(node: Node) -> str:
    """The name of its op, or of the op whose in-place form that is."""
    return node.op.name.removesuffix("_")
