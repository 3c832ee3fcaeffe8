"""How `multiprocessing` pickles tensors and storages: by handle, where `pickle` copies them."""

from __future__ import annotations

import os
import weakref
from typing import Any

import tcore
from tcore import _C, _plugins
from tcore._dtype import dtype
from tcore._handles import Handle, handle_for
from tcore._tensor import Tensor
from tcore.sharing import descriptor_room, is_sent_as_storage
from tcore.storage import TypedStorage, UntypedStorage

# A pickler writes an object once, and keeps it alive. So views need to name the same object.
_being_sent: weakref.WeakValueDictionary[int, _Memory] = weakref.WeakValueDictionary()


class _Memory:
    """Stands for a storage in a pickle, and arrives as that storage."""

    def __init__(self, storage: UntypedStorage) -> None:
        self.storage = storage

    def __reduce__(self) -> tuple[Any, ...]:
        storage = self.storage
        if storage.device.type == "meta" or not storage.nbytes():
            return _new_storage, (storage.nbytes(), str(storage.device))
        if storage.device.type != "cpu":
            plugin = _plugins.require("tcuda", "Sending a GPU tensor to another process")
            reduced: tuple[Any, ...] = plugin.reduce_storage(storage)
            return reduced
        descriptor = _C.shared_descriptor(storage.share_memory_()._flat())
        with descriptor_room():
            return _open_storage, (handle_for(descriptor, storage), storage.nbytes())


def _memory_of(storage: UntypedStorage) -> _Memory:
    return _being_sent.setdefault(storage._cdata, _Memory(storage))


def _new_storage(nbytes: int, device: str) -> UntypedStorage:
    return UntypedStorage(nbytes, device=device)


def _open_storage(handle: Handle, nbytes: int) -> UntypedStorage:
    with descriptor_room():
        descriptor = handle.detach()
        try:
            return UntypedStorage._over(_C.bytes_of_file(descriptor, nbytes, True))
        finally:
            os.close(descriptor)


def _wrap_storage(storage: UntypedStorage, dtype: dtype | None) -> UntypedStorage | TypedStorage:
    return storage if dtype is None else TypedStorage(wrap_storage=storage, dtype=dtype)


def _view_storage(
    cls: type[Tensor], storage: UntypedStorage, geometry: tuple[Any, ...], requires_grad: bool
) -> Tensor:
    return Tensor._make_subclass(cls, _C.tensor_over(storage, *geometry), requires_grad)


def reduce_storage(storage: UntypedStorage | TypedStorage) -> tuple[Any, ...]:
    return _wrap_storage, (_memory_of(storage.untyped()), getattr(storage, "dtype", None))


def reduce_tensor(tensor: Tensor) -> Any:
    cls = type(tensor)
    if not is_sent_as_storage(tensor):
        return tensor.__reduce_ex__(4)
    if not tensor.is_leaf:
        raise RuntimeError(
            "cannot send a tensor with a grad_fn to another process, where its graph cannot"
            " follow; send tensor.detach()"
        )
    with tcore.overrides.DisableTorchFunction():
        plain = tensor.detach().resolve_conj().resolve_neg()
    geometry = plain.dtype, tuple(plain.shape), plain.stride(), plain.storage_offset()
    arguments = cls, _memory_of(plain.untyped_storage()), geometry, tensor.requires_grad
    return _view_storage, arguments, tensor.__getstate__()
