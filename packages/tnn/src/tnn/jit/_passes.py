"""Removing the nodes that a graph does not need."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import Any

from tnn.jit import _effects
from tnn.jit._graph import Graph, Node, Value, map_values, values_in


def _read_by(node: Node) -> Iterator[Value]:
    yield from values_in(node.args)
    if node.body is not None:
        yield from node.body.outputs
        for inner in node.body.steps:
            yield from _read_by(inner)


def remove_dead_code(graph: Graph) -> None:
    """Drop the nodes that have no effect and whose results nothing needs, and unused state."""
    needed, kept = set(graph.outputs), []
    for node in reversed(graph.steps):
        if _effects.has_effects(node) or not needed.isdisjoint(node.outputs):
            kept.append(node)
            needed.update(_read_by(node))
    graph.steps = kept[::-1]
    graph.state = {name: value for name, value in graph.state.items() if value in needed}


def _key(item: Any) -> Hashable:
    """Unlike `==`, this tells 1 from 1.0 and True, and 0.0 from -0.0."""
    if isinstance(item, tuple):
        return tuple(map(_key, item))
    return repr(item) if isinstance(item, int | float | complex) else (item,)


def _merge_key(node: Node) -> Hashable:
    args = node.args[:2] if node.op.name == "prim::guard" else node.args
    return node.op, _key(args), node.no_grad, node.autocast


def remove_common_subexpressions(graph: Graph) -> None:
    """Compute once what is computed twice from the same memory with no write between.

    Results that are written later stay apart, and so do two that both reach the caller.
    """
    roots_of = _effects.memory_roots(graph, _effects.possibly_viewed)
    ever_written = roots_of(value for node in graph.steps for value in _effects.written(node))
    returned = roots_of(graph.outputs)
    outside = {*graph.inputs, *graph.state.values()}
    replacements: dict[Value, Value] = {}
    seen: dict[Hashable, tuple[Node, set[Value]]] = {}
    kept = []
    for node in graph.steps:
        read = roots_of(value for value in values_in(node.args) if value.kind == "Tensor")
        node.args = map_values(lambda value: replacements.get(value, value), node.args)
        if targets := roots_of(_effects.written(node)):
            if not targets.isdisjoint(outside):  # the caller's tensors may overlap one another
                targets |= outside
            seen = {key: pair for key, pair in seen.items() if targets.isdisjoint(pair[1])}
        is_pure = node.op.name == "prim::guard" or not _effects.has_effects(node)
        if is_pure and ever_written.isdisjoint(node.outputs):
            first, _ = seen.setdefault(_merge_key(node), (node, read))
            escapes = any(v.kind == "Tensor" and v in returned for v in node.outputs)
            if first is not node and (not escapes or returned.isdisjoint(first.outputs)):
                replacements.update(zip(node.outputs, first.outputs, strict=True))
                returned.update(first.outputs if escapes else ())
                continue
        kept.append(node)
    graph.steps = kept
    graph.substitute(replacements)


def simplify(graph: Graph) -> None:
    """Both of the above, in place."""
    remove_dead_code(graph)
    remove_common_subexpressions(graph)
    remove_dead_code(graph)
