"""A traced computation: a straight line of nodes over values that are each assigned once.

A node's `args` hold every argument of its operator, in the order of the signature. Each is a
`Value`, a constant, or a tuple of those. Sizes are values too, made by `prim::size` and its kin.
An op that writes in place gives a new value for the tensor written, and later nodes use that one.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import tcore
from tnn.jit._schema import Operator


@dataclass(eq=False, repr=False)
class Value:
    """`kind` is "Tensor", "int", "float", "bool" or "None". The rest is as in the example run."""

    kind: str
    dtype: tcore.dtype | None = None
    shape: tuple[int, ...] = ()
    number: float | None = None
    #: Only inputs and state have names.
    name: str = ""
    #: Which of the values in its node's `args` it shared memory with. Files do not keep this.
    view_of: int | None = None

    def __repr__(self) -> str:
        described = f"{self.dtype}{list(self.shape)}" if self.kind == "Tensor" else self.kind
        return f"<{self.name or 'Value'}: {described}>"


def values_in(item: Any) -> Iterator[Value]:
    """The values in an argument, or in a tuple of arguments."""
    if isinstance(item, Value):
        yield item
    elif isinstance(item, tuple):
        for each in item:
            yield from values_in(each)


def map_values(change: Callable[[Value], Any], item: Any) -> Any:
    """An argument, or a tuple of them, with `change(value)` for each value."""
    if isinstance(item, tuple):
        return tuple(map_values(change, each) for each in item)
    return change(item) if isinstance(item, Value) else item


@dataclass(eq=False, repr=False)
class Node:
    """One call. A list of results is spread over `outputs`, so its length is fixed."""

    op: Operator
    args: tuple[Any, ...]
    outputs: tuple[Value, ...]
    #: The user's line, as "file:number".
    source: str = ""
    #: Whether the traced code turned gradients off around it.
    no_grad: bool = False
    #: For each type of device on which the traced code chose autocast: its dtype, or None for off.
    autocast: tuple[tuple[str, tcore.dtype | None], ...] = ()
    #: For `prim::function`: what the `forward` of the custom Function did, if that could be traced.
    body: Graph | None = None

    def argument(self, name: str) -> Any:
        return self.args[self.op.positions[name]]

    def named_args(self) -> dict[str, Any]:
        return dict(zip(self.op.positions, self.args, strict=True))

    def kind(self) -> str:
        """Its operator, as PyTorch names the kinds of nodes."""
        return self.op.name if "::" in self.op.name else f"aten::{self.op.name}"

    def __repr__(self) -> str:
        return f"<{self.op} at {self.source}>"


@dataclass(eq=False, repr=False)
class Graph:
    """`state` has the parameters and buffers by their dotted names, and constants as "#0", ...

    The tensors themselves belong to the traced module, whose `graph_state()` gives them.
    """

    inputs: list[Value] = field(default_factory=list)
    state: dict[str, Value] = field(default_factory=dict)
    steps: list[Node] = field(default_factory=list)
    outputs: list[Value] = field(default_factory=list)

    def nodes(self) -> Iterator[Node]:
        return iter(self.steps)

    def users(self) -> dict[Value, list[Node]]:
        """The nodes that read each value, in order. Being an output does not count."""
        found: dict[Value, list[Node]] = {}
        for node in self.steps:
            for value in dict.fromkeys(values_in(node.args)):
                found.setdefault(value, []).append(node)
        return found

    def copy(self) -> Graph:
        """A graph with nodes of its own over the same values."""
        steps = [dataclasses.replace(node) for node in self.steps]
        return Graph(list(self.inputs), dict(self.state), steps, list(self.outputs))

    def substitute(self, replacements: Mapping[Value, Value]) -> None:
        """Make nodes and outputs read other values."""

        def current(value: Value) -> Value:
            while value in replacements:
                value = replacements[value]
            return value

        for node in self.steps:
            node.args = map_values(current, node.args)
            if node.body is not None:
                node.body = node.body.copy()
                node.body.substitute(replacements)
        self.outputs = [current(value) for value in self.outputs]

    def inlined(self) -> Graph:
        """A copy in which each custom Function is replaced by the ops of its `forward`."""
        graph, replacements = self.copy(), dict[Value, Value]()
        steps, graph.steps = graph.steps, []
        for node in steps:
            if node.body is None:
                graph.steps.append(node)
                continue
            body = node.body.inlined()
            for inner in body.steps:
                inner.no_grad |= node.no_grad
            graph.steps += body.steps
            tensors = [value for value in node.outputs if value.kind == "Tensor"]
            replacements.update(zip(tensors, body.outputs, strict=True))
        graph.substitute(replacements)
        return graph

    def __repr__(self) -> str:
        from tnn.jit._printing import format_graph  # which imports this module

        return format_graph(self)
