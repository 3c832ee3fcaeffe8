"""Pickling an object as PyTorch would have, with the storages set aside."""

from __future__ import annotations

import io
import pickle
from collections import OrderedDict
from typing import Any

import tcore
from tcore import Parameter, Tensor, TypedStorage, UntypedStorage, _legacy
from tcore.serialization import _names, _rebuild

_STORAGE_CLASSES = {c.dtype: c for name, c in _legacy.CLASSES.items() if name.endswith("Storage")}


def _reduce_plain(tensor: Tensor) -> tuple[Any, tuple[Any, ...]]:
    dtype, geometry = tensor.dtype, (tuple(tensor.shape), tensor.stride())
    needs_grad, offset = tensor.requires_grad, tensor.storage_offset()
    if type(tensor).__torch_dispatch__ is not Tensor.__torch_dispatch__ and not tensor.data_ptr():
        place = tensor.layout, tensor.device
        return _rebuild.wrapper, (type(tensor), dtype, *geometry, offset, *place, needs_grad)
    if tensor.is_meta:
        return _rebuild.meta_tensor, (dtype, *geometry, needs_grad)
    rest: tuple[Any, ...] = offset, *geometry, needs_grad, OrderedDict()
    if dtype in _STORAGE_CLASSES:
        return _rebuild.typed_tensor, (tensor.storage(), *rest)
    return _rebuild.untyped_tensor, (tensor.untyped_storage(), *rest, dtype)


def _reduce_sparse(tensor: tcore.sparse.SparseTensor) -> tuple[Any, ...]:
    """As in PyTorch's files, only a parameter keeps its attributes and `requires_grad`."""
    if isinstance(tensor, Parameter):
        return _rebuild.parameter, (tensor.detach(), tensor.requires_grad, OrderedDict())
    layout, _, indices, coalesced = tensor._pattern
    parts = *indices, tensor._values(), tensor.shape, *([coalesced] if tensor.is_sparse else [])
    return _rebuild.sparse_tensor, (layout, parts)


def _reduce_tensor(tensor: Tensor) -> tuple[Any, ...]:
    state = tensor.__getstate__()
    with tcore.overrides.DisableTorchFunction():
        if issubclass(type(tensor), Parameter):
            data = Tensor._make_subclass(Tensor, tensor)
            args: tuple[Any, ...] = data, tensor.requires_grad, OrderedDict()
            if state:
                return _rebuild.parameter_with_state, (*args, state)
            return _rebuild.parameter, args
        make, args = _reduce_plain(tensor)
    if type(tensor) is Tensor and not state:
        return make, args
    return _rebuild.subclass, (make, type(tensor), args, state)


def dump(
    obj: object, module: Any, protocol: int, old: bool
) -> tuple[bytes, list[tuple[UntypedStorage, int]]]:
    """The pickle, and its storages with their counts of elements. A storage's key is its index."""
    # The C pickler imports each name that it writes, and PyTorch's names cannot be imported.
    base: Any = pickle._Pickler if module is pickle else module.Pickler
    if not issubclass(base, pickle._Pickler):
        raise NotImplementedError(
            f"save: pickle_module={module.__name__} has a pickler written in C, which cannot write"
            " PyTorch's names; use pickle or dill"
        )
    storages: list[tuple[UntypedStorage, int]] = []
    known: dict[int, tuple[str, tcore.dtype]] = {}

    def identify(storage: UntypedStorage | TypedStorage) -> tuple[Any, ...]:
        memory = storage.untyped()
        dtype = storage.dtype if isinstance(storage, TypedStorage) else tcore.uint8
        cls = UntypedStorage if storage is memory else _STORAGE_CLASSES.get(dtype, UntypedStorage)
        dtype = tcore.uint8 if cls is UntypedStorage else dtype
        count = memory.nbytes() // dtype.itemsize
        if memory.device.type == "meta":
            raise RuntimeError("save: a meta storage has no data; save a meta tensor instead")
        if not count or memory._cdata not in known:
            known[memory._cdata] = str(len(storages)), dtype
            storages.append((memory, count))
        key, first = known[memory._cdata]
        if first is not dtype:
            raise RuntimeError(
                f"save: one storage is seen as both {first} and {dtype}, which the format cannot"
                " hold; clone one of the tensors"
            )
        return "storage", cls, key, str(memory.device), count, *([None] if old else [])

    class Pickler(base):  # type: ignore[misc]
        def persistent_id(self, obj: Any) -> Any:
            return identify(obj) if isinstance(obj, (UntypedStorage, TypedStorage)) else None

        def reducer_override(self, obj: Any) -> Any:
            if type(obj) in (str, int, float, bool, tuple, list, dict):
                return NotImplemented
            if isinstance(obj, Tensor):
                if obj.layout is not tcore.strided and isinstance(obj, tcore.sparse.SparseTensor):
                    return _reduce_sparse(obj)
                has_own_way = type(obj).__reduce_ex__ is not Tensor.__reduce_ex__
                return NotImplemented if has_own_way else _reduce_tensor(obj)
            if isinstance(obj, tcore.layout):
                return _rebuild.layout, (f"torch.{obj._name}",)
            if isinstance(obj, tcore.device):
                return tcore.device, (obj.type, *([] if obj.index is None else [obj.index]))
            if callable(obj) or isinstance(obj, (tcore.dtype, tcore.memory_format)):
                return _names.stored_name(obj) or NotImplemented  # a str goes to `save_global`
            return NotImplemented

        def save_global(self, obj: Any, name: str | None = None) -> None:
            if name is None or name != _names.stored_name(obj):
                super().save_global(obj, name)
                return
            home, _, name = name.rpartition(".")
            self.write(pickle.GLOBAL + f"{home}\n{name}\n".encode())
            self.memoize(obj)

    buffer = io.BytesIO()
    Pickler(buffer, protocol=protocol).dump(obj)
    return buffer.getvalue(), storages
