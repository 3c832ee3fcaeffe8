"""Changing how the graph stores what it saves for backward. `tautograd.graph` shows these."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any

import tcore
from tautograd import _C
from tcore import Tensor, transforms


class _State(threading.local):
    def __init__(self) -> None:
        self.stack: list[tuple[Callable[[Tensor], Any], Callable[[Any], Tensor]]] = []
        self.refusal: str | None = None


_state = _State()


class saved_tensors_hooks:
    """In this block, keep `pack_hook(tensor)` in place of each tensor that an op saves.

    Backward gets the tensor from `unpack_hook`. Only the innermost pair of a thread applies.

    >>> x = tcore.tensor([1.0, 2.0], requires_grad=True)
    >>> with tautograd.graph.saved_tensors_hooks(tcore.Tensor.half, tcore.Tensor.float):
    ...     y = x.square()
    >>> tautograd.grad(y.sum(), x)
    (tensor([2., 4.]),)
    """

    def __init__(
        self, pack_hook: Callable[[Tensor], Any], unpack_hook: Callable[[Any], Tensor]
    ) -> None:
        for hook in (pack_hook, unpack_hook):
            if not callable(hook):
                raise TypeError(f"saved_tensors_hooks: expected a function, got {hook!r}")
        self.pack_hook = pack_hook
        self.unpack_hook = unpack_hook

    # A hook keeps values, and would silently lose what a transform keeps with them.

    def _pack(self, tensor: Tensor) -> Any:
        if transforms.is_transforming():
            raise RuntimeError("saved_tensors_hooks: they cannot be used with func.grad or vjp")
        return self.pack_hook(tensor)

    def _unpack(self, packed: Any) -> Tensor:
        if transforms.watching_twins():
            raise NotImplementedError(
                "saved_tensors_hooks: backward cannot use them inside forward mode, since they "
                "keep no tangents"
            )
        return self.unpack_hook(packed)

    def __enter__(self) -> None:
        if _state.refusal is not None:
            raise RuntimeError(_state.refusal)
        _state.stack.append((self._pack, self._unpack))
        _C.set_saved_hooks(_state.stack[-1])

    def __exit__(self, *exception: object) -> None:
        _state.stack.pop()
        _C.set_saved_hooks(_state.stack[-1] if _state.stack else None)


class save_on_cpu(saved_tensors_hooks):
    """In this block, keep saved tensors in the CPU's memory, and move them back for backward.

    With `pin_memory` they go to page-locked memory, if `device_type` has a device here.

    >>> x = tcore.tensor(3.0, requires_grad=True)
    >>> with tautograd.graph.save_on_cpu():
    ...     y = x * x
    >>> tautograd.grad(y, x)
    (tensor(6.),)
    """

    def __init__(self, pin_memory: bool = False, device_type: str = "cuda") -> None:
        def pack(tensor: Tensor) -> tuple[tcore.device, Tensor]:
            kept: Any = tensor.cpu()
            if pin_memory and tensor.device.type == device_type != "cpu":
                kept = kept.pin_memory()
            return tensor.device, kept

        def unpack(packed: tuple[tcore.device, Tensor]) -> Tensor:
            device, kept = packed
            return kept.to(device, non_blocking=pin_memory)

        super().__init__(pack, unpack)


@contextlib.contextmanager
def disable_saved_tensors_hooks(error_message: str) -> Iterator[None]:
    """Make it a `RuntimeError` with this message for any such hooks to be active in the block.

    >>> with tautograd.graph.disable_saved_tensors_hooks("not here"), tautograd.graph.save_on_cpu():
    ...     pass
    Traceback (most recent call last):
    RuntimeError: not here
    """
    if _state.stack:
        raise RuntimeError(error_message)
    before, _state.refusal = _state.refusal, error_message
    try:
        yield
    finally:
        _state.refusal = before
