"""Older spellings, in which a class stands for a dtype: `FloatTensor`, `x.type()`, `x.new()`."""

from __future__ import annotations

from typing import Any

import tcore
from tcore import _C
from tcore._device import DeviceLike
from tcore._dtype import OLD_CLASS_NAMES, OLD_PREFIXES, dtype
from tcore._tensor import Tensor
from tcore.storage import TypedStorage, elements_of, is_storage


def construct(dtype: dtype, device: DeviceLike | None, args: tuple[Any, ...]) -> Tensor:
    """From sizes, data, or a tensor or storage of that dtype, whose memory is then shared."""
    first = args[0] if len(args) == 1 else None
    if isinstance(first, Tensor):
        if first.dtype is not dtype:
            raise TypeError(f"expected a {dtype} tensor, not {first.dtype}; convert it with to()")
        return tcore.ops.alias(first.to(device))
    if is_storage(first):
        return elements_of(args[0], dtype)
    if hasattr(first, "__len__") and not isinstance(first, _C.Size):
        return tcore.as_tensor(first, dtype, device)
    return tcore.empty(*args or (0,), dtype=dtype, device=device)


def _is_like(instance: Tensor | TypedStorage, cls: _TensorType | _StorageType) -> bool:
    return instance.dtype is cls.dtype and instance.device.type == cls.place


class _TensorType(type):
    dtype: dtype
    place: str
    is_sparse = False
    layout = tcore.strided

    def __call__(cls, *args: Any, device: DeviceLike | None = None) -> Tensor:
        if device is not None and tcore.device(device).type != cls.place:
            kind = cls.place.upper()
            raise RuntimeError(f"{cls.__name__}: it is a {kind} type, so it cannot be on {device}")
        return construct(cls.dtype, cls.place if device is None else device, args)

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, Tensor) and _is_like(instance, cls)


class _StorageType(type):
    dtype: dtype
    place: str

    def __call__(cls, *args: Any) -> TypedStorage:
        return TypedStorage(*args, dtype=cls.dtype, device=cls.place)

    def _from_buffer(cls, buffer: bytes) -> TypedStorage:
        """A copy of the bytes."""
        data = bytearray(buffer)
        return tcore.frombuffer(data, dtype=cls.dtype).clone().storage() if data else cls()

    from_buffer = _from_buffer

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, TypedStorage) and _is_like(instance, cls)


def _classes(place: str, module: str) -> dict[str, Any]:
    shared = {"place": place, "is_cuda": place == "cuda", "__module__": module}
    return {
        prefix + kind: meta(prefix + kind, (), shared | {"dtype": dtype})
        for kind, meta in (("Tensor", _TensorType), ("Storage", _StorageType))
        for dtype, prefix in OLD_PREFIXES.items()
        if prefix + kind in OLD_CLASS_NAMES
    }


CLASSES, CUDA_CLASSES = _classes("cpu", "tcore"), _classes("cuda", "tcore.cuda")


def __getattr__(name: str) -> Any:
    if name not in CLASSES:
        raise AttributeError(name)
    return CLASSES[name]


def type_name(tensor: Tensor) -> str:
    place = "" if tensor.is_cpu else f"{tensor.device.type}."
    return f"{_C.display_name()}.{place}{OLD_PREFIXES[tensor.dtype]}Tensor"


def storage_type(tensor: Tensor) -> Any:
    name = f"{OLD_PREFIXES[tensor.dtype]}Storage"
    if name not in CLASSES:
        raise RuntimeError(f"storage_type: {tensor.dtype} has none; use untyped_storage()")
    return (CUDA_CLASSES if tensor.is_cuda else CLASSES)[name]


def resolve(given: Any) -> tuple[str, dtype]:
    """The device type and the dtype that a tensor class, or its name, stands for."""
    if isinstance(given, _TensorType):
        return given.place, given.dtype
    if given is Tensor or given in ("torch.Tensor", "tcore.Tensor"):
        return "cpu", tcore.get_default_dtype()
    if not isinstance(given, str):
        raise TypeError(f"type: expected a dtype, a tensor class or its name, not {given!r}")
    package, *place, name = given.split(".") if "." in given else ("", given)
    if package not in ("torch", "tcore") or not isinstance(CLASSES.get(name), _TensorType):
        raise ValueError(f"type: {given!r} is no tensor class; one is 'torch.FloatTensor'")
    return ".".join(place) or "cpu", CLASSES[name].dtype


def set_default_tensor_type(t: Any) -> None:
    """`set_default_dtype`, by a tensor class of the CPU or its name."""
    place, dtype = resolve(t)
    if place != "cpu":
        raise TypeError(f"set_default_tensor_type: use set_default_device for {place!r}")
    tcore.set_default_dtype(dtype)


def typename(obj: object) -> str:
    """`obj.type()` for a tensor, and otherwise the full name of the object or of its class.

    >>> tcore.typename(tcore.ones(1)), tcore.typename(3)
    ('tcore.FloatTensor', 'int')
    """
    if isinstance(obj, Tensor):
        return type_name(obj)
    named: Any = obj if hasattr(obj, "__qualname__") else type(obj)
    module = getattr(named, "__module__", None)
    return str(
        named.__qualname__ if module in (None, "builtins") else f"{module}.{named.__qualname__}"
    )
