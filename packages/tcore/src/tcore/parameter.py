"""The tensors that a module registers when they are assigned to it."""

from __future__ import annotations

from typing import Any, Self, cast

import tcore
from tcore._override_dispatch import disabled_override
from tcore._tensor import Tensor, TensorMeta

__all__ = ["Buffer", "Parameter"]


class _Marked(TensorMeta):
    """A tensor of any class counts as an instance once it has the class's mark."""

    def __instancecheck__(cls, instance: object) -> bool:
        if super().__instancecheck__(instance):
            return True
        mark = vars(cls).get("_mark")  # which subclasses do not inherit
        return bool(mark and isinstance(instance, Tensor) and vars(instance).get(mark))


class Parameter(Tensor, metaclass=_Marked):
    """A tensor to be trained. One made from a subclass of Tensor keeps that class.

    >>> tcore.Parameter(tcore.ones(2))
    Parameter containing:
    tensor([1., 1.], requires_grad=True)
    """

    _mark = "_is_param"
    __torch_function__: Any = disabled_override

    def __new__(cls, data: Tensor | None = None, requires_grad: bool = True) -> Self:
        data = tcore.empty(0) if data is None else data
        if not isinstance(data, Tensor):
            raise TypeError(f"Parameter: expected a tensor, not {type(data).__name__}")
        if type(data) in (Tensor, Parameter):
            return Tensor._make_subclass(cls, data, requires_grad)
        kept = data.detach().requires_grad_(requires_grad)
        if type(kept) is not type(data):
            raise RuntimeError(
                f"Parameter: detach() of a {type(data).__name__} must keep its class,"
                f" but it gives a {type(kept).__name__}"
            )
        vars(kept)[Parameter._mark] = True
        return cast(Self, kept)

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"

    def __deepcopy__(self, memo: dict[Any, Any]) -> Tensor:
        """As in PyTorch, the copy has memory of its own, and no gradient."""
        result = memo[id(self)] = type(self)(self.data.clone(), self.requires_grad)
        return result


class Buffer(Tensor, metaclass=_Marked):
    """A tensor that is part of a module's state but is not trained. It keeps its class.

    >>> isinstance(tcore.Buffer(tcore.ones(2)), tcore.Buffer)
    True
    """

    _mark = "_is_buffer"
    __torch_function__: Any = disabled_override
    persistent: bool

    def __new__(cls, data: Tensor | None = None, *, persistent: bool = True) -> Self:
        data = tcore.empty(0) if data is None else data
        kept = data.detach().requires_grad_(data.requires_grad)
        vars(kept).update({"persistent": persistent, Buffer._mark: True})
        return cast(Self, kept)
