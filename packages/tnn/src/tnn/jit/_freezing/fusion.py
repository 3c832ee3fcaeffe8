"""Merging each layer with the scales, the residual sum and the activation that follow it."""

from __future__ import annotations

import itertools
from typing import Any

from tnn.jit import _effects
from tnn.jit._freezing import layers, memory
from tnn.jit._freezing.program import Program, node_like
from tnn.jit._graph import Node, Value

_READS_SIZES = {"prim::size", "prim::dim", "prim::numel"}


def _rank_guard(layer: layers.Layer) -> list[Node]:
    rank = Value("int", number=len(layer.input.shape))
    reason = "a normalisation was folded into a layer for its input's number of dimensions"
    return [
        node_like(layer.node, "prim::dim", rank, layer.input),
        node_like(layer.node, "prim::guard", None, rank, rank.number, reason),
    ]


class _Fuser:
    def __init__(self, program: Program, may_reround: bool) -> None:
        graph = program.graph
        self.program, self.may_reround = program, may_reround
        self.users, self.rigid = graph.users(), memory.rigid_values(graph)
        writes = itertools.accumulate(bool(_effects.written(node)) for node in graph.steps)
        self.writes_before = dict(zip(graph.steps, (0, *writes), strict=False))
        #: What stands in the place of each node that has been merged.
        self.replaced: dict[Node, list[Node]] = {}
        #: A result that is no longer computed has the sizes of the one that took its place.
        self.successors: dict[Value, Value] = {}
        self.rearranged: set[Value] = set()

    def follower(self, node: Node) -> Node | None:
        """The only node that reads the elements of this one's result, if it is still free."""
        value = node.outputs[0]
        readers = [user for user in self.users.get(value, ()) if user.op.name not in _READS_SIZES]
        if len(readers) != 1 or value in self.program.graph.outputs or readers[0] in self.replaced:
            return None
        same_modes = (readers[0].no_grad, readers[0].autocast) == (node.no_grad, node.autocast)
        return readers[0] if same_modes else None

    def absorb_scales(self, layer: layers.Layer, chain: list[Node]) -> list[Node]:
        """Lengthens the chain, and returns the checks that this needs."""
        needs_rank = False
        while self.may_reround and (node := self.follower(chain[-1])):
            found = layers.affine_map(node, chain[-1].outputs[0], layer, self.program)
            if found is None or not layer.rescale(*found[:2]):
                break
            needs_rank |= found[2]
            chain.append(node)
        return _rank_guard(layer) if needs_rank else []

    def residual(self, chain: list[Node]) -> tuple[Node, Value] | None:
        """The sum that ends the chain, if the layer can wait until that is due."""
        node = self.follower(chain[-1])
        if node is None or (other := layers.residual_of(node, chain[-1].outputs[0])) is None:
            return None
        if any(len(self.users[each.outputs[0]]) > 1 for each in chain):
            return None
        own_writes = sum(bool(_effects.written(each)) for each in chain)
        if self.writes_before[node] - self.writes_before[chain[0]] != own_writes:
            return None
        return None if node.outputs[0] in self.rigid else (node, other)

    def fuse(self, layer: layers.Layer) -> None:
        chain, place = [layer.node], layer.node
        is_linear = place.op.name == "linear"  # whose result is contiguous in eager mode too
        if place.outputs[0] in self.rigid and not is_linear:
            return
        checks = self.absorb_scales(layer, chain)
        epilogue: dict[str, Any] = {}
        if layer.can_be_packed():
            if found := self.residual(chain):
                place, epilogue["residual"] = found
                chain.append(place)
            last = self.follower(chain[-1])
            if last and (activation := layers.activation_of(last, chain[-1].outputs[0])):
                epilogue |= activation
                chain.append(last)
            nodes = layer.packed(self.program, chain[-1].outputs[0], epilogue, self.may_reround)
        elif len(chain) > 1:
            nodes = [layer.plain(self.program, chain[-1].outputs[0])]
        else:
            return
        if not is_linear or "residual" in epilogue:
            self.rearranged.add(chain[-1].outputs[0])
        self.replaced.update({node: [] for node in chain} | {place: checks + nodes})
        self.successors.update({node.outputs[0]: chain[-1].outputs[0] for node in chain[:-1]})


def fuse_layers(program: Program, may_reround: bool) -> set[Value]:
    """Returns the results whose strides are no longer those of eager mode."""
    graph, fuser = program.graph, _Fuser(program, may_reround)
    for node in graph.steps:
        if layer := layers.recognise(node, program):
            fuser.fuse(layer)
    graph.steps = [new for node in graph.steps for new in fuser.replaced.get(node, [node])]
    graph.substitute(fuser.successors)
    return fuser.rearranged
