"""Counting the arithmetic in products, convolutions and attention, for each module."""

from __future__ import annotations

import contextlib
import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Self

from tcore import Tensor, ops
from tcore.modes import TorchDispatchMode
from tcore.pytree import tree_leaves, tree_map_only
from tnn.modules.module import (
    Module,
    register_module_forward_hook,
    register_module_forward_pre_hook,
)

__all__ = ["FlopCounterMode", "flop_registry", "register_flop_formula"]

Shape = Sequence[int]
Formula = Callable[..., int]


def _product(a: Shape, *_: Any, out_shape: Shape, **__: Any) -> int:
    return 2 * math.prod(out_shape) * a[-1]


def _added_product(_: Shape, a: Shape, *rest: Any, out_shape: Shape, **__: Any) -> int:
    return _product(a, out_shape=out_shape)


def _convolution(input: Shape, weight: Shape, *settings: Any, out_shape: Shape) -> int:
    transposed = settings[4]
    return 2 * math.prod(input if transposed else out_shape) * math.prod(weight[1:])


def _convolution_backward(grad: Shape, *arguments: Any, out_shape: object) -> int:
    for_input, for_weight, _ = arguments[-1]
    return int(for_input + for_weight) * _convolution(*arguments, out_shape=grad)


def _input_gradient(grad: Shape, weight: Shape, *rest: Any, out_shape: Shape) -> int:
    return _convolution(out_shape, weight, *rest, out_shape=grad)


def _weight_gradient(grad: Shape, input: Shape, *rest: Any, out_shape: Shape) -> int:
    return _convolution(input, out_shape, *rest, out_shape=grad)


def _attention(query: Shape, key: Shape, value: Shape, *_: Any, **__: Any) -> int:
    return 2 * math.prod(query[:-1]) * key[-2] * (query[-1] + value[-1])


def _attention_backward(_: Shape, query: Shape, key: Shape, value: Shape, *a: Any, **k: Any) -> int:
    # The scores are computed again, and each of the two products has two gradients.
    return 2 * math.prod(query[:-1]) * key[-2] * (3 * query[-1] + 2 * value[-1])


def _recurrence(gates: Shape, *arguments: Any, **_: Any) -> int:
    w_hh, w_hr = arguments[2], arguments[4]
    return 2 * math.prod(gates[:-1]) * (math.prod(w_hh) + (math.prod(w_hr) if w_hr else 0))


flop_registry: dict[Any, Formula] = {
    **dict.fromkeys([ops.mm, ops.bmm, ops.linear], _product),
    **dict.fromkeys([ops.addmm, ops.baddbmm], _added_product),
    ops.convolution: _convolution,
    ops.convolution_input_backward: _input_gradient,
    ops.convolution_weight_backward: _weight_gradient,
    ops.convolution_backward: _convolution_backward,
    **dict.fromkeys([ops._tiled_attention, ops._redrawn_attention], _attention),
    ops._tiled_attention_backward: _attention_backward,
    ops._redrawn_attention_backward: _attention_backward,
    ops._recurrent_layer: _recurrence,
    ops._recurrent_layer_backward: lambda *args, **_: 2 * _recurrence(*args[3:]),
}


def register_flop_formula(targets: Any) -> Callable[[Formula], Formula]:
    """Decorate the formula of an op, or of a list of ops: see `custom_mapping`."""

    def register(formula: Formula) -> Formula:
        flop_registry.update(dict.fromkeys(tree_leaves(targets), formula))
        return formula

    return register


