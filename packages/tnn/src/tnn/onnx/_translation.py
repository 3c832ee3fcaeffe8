"""A traced graph as ONNX operators, which have no views and write to nothing.

Each tensor has a cell. A view's cell keeps the step that made it from its parent's. A write through
a view gives the base a new value, and the other views are made again when they are next read.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import tcore
from tnn.jit import _effects
from tnn.jit._graph import Graph, Node, Value, map_values, values_in
from tnn.onnx import _layout, _rules
from tnn.onnx._builder import Builder, Sym, Unsupported
from tnn.onnx.errors import UnsupportedOperatorError

# These change which elements a tensor shows, and none of the elements.
_RESHAPING_IN_PLACE = {"squeeze_", "unsqueeze_", "t_", "transpose_", "swapaxes_", "swapdims_"}
_ORDER_KEEPING = {"view", "view_as", "reshape", "flatten", "unflatten", "squeeze", "unsqueeze"}
_NO_MEANING = {"device", "memory_format", "generator", "non_blocking", "sparse_grad"}


class _Cell:
    def __init__(
        self,
        value: Sym,
        parent: _Cell | None = None,
        step: Callable[[Sym], Sym] | None = None,
        keeps_order: bool = False,
    ) -> None:
        self.value, self.parent, self.step, self.keeps_order = value, parent, step, keeps_order
        self.made_from = parent.read() if parent else None

    def read(self) -> Sym:
        if self.parent and self.step and (whole := self.parent.read()) is not self.made_from:
            self.value, self.made_from = self.step(whole), whole
        return self.value

    def write(self, value: Sym) -> None:
        if self.parent and self.step:
            whole, g = self.parent.read(), value.g
            if not self.keeps_order:
                # The same view of the positions says where each element goes.
                positions = _layout.reshape(_layout.arange(g, whole.numel()), whole.sizes())
                chosen = _layout.unsqueeze(_layout.flatten(self.step(positions)), 1)
                flat = g.op("ScatterND", _layout.flatten(whole), chosen, _layout.flatten(value))
            self.parent.write(_layout.reshape(value if self.keeps_order else flat, whole.sizes()))
            self.made_from = self.parent.read()
        self.value = value


class Translator:
    def __init__(self, g: Builder, given: Mapping[Value, Sym]) -> None:
        self.g = g
        self._cells = {value: _Cell(sym) for value, sym in given.items()}
        self._numbers: dict[Value, Any] = {}

    def read(self, value: Value) -> Any:
        return self._cells[value].read() if value in self._cells else self._numbers[value]

    def run(self, graph: Graph) -> None:
        needed = {*graph.users(), *graph.outputs}
        for node in graph.steps:
            try:
                self._translate(node, needed)
            except Unsupported as error:
                name = node.args[0].__name__ if node.op.name == "prim::function" else node.op.name
                raise UnsupportedOperatorError(
                    f"export: {name}, called at {node.source}, cannot be exported: {error}"
                ) from None

    def _apply(self, node: Node, args: tuple[Any, ...]) -> list[Any]:
        rule = _rules.find(node.op)
        if node.named_args().get("generator") is not None:
            raise Unsupported("ONNX cannot draw from a Generator")
        before, self.g.node = self.g.node, node
        if any(dtype for _, dtype in node.autocast) and node.outputs:
            args = tuple(self._autocast(item) for item in args)
        positional, named = [], {}
        for argument, given in zip(node.op.arguments, args, strict=True):
            if not argument.keyword_only:
                positional.append(given)
            elif not argument.written and argument.name not in _NO_MEANING:
                named[argument.name] = given
        result = rule(self.g, *positional, **named)
        results = list(result) if node.op.returns in ("tuple", "list") else [result]
        pairs = zip(results, node.outputs, strict=False)
        results = [None if item is None else self._finish(item, value) for item, value in pairs]
        self.g.node = before
        return results + [None] * (len(node.outputs) - len(results))

    def _autocast(self, item: Any) -> Any:
        is_floating = isinstance(item, Sym) and item.dtype.is_floating_point and not item.is_number
        return item.to(self.g.dtype) if is_floating and self.g.dtype.is_floating_point else item

    def _finish(self, item: Any, value: Value) -> Any:
        if value.kind != "Tensor":
            if isinstance(item, Sym):
                item.is_number = True
            return item
        if item.is_number:
            item = replace(item, is_number=False)
        if item.known_shape is None:
            self.g.refine(item, [None] * len(value.shape))
        pairs = zip(item.shape, value.shape, strict=False)
        if item.rank != len(value.shape) or any(isinstance(a, int) and a != b for a, b in pairs):
            raise Unsupported(f"ONNX would give the shape {item.shape}, not {value.shape}")
        return item

    def _translate(self, node: Node, needed: set[Value]) -> None:
        results = self._apply(node, map_values(self.read, node.args))
        is_idle = node.op.name in _RESHAPING_IN_PLACE or _effects.is_idle_dropout(node)
        pairs = zip(node.op.arguments, node.args, strict=True)
        targets = [] if is_idle else list(values_in(tuple(v for a, v in pairs if a.written)))
        for i, (value, result) in enumerate(zip(node.outputs, results, strict=True)):
            if value.kind != "Tensor":
                self._numbers[value] = result
            elif result is None:
                if value in needed or targets:
                    raise Unsupported(f"its result number {i + 1} has no translation")
            elif targets:
                self._cells[value] = self._cells[targets[i]]
                self._cells[value].write(result.to(value.dtype))
            elif value.view_of is not None:
                self._cells[value] = self._view(node, i, value.view_of, result)
            else:
                self._cells[value] = _Cell(result.to(value.dtype))

    def _view(self, node: Node, index: int, source: int, result: Sym) -> _Cell:
        """For the node's result number `index`, which shows its value number `source`."""
        values = list(values_in(node.args))
        parent, given = self._cells[values[source]], list(map(self.read, values))
        if result is given[source]:
            return parent

        def step(whole: Sym) -> Sym:
            items = iter([*given[:source], whole, *given[source + 1 :]])
            args = map_values(lambda value: next(items), node.args)
            view: Sym = self._apply(replace(node, autocast=()), args)[index]
            return view

        return _Cell(result, parent, step, node.op.name.removesuffix("_") in _ORDER_KEEPING)


def as_tensor(g: Builder, item: Any) -> Sym:
    """A result of the model, which may be a size."""
    if isinstance(item, Sym):
        return item
    return g.const(item, {bool: tcore.bool, int: tcore.int64}.get(type(item), tcore.float64))
