"""The per-thread stack of levels, and the handler that tcore's dispatcher calls.

The innermost level gets each op. It steps aside while it computes, so that the ops it calls go
to the level outside it, and from the outermost to ordinary autograd.
"""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, Self, TypeVar

import tcore
from tcore import Tensor, transforms
from tcore.transforms import Arguments, Op

Item = TypeVar("Item")


class ByTensor(Generic[Item]):
    """A mapping from tensors by identity, which does not keep them alive."""

    def __init__(self) -> None:
        entries: dict[int, tuple[Item, weakref.ref[Tensor]]] = {}
        self._entries = entries
        self._forget = lambda reference: entries.pop(reference.key, None)

    def get(self, tensor: object) -> Item | None:
        entry = self._entries.get(id(tensor))
        return None if entry is None else entry[0]

    def put(self, tensor: Tensor, item: Item) -> Item:
        self._entries[id(tensor)] = item, weakref.KeyedRef(tensor, self._forget, id(tensor))
        return item

    def drop(self, tensor: Tensor) -> None:
        self._entries.pop(id(tensor), None)

    def drain(self) -> list[Tensor]:
        """Forget everything, and return the tensors."""
        alive = [reference() for _, reference in self._entries.copy().values()]
        self._entries.clear()
        return [tensor for tensor in alive if tensor is not None]


class _Thread(threading.local):
    top: Level | None = None


thread = _Thread()


class Switch:
    """Makes `level` the innermost for a block, and may turn gradients off."""

    __slots__ = ("_before", "_level", "_no_grad")

    def __init__(self, level: Level | None, keep_gradients: bool = True) -> None:
        self._level = level
        self._no_grad = None if keep_gradients else tcore.no_grad()

    def __enter__(self) -> None:
        self._before, thread.top = thread.top, self._level
        transforms.exchange_transforming(self._level is not None)
        if self._no_grad:
            self._no_grad.__enter__()

    def __exit__(self, *exception: Any) -> None:
        if self._no_grad:
            self._no_grad.__exit__(*exception)
        thread.top = self._before
        transforms.exchange_transforming(self._before is not None)


class Level:
    """One running transform. `with level:` pushes it, once."""

    alive = False
    keeps_gradients = True  # whether the levels outside it may record

    def __enter__(self) -> Self:
        self.outer = thread.top
        self.number: int = self.outer.number + 1 if self.outer else 0
        self.alive = True
        self._pushed = Switch(self)
        self._pushed.__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        self.alive = False
        self._pushed.__exit__()

    def aside(self) -> Switch:
        """A block whose ops go to the levels outside this one."""
        return Switch(self.outer, self.keeps_gradients)

    def decompose(self, op: Op, arguments: Arguments) -> Any:
        """Run a composite."""
        return op.decompose(arguments)

    def call(self, op: Op, arguments: Arguments) -> Any:
        """Run a primitive op."""
        raise NotImplementedError


class AttachingLevel(Level):
    """A level that keeps something beside ordinary tensors, in place of wrapping them."""

    def __enter__(self) -> Self:
        self.thread = threading.get_ident()
        self._watched = transforms.exchange_watching_twins(True)
        attaching.append(self)
        return super().__enter__()

    def __exit__(self, *exception: object) -> None:
        attaching.remove(self)
        transforms.exchange_watching_twins(self._watched)
        super().__exit__()

    def follows(self, tensor: Tensor) -> bool:
        """Whether it has anything for the tensor."""
        raise NotImplementedError

    def share(self, tensor: Tensor, twin: Tensor) -> None:
        """Let `twin` have whatever `tensor` has, now and later."""
        raise NotImplementedError


attaching: list[AttachingLevel] = []  # of all threads


def active_levels() -> Iterator[Level]:
    level = thread.top
    while level:
        yield level
        level = level.outer


class Wrapped:
    """What a wrapper stands for: `value`, a tensor of the levels outside `level`."""

    __slots__ = ("batched", "level", "owned", "replay", "source", "value")

    def __init__(self, level: Level, value: Tensor, batched: bool = False, owned: bool = True):
        self.level = level
        self.value = value
        self.batched = batched  # then the samples lie along dimension 0
        self.owned = owned  # whether only wrappers can reach the memory
        self.source: Wrapped | None = None  # what it is an alias of
        self.replay: Callable[[Tensor], Tensor] | None = None  # takes that alias of a batch

    def root(self) -> Wrapped:
        state = self
        while state.source:
            state = state.source
        return state

    def varies(self) -> bool:
        """Whether it is batched, or has become so through a write to an alias."""
        return self.batched or (self.source is not None and self.root().batched)


wrapped: ByTensor[Wrapped] = ByTensor()


def layers_of(tensor: Tensor) -> Iterator[Tensor]:
    """The tensor, what it wraps, what that wraps, and so on."""
    yield tensor
    while state := wrapped.get(tensor):
        tensor = state.value
        yield tensor


