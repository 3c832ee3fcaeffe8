"""The tensor classes that a module registers when they are assigned to it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NoReturn, Self, TypeVar

import tcore
from tcore import Buffer, Parameter, Tensor
from tcore.overrides import DisableTorchFunctionSubclass

__all__ = [
    "Buffer",
    "Parameter",
    "UninitializedBuffer",
    "UninitializedParameter",
    "UninitializedTensorMixin",
    "is_lazy",
]

Device = tcore.device | str | int | None
_T = TypeVar("_T", bound=Tensor)

# What moving, casting and loading a module do to its tensors: none of it needs a shape.
_SHAPELESS = {
    *("bfloat16", "half", "float", "double", "char", "short", "int", "long"),
    *("to", "cpu", "cuda", "copy_", "get_device", "is_complex", "is_floating_point", "size"),
}


def _no_shape(what: str) -> str:
    return f"{what}: the tensor has no shape yet; call its lazy module once or load a state dict"


class UninitializedTensorMixin:
    """A tensor with a dtype and a device, whose shape is not known yet. Ops on it raise."""

    cls_to_become: ClassVar[type[Tensor]]

    def materialize(
        self: Any, shape: Sequence[int], device: Device = None, dtype: tcore.dtype | None = None
    ) -> None:
        """Allocate the tensor and turn this very object into an ordinary one."""
        device = self.device if device is None else device
        self.data = tcore.empty(shape, device=device, dtype=dtype or self.dtype)
        self.__class__ = self.cls_to_become

    @property
    def shape(self) -> NoReturn:
        raise RuntimeError(_no_shape("shape"))

    def share_memory_(self) -> NoReturn:
        raise RuntimeError(_no_shape("share_memory_"))

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"

    def __reduce_ex__(self: Any, protocol: object) -> tuple[Any, ...]:
        return type(self), (self.requires_grad, self.device, self.dtype), vars(self) or None

    def __deepcopy__(self: Any, memo: dict[Any, Any]) -> Any:
        result = memo[id(self)] = type(self)(self.requires_grad, self.device, self.dtype)
        vars(result).update(vars(self))
        return result

    @classmethod
    def __torch_function__(
        cls,
        func: Callable[..., Any],
        types: Sequence[type],
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        name = getattr(func, "__name__", str(func))
        if name not in _SHAPELESS:
            raise ValueError(_no_shape(name))
        with DisableTorchFunctionSubclass():
            result = func(*args, **(kwargs or {}))
        # A module keeps what converting a buffer returns, whereas a parameter takes it as data.
        if isinstance(args[0], UninitializedBuffer) and type(result) is Tensor:
            persistent = args[0].persistent
            return type(args[0])(args[0].requires_grad, result.device, result.dtype, persistent)
        return result


class UninitializedParameter(UninitializedTensorMixin, Parameter):
    """A parameter that a lazy module shapes on its first call.

    >>> weight = tnn.UninitializedParameter()
    >>> weight.materialize((2, 3))
    >>> type(weight).__name__, tuple(weight.shape)
    ('Parameter', (2, 3))
    """

    cls_to_become = Parameter

    def __new__(
        cls, requires_grad: bool = True, device: Device = None, dtype: tcore.dtype | None = None
    ) -> Self:
        return _placeholder(cls, requires_grad, device, dtype)


class UninitializedBuffer(UninitializedTensorMixin, Tensor):
    """A buffer that a lazy module shapes on its first call.

    >>> tnn.parameter.is_lazy(tnn.UninitializedBuffer())
    True
    """

    cls_to_become = Tensor
    persistent: bool

    def __new__(
        cls,
        requires_grad: bool = False,
        device: Device = None,
        dtype: tcore.dtype | None = None,
        persistent: bool = True,
    ) -> Self:
        buffer = _placeholder(cls, requires_grad, device, dtype)
        vars(buffer).update(persistent=persistent, _is_buffer=True)
        return buffer


def _placeholder(
    cls: type[_T], requires_grad: bool, device: Device, dtype: tcore.dtype | None
) -> _T:
    with DisableTorchFunctionSubclass():
        data = tcore.empty(0, device=device, dtype=dtype)
        empty = Tensor.__new__(cls, device=data.device)
        empty.data = data
        return empty.requires_grad_(requires_grad)


def is_lazy(param: object) -> bool:
    """Whether it is a parameter or buffer that has no shape yet."""
    return isinstance(param, UninitializedTensorMixin)
