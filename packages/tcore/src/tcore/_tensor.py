"""The Tensor class. Its ops come from the schema, and what is timed from the extension."""

from __future__ import annotations

import builtins
import functools
import importlib
import sys
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeVar

import tcore
from tcore import _C, _plugins
from tcore._device import DeviceLike
from tcore._dtype import dtype, layout, memory_format
from tcore._override_dispatch import disabled_override
from tcore._tensor_layouts import LayoutMethods
from tcore.hooks import RemovableHandle
from tcore.overrides import DisableTorchFunctionSubclass, overridable

if TYPE_CHECKING:
    from numpy.typing import NDArray

Subclass = TypeVar("Subclass", bound="Tensor")


@functools.cache
def _autograd() -> Any:
    if "tautograd" not in sys.modules:
        _plugins.require("tautograd", "Computing gradients")
    return importlib.import_module("tautograd.tensor_methods")


def _as_class(value: Any, cls: type[Tensor]) -> Any:
    if isinstance(value, Tensor):
        return value if isinstance(value, cls) else _C.make_subclass(cls, value, True)
    if isinstance(value, (tuple, list)):
        return type(value)([_as_class(item, cls) for item in value])
    return value


class TensorMeta(type):
    """The metaclass of Tensor, which Parameter and Buffer extend."""


