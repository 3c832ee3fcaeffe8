"""Which tensors share memory and how they are laid out, so that neither shows to the caller."""

from __future__ import annotations

import collections
import dataclasses
from collections.abc import Iterable
from typing import Any

from tnn.jit import _effects
from tnn.jit._freezing.program import Program, node_like, plain_name
from tnn.jit._graph import Graph, Node, Value, values_in
from tnn.jit._schema import find

# These give a new tensor, and their derivatives do not read it.
_LAYERS = {
    *("linear", "matmul", "mm", "addmm", "convolution", "embedding", "cat", "add"),
    *(f"{name}{dims}d" for name in ("conv", "conv_transpose") for dims in (1, 2, 3)),
    *("batch_norm", "layer_norm", "group_norm", "instance_norm", "rms_norm"),
}
_NEVER_VIEWS = {
    *_LAYERS,
    *("relu6", "prelu", "softmax", "log_softmax", "scaled_dot_product_attention", "stack"),
    *(f"{a}{b}_pool{n}d" for a in ("", "adaptive_") for b in ("max", "avg") for n in (1, 2, 3)),
    *("lstm", "gru", "rnn_tanh", "rnn_relu"),
}
# Any other op that can return a view may copy instead, depending on the strides.
_ALWAYS_VIEWS = {
    *("alias", "detach", "select", "slice", "narrow", "expand", "expand_as", "unflatten"),
    *("permute", "transpose", "t", "movedim", "squeeze", "unsqueeze"),
    *("split", "split_with_sizes", "chunk", "unbind"),
}
_READS_STRIDES = {
    *("prim::stride", "prim::storage_offset", "prim::function", "set", "resize", "resize_as"),
    *("as_strided", "as_strided_copy", "as_strided_scatter", "view_copy"),
    *("view_as_complex", "view_as_complex_copy"),
}
_RESHAPES = {"view": "reshape", "_unsafe_view": "reshape", "view_as": "reshape_as"}
_ACTIVATIONS = {"relu", "hardtanh", "leaky_relu", "gelu", "silu", "hardswish", "sigmoid", "tanh"}


def _tensors(item: Any) -> list[Value]:
    return [value for value in values_in(item) if value.kind == "Tensor"]


def _sources(node: Node) -> list[Value]:
    """The arguments whose memory its results may show."""
    viewed = _effects.viewed(node)
    return viewed if viewed or node.op.name in _NEVER_VIEWS else _effects.possibly_viewed(node)


def ever_written(graph: Graph) -> set[Value]:
    """The values whose memory some node may write to."""
    roots_of = _effects.memory_roots(graph, _sources)
    return roots_of(value for node in graph.steps for value in _effects.written(node))


def _lenders(node: Node) -> list[Value]:
    """The arguments on whose strides those of its results may depend."""
    if node.op.full_name in ("linear", "contiguous", "_packed_linear"):
        return []
    return _effects.viewed(node) or _tensors(node.args)


def rigid_values(graph: Graph) -> set[Value]:
    """The values that must keep the strides of eager mode, since the program could tell.

    It can by reading them, by drawing numbers in the order of memory, or by writing to what
    `reshape` and its kin may have copied. The caller can, if two results share memory.
    """
    roots_of = _effects.memory_roots(graph, _sources)
    returned = {value: roots_of([value]) for value in _tensors(tuple(graph.outputs))}
    counts = collections.Counter(root for roots in returned.values() for root in roots)
    written_later = {root for root, count in counts.items() if count > 1}
    rigid = {value for value, roots in returned.items() if not written_later.isdisjoint(roots)}
    for node in reversed(graph.steps):
        targets = _effects.written(node)
        is_reader = plain_name(node) in _READS_STRIDES or node.op.full_name == "view.dtype"
        if is_reader or _effects.is_random(node):
            rigid.update(_tensors(node.args))
        elif not targets and node.op.name not in _ALWAYS_VIEWS:
            rigid.update(v for v in _sources(node) if not written_later.isdisjoint(roots_of([v])))
        if not rigid.isdisjoint(node.outputs):
            rigid.update(_lenders(node))
        written_later |= roots_of(targets)
    return rigid


def _pass_outputs(graph: Graph, chosen: Iterable[Value], op_name: str) -> None:
    op = find(op_name)
    passed = {value: dataclasses.replace(value, name="") for value in chosen}
    graph.steps += [Node(op, op.complete([old], {}), (new,)) for old, new in passed.items()]
    graph.outputs = [passed.get(value, value) for value in graph.outputs]


def hide_layouts(graph: Graph, rearranged: set[Value]) -> None:
    """Let what follows from tensors with new strides be reshaped, and come out contiguous."""
    loose = set(rearranged)
    for i, node in enumerate(graph.steps):
        if loose.isdisjoint(_lenders(node)):
            continue
        loose.update(_tensors(node.outputs))
        if node.op.full_name in _RESHAPES:
            graph.steps[i] = node_like(node, _RESHAPES[node.op.name], node.outputs[0], *node.args)
    _pass_outputs(graph, [value for value in graph.outputs if value in loose], "contiguous")


def protect_constants(program: Program) -> None:
    """Return copies of constants, to which the caller may then write."""
    graph = program.graph
    roots_of = _effects.memory_roots(graph, _sources)
    exposed = [v for v in graph.outputs if not roots_of([v]).isdisjoint(program.constants)]
    _pass_outputs(graph, exposed, "clone")


def reuse_buffers(graph: Graph) -> None:
    """Let an activation overwrite a layer's result that nothing else reads."""
    users = graph.users()
    for node in graph.steps:
        if node.op.name not in _LAYERS or _sources(node) or node.outputs[0] in graph.outputs:
            continue
        match users.get(node.outputs[0]):
            case [user] if user.op.full_name in _ACTIVATIONS and not user.autocast:
                if user.outputs[0].dtype == node.outputs[0].dtype and not user.no_grad:
                    user.op = find(f"{user.op.name}_")
