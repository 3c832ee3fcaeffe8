"""The memory under a tensor: as bytes, or in the older way, as elements of a dtype."""

from __future__ import annotations

import mmap
import os
from collections.abc import Iterator
from typing import Any, Self

import tcore
from tcore import _C
from tcore._device import DeviceLike
from tcore._dtype import dtype, uint8
from tcore._tensor import Tensor

__all__ = ["TypedStorage", "UntypedStorage", "is_storage"]


class _Elements:
    """What both kinds of storage do, through a flat tensor over their memory."""

    def _flat(self) -> Tensor:
        raise NotImplementedError

    @classmethod
    def _over(cls, tensor: Tensor) -> Self:
        raise NotImplementedError

    def untyped(self) -> UntypedStorage:
        raise NotImplementedError

    def size(self) -> int:
        return self._flat().numel()

    def element_size(self) -> int:
        return self._flat().element_size()

    def tolist(self) -> list[Any]:
        items: list[Any] = self._flat().tolist()
        return items

    def fill_(self, value: complex) -> Self:
        self._flat().fill_(value)
        return self

    def copy_(self, source: _Elements, non_blocking: bool = False) -> Self:
        if source.size() != self.size():
            raise RuntimeError(f"copy_: the sizes {self.size()} and {source.size()} differ")
        self._flat().copy_(source._flat(), non_blocking)
        return self

    def clone(self) -> Self:
        return self._over(self._flat().clone())

    def cpu(self) -> Self:
        return self if self._flat().is_cpu else self._over(self._flat().cpu())

    def cuda(self, device: DeviceLike | None = None, non_blocking: bool = False) -> Self:
        return self._holding(flat := self._flat(), flat.cuda(device, non_blocking))

    def to(self, *, device: DeviceLike, non_blocking: bool = False) -> Self:
        return self._holding(flat := self._flat(), flat.to(device, non_blocking=non_blocking))

    def pin_memory(self) -> Self:
        return self._holding(flat := self._flat(), flat.pin_memory())

    def _holding(self, flat: Tensor, moved: Tensor) -> Self:
        return self if moved is flat else self._over(moved)

    def is_pinned(self) -> bool:
        return self._flat().is_pinned()

    @property
    def is_cuda(self) -> bool:
        return self._flat().is_cuda

    def get_device(self) -> int:
        return self._flat().get_device()

    def resize_(self, size: int) -> Self:
        """Grow it, keeping its contents. It cannot shrink, which could leave a view dangling."""
        if size < self.size():
            raise NotImplementedError(
                f"resize_: a storage cannot shrink from {self.size()} to {size}"
            )
        self._flat().resize_(size)
        return self

    def share_memory_(self) -> Self:
        """Move it to memory that other processes can map. It can then no longer grow."""
        if (flat := self.untyped()._flat()).is_cpu:
            tcore.sharing.move_to_shared_memory(flat)
        return self

    def is_shared(self) -> bool:
        flat = self.untyped()._flat()
        if flat.is_cpu:
            return not flat.numel() or _C.shared_descriptor(flat) >= 0
        return not flat.is_meta

    def __len__(self) -> int:
        return self.size()

    def __iter__(self) -> Iterator[Any]:
        return iter(self.tolist())

    def __getitem__(self, index: int | slice) -> Any:
        if not isinstance(index, slice):
            return self._flat()[index].item()
        if index.step not in (None, 1):
            raise RuntimeError(f"a slice of a storage has step 1, not {index.step}")
        return self._over(tcore.from_dlpack(self._flat()[index]))

    def __setitem__(self, index: int | slice, value: complex) -> None:
        self._flat()[index] = value

    def __reduce__(self) -> tuple[Any, ...]:
        return self._over, (self._flat(),)

    def __copy__(self) -> Self:
        return self.clone()

    def _describe(self, details: str) -> str:
        flat = self._flat()
        lines = ["..."] if flat.is_meta else [f" {item}" for item in flat.tolist()]
        name = f"{_C.display_name()}.storage.{type(self).__name__}"
        return "\n".join([*lines, f"[{name}({details}device={flat.device}) of size {len(flat)}]"])