class Tensor(LayoutMethods, metaclass=TensorMeta):
    """An array of one dtype: a strided window on a storage that views share.

    Make one with `tensor`, `zeros` and their kin. `Tensor(2, 3)` is `empty(2, 3)`, and
    `Tensor(data)` has the default dtype.
    """

    __module__ = "tcore"
    __array_priority__ = 1000  # `array * tensor` is a tensor
    __torch_dispatch__: Any = disabled_override

    def __new__(cls, *args: Any, device: DeviceLike | None = None) -> Self:
        with tcore.overrides.DisableTorchFunction():
            given = args[0] if len(args) == 1 else None
            dtype = given.dtype if isinstance(given, Tensor) else tcore.get_default_dtype()
            plain = tcore._legacy.construct(dtype, device, args)
        return _C.make_subclass(cls, plain, isinstance(given, Tensor))

    # Subclasses

    @classmethod
    def __torch_function__(
        cls,
        func: Callable[..., Any],
        types: Sequence[builtins.type],
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        """Run the call as usual, and give the tensors that it returns this class."""
        if not all(issubclass(cls, kind) for kind in types):
            return NotImplemented
        with DisableTorchFunctionSubclass():
            return _as_class(func(*args, **(kwargs or {})), cls)

    def as_subclass(self, cls: builtins.type[Subclass]) -> Subclass:
        """A view of the tensor, with its history, that is an instance of `cls`."""
        return _C.make_subclass(cls, self, True)

    @staticmethod
    def _make_subclass(
        cls: builtins.type[Subclass], data: Tensor, require_grad: bool = False
    ) -> Subclass:
        return _C.make_subclass(cls, data, False).requires_grad_(require_grad)

    @staticmethod
    def _make_wrapper_subclass(
        cls: builtins.type[Subclass],
        size: Sequence[int],
        strides: Sequence[int] | None = None,
        storage_offset: int | None = None,
        memory_format: memory_format | None = None,
        dtype: dtype | None = None,
        layout: layout | None = None,
        device: DeviceLike | None = None,
        pin_memory: bool = False,
        requires_grad: bool = False,
    ) -> Subclass:
        """An instance with no data, whose `__torch_dispatch__` does all its work."""
        options: dict[str, Any] = {"dtype": dtype, "layout": layout, "pin_memory": pin_memory}
        model = tcore.empty(size, device="meta", memory_format=memory_format, **options)
        if strides is not None or storage_offset:
            room = tcore.empty(2**48, dtype=dtype, device="meta")
            model = room.as_strided(size, strides or model.stride(), storage_offset or 0)
        return _C.make_wrapper(cls, model, device or "cpu").requires_grad_(requires_grad)

    # Gradients, which tautograd computes

    @overridable
    def backward(
        self,
        gradient: Tensor | None = None,
        retain_graph: bool | None = None,
        create_graph: bool = False,
        inputs: Tensor | Sequence[Tensor] | None = None,
    ) -> None:
        """Add the gradient of this tensor to the `grad` of the leaves that it depends on."""
        _autograd().backward(self, gradient, retain_graph, create_graph, inputs)

    @property
    def grad_fn(self) -> Any:
        """The node of the op that made it, or None for a leaf."""
        return None if self.is_leaf else _autograd().grad_fn(self)

    @property
    def output_nr(self) -> int:
        """Which result of `grad_fn` it is."""
        return 0 if self.is_leaf else int(_autograd().output_nr(self))

    @property
    def retains_grad(self) -> bool:
        """Whether `retain_grad` was called on it."""
        return not self.is_leaf and bool(_autograd().retains_grad(self))

    def retain_grad(self) -> None:
        """Fill in `grad` during backward even though it is not a leaf."""
        _autograd().retain_grad(self)

    def register_hook(self, hook: Callable[[Tensor], Tensor | None]) -> RemovableHandle:
        """Call `hook` with its gradient; a tensor that the hook returns replaces that."""
        handle: RemovableHandle = _autograd().register_hook(self, hook)
        return handle

    def register_post_accumulate_grad_hook(self, hook: Callable[[Tensor], None]) -> RemovableHandle:
        """Call `hook` with this leaf each time its `grad` has been updated."""
        handle: RemovableHandle = _autograd().register_post_accumulate_grad_hook(self, hook)
        return handle

    # Other libraries

    @overridable
    def numpy(self, *, force: bool = False) -> NDArray[Any]:
        """An array on the same memory. `force` detaches it and brings it to the CPU first."""
        if self.requires_grad and not force and _C.is_grad_enabled():
            raise RuntimeError("numpy: the tensor requires grad; use tensor.detach().numpy()")
        if not force and _C.is_differentiated(self):
            raise RuntimeError("numpy: the tensor is being differentiated; use detach().numpy()")
        return tcore._numpy_exchange.share_tensor(self.cpu() if force and self.is_cuda else self)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return self.numpy().__array__(dtype, copy=copy)

    def __array_wrap__(self, array: Any, context: Any = None, scalar: bool = False) -> Tensor:
        return tcore.from_numpy(array)

    def __dlpack__(self, **options: Any) -> Any:
        if self.requires_grad:
            raise BufferError("__dlpack__: the tensor requires grad; export tensor.detach()")
        return tcore.dlpack.export(self, **options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return tcore.dlpack.device_of(self)

    # Python's protocols

    def __iter__(self) -> Iterator[Tensor]:
        if not self.ndim:
            raise TypeError("iter: a tensor with no dimensions cannot be iterated over")
        return iter(self.unbind(0))

    def __reversed__(self) -> Tensor:
        return self.flip(0) if self.ndim else self

    def __contains__(self, element: Tensor | complex) -> bool:
        found = self == element
        if not isinstance(found, Tensor):
            raise RuntimeError(f"in: a tensor holds numbers, not {type(element).__name__}")
        return bool(found.any())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __rdiv__(self, other: Tensor | complex) -> Tensor:
        return self.__rtruediv__(other)

    def __repr__(self) -> str:
        return tcore._printing.format_tensor(self)

    def __format__(self, format_spec: str) -> str:
        if self.ndim == 0 and not self.is_meta and type(self) is Tensor:
            return format(self.item(), format_spec)
        return object.__format__(self, format_spec)

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return tcore._pickling.reduce(self)

    def __getstate__(self) -> Any:
        return vars(self) or None

    def __deepcopy__(self, memo: dict[Any, Any]) -> Tensor:
        return tcore._pickling.deep_copy(self, memo)

    def __copy__(self) -> Self:
        result = Tensor._make_subclass(type(self), self, self.requires_grad)
        vars(result).update(vars(self))
        return result


def detach_(input: Tensor) -> Tensor:
    """Make it a leaf that requires no gradient, and return it."""
    return Tensor.detach_(input)


def swap_tensors(t1: Tensor, t2: Tensor) -> None:
    """Exchange the contents, classes and attributes of two tensors, keeping their identities.

    >>> a, b = tcore.ones(1), tcore.zeros(2)
    >>> tcore.swap_tensors(a, b)
    >>> a
    tensor([0., 0.])
    """
    if weakref.getweakrefs(t1) or weakref.getweakrefs(t2):
        raise RuntimeError("swap_tensors: there is a weak reference to one of them")
    _C.swap_contents(t1, t2)
    try:
        t1.__class__, t2.__class__ = t2.__class__, t1.__class__
    except TypeError:
        _C.swap_contents(t1, t2)
        raise
    t1.__dict__, t2.__dict__ = t2.__dict__, t1.__dict__
