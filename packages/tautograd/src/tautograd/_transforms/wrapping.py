"""Levels that wrap tensors, and the simplest of them, that of reverse mode.

A wrapper is an ordinary tensor to autograd, with a history of its own, so each level has its own
graph. The level wraps the result of every op, and computes it from the values inside.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

import tcore
from tautograd._transforms.kinds import kind_of, reshapes_in_place, returns_alias
from tautograd._transforms.levels import (
    Level,
    Wrapped,
    current,
    map_operands,
    map_results,
    operands,
    share_attachments,
    wrapped,
)
from tcore import Tensor, ops, transforms
from tcore.transforms import Arguments, Op


def wrapper_for(state: Wrapped) -> Tensor:
    wrapper = transforms.make_wrapper(state.value, state.batched)
    wrapped.put(wrapper, state)
    return wrapper


class WrappingLevel(Level):
    def state_of(self, tensor: object) -> Wrapped | None:
        """None unless it is a wrapper of this level."""
        state = wrapped.get(tensor)
        return state if state and state.level is self else None

    def wrap(self, value: Tensor, batched: bool = False) -> Tensor:
        return wrapper_for(Wrapped(self, value, batched))

    def unwrap(self, tensor: Tensor) -> Tensor:
        state = self.state_of(tensor)
        return state.value if state else tensor

    def lift(self, tensor: Tensor) -> Tensor:
        """A tensor from outside as a constant, so that this level's graph does not reach it."""
        if self.state_of(tensor):
            return tensor
        wrapper = wrapper_for(Wrapped(self, tensor, owned=False))
        share_attachments(tensor, wrapper)
        return wrapper

    def records(self, tensors: list[Tensor]) -> bool:
        return tcore.is_grad_enabled() and any(
            tensor.requires_grad and self.state_of(tensor) for tensor in tensors
        )

    def check_owned(self, name: str, target: Tensor) -> None:
        state = self.state_of(target)
        if not (state and state.root().owned):
            raise RuntimeError(
                f"{name}: it would write values that a transform follows to a tensor from outside "
                "the transformed function: write to a clone, or use the out-of-place op"
            )

    def call(self, op: Op, arguments: Arguments) -> Any:
        if self.records(operands(arguments, op.tensors)):
            if op.decomposes:
                return self.decompose(op, arguments)
            for target in operands(arguments, op.written):
                self.check_owned(op.name, target)
        elif kind_of(op).family != "view":
            return self.execute(op, arguments)
        lifted = map_operands(self.lift, op, arguments)
        return op.run(lifted, lambda: self.execute(op, lifted))

    def execute(self, op: Op, arguments: Arguments) -> Any:
        """Compute the op's results, unseen by this level's autograd."""
        with self.aside():
            if reshapes_in_place(op):
                return self._reshape(op, arguments)
            results, batched = self.compute(op, arguments)
        if op.written:
            return arguments[op.written[0]]
        if not returns_alias(op):
            return map_results(lambda value: self.wrap(value, batched), results)
        if isinstance(results, Tensor):
            return wrapper_for(self._alias(op, arguments, results, batched))
        return tuple(
            wrapper_for(self._alias(op, arguments, value, batched, i))
            for i, value in enumerate(results)
        )

    def compute(self, op: Op, arguments: Arguments) -> tuple[Any, bool]:
        """The results as values, and whether they are batched. The level is aside."""
        values = map_operands(self.unwrap, op, arguments)
        return op((ops.alias(values[0]), *values[1:]) if reshapes_in_place(op) else values), False

    def replayer(
        self, op: Op, rest: Arguments, index: int | None
    ) -> Callable[[Tensor], Tensor] | None:
        """How to take an alias again, for a level that may replace the value of its source."""
        return None

    def _alias(
        self, op: Op, arguments: Arguments, value: Tensor, batched: bool, index: int | None = None
    ) -> Wrapped:
        state = Wrapped(self, value, batched)
        state.source = self.state_of(arguments[0]) or Wrapped(self, arguments[0], owned=False)
        if not batched:
            state.replay = self.replayer(op, arguments[1:], index)
        return state

    def _reshape(self, op: Op, arguments: Arguments) -> Tensor:
        """The wrapper becomes an alias of what it was, which autograd may have saved."""
        target: Tensor = arguments[0]
        if any(map(self.state_of, operands(arguments, op.tensors[1:]))):
            raise NotImplementedError(f"{op.name}: it cannot share memory inside a transform")
        if not self.state_of(target):
            op(arguments)
            return target
        value, batched = self.compute(op, arguments)
        if target.numel():
            state = self._alias(op, arguments, value, batched)
        else:
            state = Wrapped(self, value, batched)
        transforms.take_window(target, wrapper_for(state))
        wrapped.put(target, state)
        return target


class ReverseLevel(WrappingLevel):
    """Gradients are on inside it, while a `no_grad` around it holds for the levels outside."""

    def __enter__(self) -> Self:
        self.keeps_gradients = tcore.is_grad_enabled()
        self._gradients = tcore.enable_grad()
        self._gradients.__enter__()
        return super().__enter__()

    def __exit__(self, *exception: Any) -> None:
        super().__exit__()
        self._gradients.__exit__(*exception)

    def track(self, tensor: Tensor) -> Tensor:
        """A leaf of this level's graph."""
        return self.admit(tensor).requires_grad_()

    def admit(self, tensor: Tensor) -> Tensor:
        """An argument that is not differentiated, but may be written."""
        return self.wrap(current(tensor))
