"""Running a function at a level of reverse mode, and pulling cotangents back through it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import tcore
from tautograd import _C
from tautograd._transforms.levels import (
    Switch,
    active_levels,
    attaching,
    current,
    layers_of,
    wrapped,
)
from tautograd._transforms.wrapping import ReverseLevel
from tautograd.engine import run_pass
from tcore import Tensor


class Trace:
    """The graph from `inputs` to the tensors that `function(level, leaves)` returns."""

    def __init__(
        self,
        function: Callable[[ReverseLevel, list[Tensor]], Sequence[Tensor]],
        inputs: Sequence[Tensor],
    ) -> None:
        with ReverseLevel() as level:
            self._leaves = [level.track(tensor) for tensor in inputs]
            self._roots = [level.lift(current(root)) for root in function(level, self._leaves)]
            for root in self._roots:
                _C.edge(root)  # a view of something since written renews its history now or never
        self.outputs = [current(root) for root in self._roots]
        self.is_tracked = [root.requires_grad for root in self._roots]

    def pull(
        self,
        cotangents: Sequence[Tensor | None],
        retain_graph: bool = True,
        create_graph: bool | None = None,
    ) -> list[Tensor | None]:
        """The gradients, with None for an input that has no effect.

        The level has ended, so only the levels that are running now see the pass.
        """
        pairs = zip(self._roots, cotangents, strict=True)
        used = [(root, seed) for root, seed in pairs if root.requires_grad and seed is not None]
        if not used or not self._leaves:
            return [None] * len(self._leaves)
        roots, seeds = zip(*used, strict=True)
        if create_graph is None:
            create_graph = tcore.is_grad_enabled() and _may_be_recorded([*self.outputs, *seeds])
        grads = run_pass(
            "vjp", roots, seeds, tuple(self._leaves), retain_graph, create_graph, False, True
        )
        return [grad if grad is None else current(grad) for grad in grads]


def _may_be_recorded(tensors: Sequence[Tensor]) -> bool:
    """If not, the pass can use the fused backward kernels."""
    if attaching or any(isinstance(level, ReverseLevel) for level in active_levels()):
        return True
    return any(layer.requires_grad for t in tensors for layer in layers_of(current(t)))


def roots_for(caller: str, roots: Sequence[Tensor], inputs: Sequence[Tensor]) -> tuple[Tensor, ...]:
    """For an ordinary pass inside a transform: the roots, in the graph that has the inputs."""

    def level_of(tensor: Tensor) -> Any:
        state = wrapped.get(tensor)
        return state.level if state else None

    graphs = {level_of(current(tensor)) for tensor in inputs}
    if len(graphs) > 1:
        raise NotImplementedError(
            f"{caller}: some inputs are from inside a transform and some from outside it: "
            "ask for their gradients separately"
        )
    found = []
    for root in map(current, roots):
        while (state := wrapped.get(root)) and state.level not in graphs:
            if root.requires_grad and not graphs:
                break
            if root.requires_grad or state.varies():
                raise NotImplementedError(
                    f"{caller}: an output that a transform follows cannot be differentiated for a "
                    "tensor from outside that transform: use tautograd.func.grad"
                )
            root = state.value
        found.append(root)
    for tensor in (*found, *inputs):
        with Switch(level_of(tensor)):
            _C.edge(tensor)  # a view renews its history by ops, which must run at its own level
    return tuple(found)
