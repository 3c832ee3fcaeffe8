"""The level of forward mode.

It wraps nothing. A dual tensor is an ordinary one with a tangent kept beside it, so it stays in
its autograd graph, and any tensor gains a tangent when a dual one is written to it.
"""

from __future__ import annotations

from typing import Any

import tcore
from tautograd._transforms.kinds import is_inexact, kind_of, reshapes_in_place
from tautograd._transforms.levels import (
    AttachingLevel,
    ByTensor,
    attaching,
    check_result_fits,
    current,
    layers_of,
    map_results,
    operands,
    wrapped,
)
from tautograd._transforms.nests import leaves_of
from tautograd._transforms.tangent_rules import is_linear, tangents_of_results
from tautograd._transforms.tangent_store import Slot
from tcore import Tensor, ops, transforms
from tcore.transforms import Arguments, Op


def _conformed(tangent: Tensor, tensor: Tensor) -> Tensor:
    if tangent.is_complex() and not tensor.is_complex():
        tangent = tangent.real
    if tangent.dtype != tensor.dtype:
        tangent = tangent.to(tensor.dtype)
    if tangent.shape != tensor.shape:
        tangent = tangent.expand(tensor.shape)
    return tangent


class ForwardLevel(AttachingLevel):
    def __init__(self) -> None:
        self._slots: ByTensor[Slot] = ByTensor()

    def __exit__(self, *exception: object) -> None:
        super().__exit__()
        for tensor in self._slots.drain():
            if not (wrapped.get(tensor) or any(level.follows(tensor) for level in attaching)):
                transforms.mark(tensor, False)

    def _known_slot(self, tensor: Tensor) -> Slot | None:
        slot = self._slots.get(tensor)
        if slot is None and (source := self._slots.get(transforms.base_of(tensor))):
            return self._slots.put(tensor, Slot(tensor, source))
        return slot

    def _slot(self, tensor: Tensor) -> Slot:
        if slot := self._known_slot(tensor):
            return slot
        base = transforms.base_of(tensor)
        return self._slots.put(tensor, Slot(tensor, None if base is None else self._slot(base)))

    def follows(self, tensor: Tensor) -> bool:
        slot = self._known_slot(tensor)
        return slot is not None and not slot.is_empty()

    def share(self, tensor: Tensor, twin: Tensor) -> None:
        if is_inexact(tensor):
            self._slots.put(twin, self._slot(tensor))

    # These need the level to be aside.

    def tangent_of(self, tensor: Tensor) -> Tensor | None:
        slot = self._known_slot(tensor)
        return slot.read() if slot else None

    def alias_with(self, tensor: Tensor, tangent: Tensor | None) -> Tensor:
        """A view of the tensor, with its history, that has a tangent of its own."""
        alias = ops.alias(tensor)
        self._slots.put(alias, Slot(alias))
        self.assign(alias, tangent)
        return alias

    def assign(self, tensor: Tensor, tangent: Tensor | None) -> None:
        """Give a tangent to a tensor that has just been made."""
        if tangent is not None and is_inexact(tensor):
            self._slot(tensor).assign(_conformed(tangent, tensor))
            transforms.mark(tensor, True)

    def overwrite(self, tensor: Tensor, tangent: Tensor | None) -> None:
        """Give a tangent to a tensor that has just been written, and so to its aliases."""
        if is_inexact(tensor) and (tangent is not None or self.follows(tensor)):
            new = ops.zeros_like(tensor) if tangent is None else _conformed(tangent, tensor)
            self._slot(tensor).write(new)
            for marked in (tensor, transforms.base_of(tensor)):
                if marked is not None:
                    transforms.mark(marked, True)

    # Ops

    def call(self, op: Op, arguments: Arguments) -> Any:
        kind = kind_of(op)
        moves = any(map(self.follows, operands(arguments, op.tensors)))
        if moves and op.decomposes:
            return op.decompose(arguments)
        if moves and kind.unfused:
            return kind.unfused(None, arguments, None)
        if moves and op.plain is not op:
            # Backward may need the old value with its tangent, and so may the new tangent.
            target = arguments[0]
            before = target.clone()
            result = op.plain(tuple(before if item is target else item for item in arguments))
            check_result_fits(op, target, result)
            return target.copy_(result)
        with self.aside():
            if kind.family == "view":
                return self._view(op, arguments, moves)
            if reshapes_in_place(op):
                return self._reshape(op, arguments, moves)
            if not moves:
                return op(arguments)
            return self._write(op, arguments) if op.written else self._compute(op, arguments)

    def _tangents(self, op: Op, arguments: Arguments) -> list[Any] | None:
        """None if the results depend on none of them."""
        kind = kind_of(op)
        tangents: list[Any] = [None] * len(arguments)
        for i in op.tensors:
            if i in kind.ignored or not any(map(self.follows, operands(arguments, [i]))):
                continue
            if i not in kind.moving:
                raise NotImplementedError(
                    f"{op.name}: its argument {op.argument_names[i]} has a tangent, but the op has "
                    "no derivative for it: detach the argument"
                )
            found = map_results(self.tangent_of, arguments[i])
            tangents[i] = found if any(t is not None for t in leaves_of(found)) else None
        return tangents if any(item is not None for item in tangents) else None

    def _compute(self, op: Op, arguments: Arguments) -> Any:
        results = op(arguments)
        self._push(op, arguments, results)
        return results

    def _push(self, op: Op, arguments: Arguments, results: Any) -> None:
        if any(map(is_inexact, leaves_of(results))) and (tangents := self._tangents(op, arguments)):
            found = tangents_of_results(op, arguments, tangents, results)
            for result, tangent in zip(leaves_of(results), leaves_of(found), strict=True):
                self.assign(result, tangent)

    def _view(self, op: Op, arguments: Arguments, moves: bool) -> Any:
        results = op(arguments)
        if source := self._known_slot(arguments[0]):
            for view in leaves_of(results):
                self._slots.put(view, Slot(view, source))
                transforms.mark(view, moves or wrapped.get(view) is not None)
        # Without this shortcut, a view reads its tangent by position when it first needs it.
        if moves and is_linear(op) and op.name != "as_strided":
            self._push(op, arguments, results)
        return results

    def _reshape(self, op: Op, arguments: Arguments, moves: bool) -> Any:
        target, keeps_memory = arguments[0], kind_of(op).linear
        if moves and not keeps_memory:
            raise NotImplementedError(f"{op.name}: it is not implemented for a dual tensor")
        before = self._known_slot(target)
        op(arguments)
        if before and keeps_memory:
            self._slots.put(target, Slot(target, before))
        else:
            self._slots.drop(target)
        return target

    def _write(self, op: Op, arguments: Arguments) -> Any:
        target = arguments[0]
        if op.written != (0,) or not isinstance(target, Tensor):
            raise NotImplementedError(f"{op.name}: it is not implemented for dual tensors")
        if not is_inexact(target):
            return op(arguments)
        tangents = self._tangents(op, arguments)
        if kind_of(op).saves_input and tcore.is_grad_enabled() and self.follows(target):
            # Autograd would save a copy of the old values that has no tangent.
            self._refuse_saved_copy(op, arguments)
        before = arguments
        if tangents and not is_linear(op):
            old = target.clone()
            before = tuple(old if item is target else item for item in arguments)
        op(arguments)
        found = tangents_of_results(op, before, tangents, target) if tangents else None
        self.overwrite(target, found)
        return target

    def _refuse_saved_copy(self, op: Op, arguments: Arguments) -> None:
        tensors = map(current, operands(arguments, op.tensors))
        if any(layer.requires_grad for tensor in tensors for layer in layers_of(tensor)):
            raise NotImplementedError(
                f"{op.name}: it cannot write to a dual tensor while gradients are recorded: "
                "use no_grad(), or reverse mode alone"
            )