class FlopCounterMode(TorchDispatchMode):
    """Counts floating-point operations inside a `with` block, backward ones included.

    A multiplication and an addition count as two. `custom_mapping` takes an op to a formula, which
    gets the op's arguments with shapes for tensors, and `out_shape`. With `display`, a table of the
    modules down to `depth` is printed at the end. Modules are found as they run, as are `mods`.

    >>> with tnn.flop_counter.FlopCounterMode(display=False) as counter:
    ...     _ = tnn.Linear(3, 5)(tcore.ones(2, 3))
    >>> counter.get_total_flops()
    60
    """

    def __init__(
        self,
        mods: Module | list[Module] | None = None,
        depth: int | None = 2,
        display: bool = True,
        custom_mapping: Mapping[Any, Formula] | None = None,
    ) -> None:
        self.depth, self.display = depth, display
        self.flop_registry = {**flop_registry, **(custom_mapping or {})}
        self.flop_counts: defaultdict[str, dict[Any, int]] = defaultdict(lambda: defaultdict(int))
        self._exits = contextlib.ExitStack()
        self._names: dict[Module, str] = {}
        self._inside: list[tuple[str, ...]] = [("Global",)]
        self._nodes: set[Any] = set()

    def get_total_flops(self) -> int:
        """The count over all ops."""
        return sum(self.flop_counts["Global"].values())

    def get_flop_counts(self) -> dict[str, dict[Any, int]]:
        """The count for each op, under "Global" and under the dotted name of each module."""
        return {name: dict(counts) for name, counts in self.flop_counts.items()}

    def get_table(self, depth: int | None = None) -> str:
        """The counts as text, with their shares of the total."""
        depth = (self.depth if depth is None else depth) or len(self._names)
        total, rows = self.get_total_flops() or 1, []
        for name in sorted(self.flop_counts, key=lambda name: (name != "Global", name)):
            if name.count(".") < max(depth, 1):
                indent, counts = " " * name.count("."), self.flop_counts[name]
                rows.append((indent + name, sum(counts.values())))
                rows += [(f"{indent} - {op}", count) for op, count in counts.items()]
        width = max(len(label) for label, _ in rows)
        return "\n".join(f"{label:{width}} {n:>19,} {n / total:8.2%}" for label, n in rows)

    def __enter__(self) -> Self:
        self.flop_counts.clear()
        self._exits.enter_context(register_module_forward_pre_hook(self._enter_module))
        leaving = register_module_forward_hook(self._leave_module, always_call=True)
        self._exits.enter_context(leaving)
        return super().__enter__()

    def __exit__(self, *exception: object) -> None:
        super().__exit__(*exception)
        self._exits.close()
        self._nodes.clear()
        del self._inside[1:]
        if self.display:
            print(self.get_table())

    def __torch_dispatch__(
        self,
        func: Any,
        types: Sequence[type],
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        if (formula := self.flop_registry.get(func.overloadpacket)) is not None:
            shapes, options, out = tree_map_only(Tensor, Tensor.size, (args, kwargs or {}, result))
            count = formula(*shapes, out_shape=out, **options)
            for name in set(self._inside[-1]):
                self.flop_counts[name][func.overloadpacket] += count
        return result

    def _enter_module(self, module: Module, args: Any) -> None:
        if module not in self._names:
            for name, part in module.named_modules(prefix=type(module).__name__):
                self._names.setdefault(part, name)
        self._claim_history(args)
        self._inside.append((*self._inside[-1], self._names[module]))

    def _leave_module(self, module: Module, args: Any, output: Any) -> None:
        self._claim_history(output)
        if len(self._inside) > 1:
            self._inside.pop()

    def _claim_history(self, values: Any) -> None:
        """Charge the backward work of the nodes behind `values`, if new, to the running modules."""
        pending = [x.grad_fn for x in tree_leaves(values) if isinstance(x, Tensor)]
        while pending:
            if (node := pending.pop()) is not None and node not in self._nodes:
                self._nodes.add(node)
                resume = partial(self._resume, self._inside[-1])
                self._exits.enter_context(node.register_prehook(resume))
                self._exits.enter_context(node.register_hook(self._suspend))
                pending += [earlier for earlier, _ in node.next_functions]

    def _resume(self, names: tuple[str, ...], *gradients: object) -> None:
        self._inside.append(names)

    def _suspend(self, *gradients: object) -> None:
        self._inside.pop()