def _new_elements(args: tuple[Any, ...], dtype: dtype, device: DeviceLike | None) -> Tensor:
    if len(args) > 1:
        raise TypeError(f"a storage is made from a size or a sequence, not {len(args)} arguments")
    if args and hasattr(args[0], "__iter__"):
        return tcore.tensor(list(args[0]), dtype=dtype, device=device or "cpu")
    return tcore.empty(*args or (0,), dtype=dtype, device=device or "cpu")


class UntypedStorage(_Elements, _C.StorageBase):
    """The bytes that a tensor and its views share. It is also a writable buffer.

    >>> tcore.tensor([258], dtype=tcore.int16).untyped_storage().tolist()
    [2, 1]
    """

    def __init__(self, *args: Any, device: DeviceLike | None = None) -> None:
        _C.StorageBase.__init__(self, _new_elements(args, uint8, device))

    @classmethod
    def _over(cls, tensor: Tensor) -> Self:
        storage = cls.__new__(cls)
        _C.StorageBase.__init__(storage, tensor)
        return storage

    def _flat(self) -> Tensor:
        return self._as(uint8)

    def _as(self, dtype: dtype) -> Tensor:
        return _C.tensor_over(self, dtype, [self.nbytes() // dtype.itemsize], [1], 0)

    @classmethod
    def from_file(
        cls, filename: str | os.PathLike[str], shared: bool = False, nbytes: int = 0
    ) -> Self:
        """Map the first `nbytes` of a file. If `shared`, writes reach it and it grows to fit."""
        if not nbytes:
            return cls()
        with open(filename, "a+b" if shared else "rb") as file:
            if (size := os.fstat(file.fileno()).st_size) < nbytes:
                if not shared:
                    raise RuntimeError(f"from_file: {filename!r} has {size} bytes, not {nbytes}")
                file.truncate(nbytes)
            if shared:
                return cls._over(_C.bytes_of_file(file.fileno(), nbytes, True))
            mapped = mmap.mmap(file.fileno(), nbytes, access=mmap.ACCESS_COPY)
        return cls._over(tcore.frombuffer(mapped, dtype=uint8))

    def untyped(self) -> Self:
        return self

    def __repr__(self) -> str:
        return self._describe("")


class TypedStorage(_Elements):
    """A storage read as elements of one dtype.

    >>> tcore.arange(4)[2:].storage().tolist()
    [0, 1, 2, 3]
    """

    def __init__(
        self,
        *args: Any,
        wrap_storage: UntypedStorage | None = None,
        dtype: dtype | None = None,
        device: DeviceLike | None = None,
    ) -> None:
        self.dtype = dtype or tcore.get_default_dtype()
        if wrap_storage is None:
            wrap_storage = _new_elements(args, self.dtype, device).untyped_storage()
        elif args or device is not None:
            raise RuntimeError("TypedStorage: wrap_storage goes without a size, data or a device")
        self._untyped_storage = wrap_storage

    @classmethod
    def _over(cls, tensor: Tensor) -> Self:
        return cls(wrap_storage=tensor.untyped_storage(), dtype=tensor.dtype)

    def _flat(self) -> Tensor:
        return self._untyped_storage._as(self.dtype)

    @property
    def device(self) -> tcore.device:
        return self._untyped_storage.device

    def untyped(self) -> UntypedStorage:
        return self._untyped_storage

    def nbytes(self) -> int:
        return self._untyped_storage.nbytes()

    def data_ptr(self) -> int:
        return self._untyped_storage.data_ptr()

    def __repr__(self) -> str:
        return self._describe(f"dtype={self.dtype}, ")


def is_storage(obj: object) -> bool:
    """Whether `obj` is a storage of either kind."""
    return isinstance(obj, _Elements)


def elements_of(storage: UntypedStorage | TypedStorage, dtype: dtype) -> Tensor:
    """A flat tensor over all of a storage, for a tensor of `dtype` to take."""
    if isinstance(storage, TypedStorage) and storage.dtype is not dtype:
        raise RuntimeError(f"a {dtype} tensor cannot take a storage of {storage.dtype}")
    return storage.untyped()._as(dtype)


def from_file(
    filename: str | os.PathLike[str],
    shared: bool | None = None,
    size: int | None = 0,
    *,
    dtype: dtype | None = None,
) -> Tensor:
    """A vector of `size` elements on a mapped file: see `UntypedStorage.from_file`."""
    dtype = dtype or tcore.get_default_dtype()
    return UntypedStorage.from_file(filename, bool(shared), (size or 0) * dtype.itemsize)._as(dtype)