def current(tensor: Tensor) -> Tensor:
    """The tensor without the wrappers of levels that have ended."""
    while (state := wrapped.get(tensor)) and not state.level.alive:
        if state.varies():
            raise RuntimeError(
                "vmap: a batched tensor was used after its vmap had ended: return it from the "
                "mapped function instead of keeping it"
            )
        tensor = state.value
    return tensor


def map_operands(function: Callable[[Tensor], Any], op: Op, arguments: Sequence[Any]) -> Arguments:
    mapped = list(arguments)
    for i in op.tensors:
        mapped[i] = map_results(function, mapped[i])
    return tuple(mapped)


def map_results(function: Callable[[Tensor], Any], value: Any) -> Any:
    """Apply `function` to a tensor, or to those of a list, as ops take and return them."""
    if isinstance(value, Tensor):
        return function(value)
    if isinstance(value, (tuple, list)):
        return tuple([map_results(function, item) for item in value])
    return value


def operands(arguments: Sequence[Any], positions: Sequence[int]) -> list[Tensor]:
    found = []
    for i in positions:
        value = arguments[i]
        if isinstance(value, Tensor):
            found.append(value)
        elif isinstance(value, tuple):
            found += [item for item in value if item is not None]
    return found


def check_result_fits(op: Op, target: Tensor, result: Tensor) -> None:
    if not tcore.can_cast(result.dtype, target.dtype):
        raise RuntimeError(
            f"{op.name}: the result is {result.dtype}, which cannot be cast to the {target.dtype} "
            "of the tensor to write"
        )
    if result.shape != target.shape and not op.is_out_form:
        raise RuntimeError(
            f"{op.name}: the result has shape {tuple(result.shape)}, so it cannot be written in "
            f"place to shape {tuple(target.shape)}"
        )


def _compute_into(op: Op, arguments: Arguments) -> Any:
    """An `out=` form is its op, and a copy."""
    *given, out = arguments
    targets = operands(arguments, op.written)
    for i, name in enumerate(op.argument_names[:-1]):
        if name in ("dtype", "device") and given[i] is None:
            given[i] = getattr(targets[0], name)
    computed = op.plain(tuple(given))
    results = computed if isinstance(computed, tuple) else (computed,)
    if len(results) != len(targets):
        raise TypeError(f"{op.name}: out= needs {len(results)} tensors, not {len(targets)}")
    if tcore.is_grad_enabled() and any(t.requires_grad for t in (*targets, *results)):
        raise RuntimeError(
            f"{op.name}: out= cannot be differentiated, but an argument requires a gradient"
        )
    for target, result in zip(targets, results, strict=True):
        check_result_fits(op, target, result)
        if target.shape != result.shape:
            target.resize_(result.shape)
        target.copy_(result)
    return out


class BatchedReadError(RuntimeError):
    """Python asked for the one value of a tensor that has a value for each sample."""


class _Handler:
    def call(self, op: Op, arguments: Arguments) -> Any:
        arguments = map_operands(current, op, arguments)
        level = thread.top
        if level is None:
            self._check_outside(op, arguments)
            return op.run(arguments)
        if op.is_out_form:
            return _compute_into(op, arguments)
        return level.call(op, arguments) if op.has_kernel else level.decompose(op, arguments)

    def _check_outside(self, op: Op, arguments: Arguments) -> None:
        foreign = [level for level in attaching if level.thread != threading.get_ident()]
        for tensor in operands(arguments, op.tensors):
            if wrapped.get(tensor) or any(level.follows(tensor) for level in foreign):
                raise RuntimeError(
                    f"{op.name}: an argument belongs to a transform that is not running here: "
                    "use it on the transform's thread, and pass it to a Function as an input"
                )

    def follow_twin(self, tensor: Tensor, twin: Tensor) -> None:
        if state := wrapped.get(tensor):
            wrapped.put(twin, state)
        share_attachments(tensor, twin)

    def is_batched(self, tensor: Tensor) -> bool:
        return any(state.varies() for state in map(wrapped.get, layers_of(tensor)) if state)

    def is_differentiated(self, tensor: Tensor) -> bool:
        layers = list(layers_of(tensor))
        if tcore.is_grad_enabled() and any(layer.requires_grad for layer in layers):
            return True
        levels = (level for level in active_levels() if isinstance(level, AttachingLevel))
        return any(level.follows(layer) for level in levels for layer in layers)

    def check_readable(self, tensor: Tensor, action: str) -> None:
        if self.is_batched(tensor):
            raise BatchedReadError(
                f"{action}: inside vmap this tensor has a value for each sample, so Python cannot "
                "read it or branch on it: use ops such as where()"
            )


def share_attachments(tensor: Tensor, twin: Tensor) -> None:
    for level in attaching:
        if level.thread == threading.get_ident():
            level.share(tensor, twin)


transforms.register(_Handler())
