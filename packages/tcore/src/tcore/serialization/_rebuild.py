"""The functions that a checkpoint calls to make its tensors. Their arguments are not trusted."""

from __future__ import annotations

from collections.abc import Callable
from pickle import UnpicklingError
from typing import Any, TypeVar

import tcore
from tcore import _C, Parameter, Tensor, TypedStorage
from tcore.serialization._records import ForeignBytes, swap_bytes

T = TypeVar("T")


def expect(value: object, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise UnpicklingError(
            f"load: the file is corrupted: it has a {type(value).__name__} where a"
            f" {kind.__name__} belongs"
        )
    return value


def _integers(values: object) -> list[int]:
    items = values if isinstance(values, list) else expect(values, tuple)
    return [expect(item, int) for item in items]


def untyped_tensor(
    storage: object,
    offset: int,
    shape: object,
    strides: object,
    requires_grad: bool,
    hooks: object,
    dtype: object,
    pending: object = None,
) -> Tensor:
    """`hooks` is always empty. `pending` says if PyTorch had yet to conjugate or negate it."""
    kind, memory = expect(dtype, tcore.dtype), expect(storage, TypedStorage).untyped()
    if isinstance(storage, ForeignBytes) and not storage.is_swapped:
        swap_bytes(memory, kind)
        storage.is_swapped = True
    if pending is not None:
        for flag, apply in ("conj", tcore.conj), ("neg", tcore.neg):
            if expect(pending, dict).get(flag):
                memory = apply(memory._as(kind)).untyped_storage()
    geometry = _integers(shape), _integers(strides), expect(offset, int)
    try:
        result = _C.tensor_over(memory, kind, *geometry)
    except (RuntimeError, TypeError, ValueError) as error:
        raise UnpicklingError(f"load: the file is corrupted: {error}") from None
    return result.requires_grad_() if expect(requires_grad, int) else result


def typed_tensor(
    storage: object,
    offset: int,
    shape: object,
    strides: object,
    requires_grad: bool = False,
    hooks: object = None,
    pending: object = None,
) -> Tensor:
    dtype = expect(storage, TypedStorage).dtype
    return untyped_tensor(storage, offset, shape, strides, requires_grad, hooks, dtype, pending)


def meta_tensor(dtype: object, shape: object, strides: object, requires_grad: bool) -> Tensor:
    kind = expect(dtype, tcore.dtype)
    result = tcore.empty_strided(_integers(shape), _integers(strides), dtype=kind, device="meta")
    return result.requires_grad_(requires_grad)


def sparse_tensor(layout: object, parts: object) -> Tensor:
    """The parts are indices, values and a size, and for COO perhaps whether it is coalesced."""
    kind, items = expect(layout, tcore.layout), expect(parts, tuple)
    count = 2 if kind is tcore.sparse_coo else 3
    try:
        *indices, values = (expect(item, Tensor) for item in items[:count])
        shape, coalesced = tuple(_integers(items[count])), any(items[count + 1 :])
        rebuild = tcore.sparse._construction.rebuild
        return rebuild(kind, shape, tuple(indices), coalesced, values, False)
    except NotImplementedError as error:
        raise NotImplementedError(f"load: {error}") from None
    except (IndexError, RuntimeError, TypeError, ValueError) as error:
        raise UnpicklingError(f"load: the file is corrupted: {error}") from None


def _tensor_class(cls: object) -> type[Tensor]:
    if not (isinstance(cls, type) and issubclass(cls, Tensor)):
        raise UnpicklingError("load: the file is corrupted: a tensor's class is no tensor class")
    return cls


def wrapper(
    cls: object,
    dtype: tcore.dtype,
    shape: object,
    strides: object,
    offset: int,
    layout: tcore.layout,
    device: tcore.device,
    requires_grad: bool,
) -> Tensor:
    kind = _tensor_class(cls)
    if kind.__torch_dispatch__ is Tensor.__torch_dispatch__:
        raise UnpicklingError(f"load: the file is corrupted: a {kind.__name__} needs data")
    geometry = _integers(shape), _integers(strides), offset
    return Tensor._make_wrapper_subclass(
        kind, *geometry, dtype=dtype, layout=layout, device=device, requires_grad=requires_grad
    )


def set_state(tensor: Tensor, state: Any) -> Tensor:
    """Give a tensor its attributes; or its contents, which versions before 0.4 kept as state."""
    if hasattr(type(tensor), "__setstate__"):
        type(tensor).__setstate__(tensor, state)  # type: ignore[attr-defined]
    elif isinstance(state, tuple) and len(state) == 4:
        _C.swap_contents(tensor, typed_tensor(*state))
    elif isinstance(state, tuple) and len(state) == 5:  # data, grad, hooks, requires_grad, volatile
        filled = Tensor._make_subclass(Tensor, expect(state[0], Tensor), state[3])
        _C.swap_contents(tensor, filled)  # `data =` cannot change the device
    elif state is not None:
        attributes, slots = state if isinstance(state, tuple) else (state, {})
        vars(tensor).update({} if attributes is None else expect(attributes, dict))
        for name, value in expect(slots, dict).items():
            if expect(name, str).startswith("__") or hasattr(Tensor, name):
                raise UnpicklingError(f"load: the file may not set a tensor's {name}")
            setattr(tensor, name, value)
    return tensor


def subclass(make: Callable[..., Tensor], cls: object, args: object, state: object) -> Tensor:
    if not any(make is known for known in (typed_tensor, untyped_tensor, meta_tensor, wrapper)):
        raise UnpicklingError(
            "load: the file is corrupted: a tensor is made by an unknown function"
        )
    result = make(*expect(args, tuple))
    if type(result) is not cls:
        result = Tensor._make_subclass(_tensor_class(cls), result, result.requires_grad)
    return result if state is None else set_state(result, state)


def parameter(data: object, requires_grad: bool, hooks: object) -> Tensor:
    return Parameter(expect(data, Tensor), requires_grad)


def parameter_with_state(data: object, requires_grad: bool, hooks: object, state: object) -> Tensor:
    return set_state(parameter(data, requires_grad, hooks), state)


def layout(name: object) -> tcore.layout:
    found = vars(tcore).get(expect(name, str).removeprefix("torch."))
    if not isinstance(found, tcore.layout):
        raise NotImplementedError(f"load: the file uses the layout {name}, which tcore lacks")
    return found
