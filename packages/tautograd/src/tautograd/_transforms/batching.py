"""The level of `vmap`.

A batched wrapper has the shape of one sample, and a value with the samples along dimension 0.
Other results are wrapped too, so that one of them can become batched when a batch is written to
it. That is what lets composites and derivatives fill a tensor of zeros.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tcore
from tautograd._transforms import batch_indexing, batch_layers  # noqa: F401  (they add rules)
from tautograd._transforms.batch_rules import DECOMPOSED, Call, apply_rule
from tautograd._transforms.kinds import kind_of, reshapes_in_place, updated_statistics
from tautograd._transforms.levels import (
    BatchedReadError,
    Wrapped,
    layers_of,
    map_operands,
    map_results,
    operands,
)
from tautograd._transforms.wrapping import WrappingLevel
from tcore import Tensor, ops, transforms
from tcore.transforms import Arguments, Op


class BatchLevel(WrappingLevel):
    def __init__(self, size: int, randomness: str) -> None:
        self.size = size
        self.randomness = randomness

    def is_batched(self, tensor: object) -> bool:
        state = self.state_of(tensor)
        return state is not None and state.varies()

    def unwrap(self, tensor: Tensor) -> Tensor:
        """The level must be aside."""
        state = self.state_of(tensor)
        return self._refreshed(state) if state else tensor

    def _refreshed(self, state: Wrapped) -> Tensor:
        if not state.batched and state.varies():
            assert state.source and state.replay
            state.value, state.batched = state.replay(self._refreshed(state.source)), True
            state.replay = None
        return state.value

    def replayer(self, op: Op, rest: Arguments, index: int | None) -> Callable[[Tensor], Tensor]:
        recorded = tcore.is_grad_enabled()

        def replay(batch: Tensor) -> Tensor:
            with tcore.set_grad_enabled(recorded):
                source = ops.alias(batch) if op.written else batch
                results = apply_rule(Call(op, self.size, (source, *rest), {0: True}))
            found: Tensor = results if index is None else results[index]
            return found

        return replay

    def promote(self, name: str, target: Tensor) -> None:
        """Give each sample a copy of the memory that `target` shows, laid out as it is."""
        if self.is_batched(target):
            return
        self.check_owned(name, target)
        state = self.state_of(target)
        assert state
        root = state.root()
        old, offset = root.value, root.value.storage_offset()
        span = 1 + sum(
            max(n - 1, 0) * step for n, step in zip(old.shape, old.stride(), strict=True)
        )
        geometry = (self.size, *old.shape), (offset + span, *old.stride())
        with tcore.enable_grad():
            if offset:
                batch = old.new_empty(self.size * (offset + span)).as_strided(*geometry, offset)
            else:
                batch = old.new_empty_strided(*geometry)
            batch.copy_(old)
        for layer in layers_of(batch):
            transforms.share_version(layer, old)
        root.value, root.batched = batch, True

    def _any_batched(self, op: Op, arguments: Arguments) -> bool:
        return any(map(self.is_batched, operands(arguments, op.tensors)))

    def decompose(self, op: Op, arguments: Arguments) -> Any:
        try:
            return op.decompose(arguments)
        except BatchedReadError:  # it checks values, so it must see one sample at a time
            tensors = operands(arguments, op.tensors)
            if op.written or self.records(tensors) or not any(map(self.is_batched, tensors)):
                raise
        with self.aside():
            results = self._call_of(op, arguments).loop()
        return map_results(lambda value: self.wrap(value, True), results)

    def call(self, op: Op, arguments: Arguments) -> Any:
        if op.name in DECOMPOSED and self._any_batched(op, arguments):
            return op.decompose(arguments)
        return super().call(op, arguments)

    def _call_of(self, op: Op, arguments: Arguments) -> Call:
        flags = {i: map_results(self.is_batched, arguments[i]) for i in op.tensors}
        return Call(op, self.size, map_operands(self.unwrap, op, arguments), flags)

    def compute(self, op: Op, arguments: Arguments) -> tuple[Any, bool]:
        is_random = kind_of(op).family == "random"
        if is_random and self.randomness != "different":
            return self._draw_once(op, arguments), False
        if not is_random and not self._any_batched(op, arguments):
            return super().compute(op, arguments)
        for target in operands(arguments, op.written + updated_statistics(op, arguments)):
            self.promote(op.name, target)
        call = self._call_of(op, arguments)
        if reshapes_in_place(op):
            call.values[0] = ops.alias(call.values[0])
        return apply_rule(call), True

    def _draw_once(self, op: Op, arguments: Arguments) -> Any:
        if self.randomness == "error":
            raise RuntimeError(
                f"vmap: {op.name} is random, so say how samples draw: pass "
                "randomness='different' or randomness='same'"
            )
        inputs = [i for i in op.tensors if i not in op.written]
        if any(map(self.is_batched, operands(arguments, inputs))):
            raise RuntimeError(
                f"vmap: {op.name} cannot draw the same numbers from a distribution that differs "
                "between samples: pass randomness='different'"
            )
        values = map_operands(self.unwrap, op, arguments)
        if not (op.written and self.is_batched(arguments[0])):
            return op(values)
        return values[0].copy_(op((values[0].new_empty(values[0].shape[1:]), *values[1:])))
