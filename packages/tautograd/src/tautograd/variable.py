"""`Variable`, the name that tensors with gradients had in old programs."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

from tautograd.engine import queue_callback
from tcore import Tensor


class _AnyTensor(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, Tensor)


class Variable(metaclass=_AnyTensor):
    """Gives a new leaf over a tensor's memory. Every tensor counts as an instance.

    >>> Variable(tcore.ones(2), requires_grad=True)
    tensor([1., 1.], requires_grad=True)
    """

    # Libraries queue their callbacks through this.
    _execution_engine = SimpleNamespace(queue_callback=queue_callback)

    def __new__(cls, data: Tensor, requires_grad: bool = False) -> Any:
        if not isinstance(data, Tensor):
            raise TypeError(f"Variable: expected a tensor, got {type(data).__name__}")
        return data.detach().requires_grad_(requires_grad)
