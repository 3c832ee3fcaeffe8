"""The collections of hooks that the engine calls, one class for each moment of a pass."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tcore import Tensor
from tcore.hooks import RemovableHandle

Gradients = tuple[Tensor | None, ...]


class Hooks(dict[int, Callable[..., Any]]):
    def add(self, hook: Callable[..., Any]) -> RemovableHandle:
        handle = RemovableHandle(self)
        self[handle.id] = hook
        return handle

    def snapshot(self) -> list[Callable[..., Any]]:
        """A hook may add or remove hooks while they run."""
        return list(self.values())


def _name(hook: object) -> str:
    return f"the hook {getattr(hook, '__name__', hook)}"


def _check_replacement(hook: object, old: Tensor | None, new: object) -> None:
    if new is None or new is old:
        return
    if not isinstance(new, Tensor):
        raise TypeError(f"{_name(hook)} returned a {type(new).__name__}, not a tensor or None")
    if old is None:
        raise RuntimeError(f"{_name(hook)} returned a tensor in place of a gradient that is None")
    for fact in ("shape", "dtype", "device"):
        if getattr(new, fact) != getattr(old, fact):
            raise RuntimeError(
                f"{_name(hook)} changed the {fact} of a gradient from {getattr(old, fact)} to "
                f"{getattr(new, fact)}; it must stay the same"
            )


def _replace(hook: object, old: Gradients, new: object) -> Gradients:
    if new is None:
        return old
    if not isinstance(new, tuple):
        raise TypeError(f"{_name(hook)} returned a {type(new).__name__}, not a tuple or None")
    if len(new) != len(old):
        raise RuntimeError(f"{_name(hook)} returned {len(new)} gradients, but got {len(old)}")
    for before, after in zip(old, new, strict=True):
        _check_replacement(hook, before, after)
    return new


class TensorHooks(Hooks):
    def __call__(self, grad: Tensor) -> Tensor:
        for hook in self.snapshot():
            new = hook(grad)
            _check_replacement(hook, grad, new)
            grad = grad if new is None else new
        return grad


class PostAccumulateHooks(Hooks):
    def __call__(self, leaf: Tensor) -> None:
        for hook in self.snapshot():
            if hook(leaf) is not None:
                raise RuntimeError(f"{_name(hook)} runs after accumulation, so must return None")


class NodePreHooks(Hooks):
    def __call__(self, taken: Gradients) -> Gradients:
        for hook in self.snapshot():
            taken = _replace(hook, taken, hook(taken))
        return taken


class NodePostHooks(Hooks):
    def __call__(self, given: Gradients, taken: Gradients) -> Gradients:
        for hook in self.snapshot():
            given = _replace(hook, given, hook(given, taken))
        return given
