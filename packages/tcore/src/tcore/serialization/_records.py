"""Turning a run of bytes in a file into a storage, on the device that the caller wants."""

from __future__ import annotations

import mmap
import os
import sys
import zlib
from collections.abc import Callable, Mapping
from pickle import UnpicklingError
from typing import IO, Any, TypeAlias

import tcore
from tcore import TypedStorage, UntypedStorage, _legacy
from tcore._device import DeviceLike

MAP_LOCATION: TypeAlias = Callable[[Any, str], Any] | DeviceLike | Mapping[Any, Any] | None
CHUNK = 2**20  # summed while it is still in the cache
_DTYPES = {id(cls): cls.dtype for name, cls in _legacy.CLASSES.items() if "Storage" in name}


class ForeignBytes(TypedStorage):
    """Bytes in the other byte order, whose dtype is not known until a tensor takes them."""

    is_swapped = False


def dtype_of(storage_class: object) -> tcore.dtype:
    if storage_class is UntypedStorage:
        return tcore.uint8
    if id(storage_class) not in _DTYPES:
        raise UnpicklingError("load: the file is corrupted: a storage has no storage class")
    dtype: tcore.dtype = _DTYPES[id(storage_class)]
    return dtype


def swap_bytes(storage: UntypedStorage, dtype: tcore.dtype) -> None:
    width = dtype.itemsize // 2 if dtype.is_complex else dtype.itemsize
    if width > 1:
        numbers = storage._flat()[: storage.nbytes() // width * width].unflatten(0, (-1, width))
        numbers.copy_(numbers.flip(1))


def location_tag(storage: UntypedStorage | TypedStorage) -> str:
    """The name under which a storage's device is saved, such as ``"cuda:0"``."""
    return str(storage.device)


def default_restore_location(storage: UntypedStorage, location: DeviceLike) -> UntypedStorage:
    """The storage on the device that `location` names."""
    if location == "cpu" and storage.device.type == "cpu":
        return storage
    device = tcore.device(location)
    if device.type == "cuda" and (device.index or 0) >= tcore.cuda.device_count():
        raise RuntimeError(
            f"load: a tensor is to go to {device}, but there are {tcore.cuda.device_count()} CUDA"
            " devices; pass map_location='cpu'"
        )
    return storage._flat().to(device).untyped_storage()


class Source:
    """An open file, from the place where a checkpoint starts."""

    def __init__(self, file: IO[bytes], name: str, map_location: MAP_LOCATION) -> None:
        self.file, self.name, self.start = file, name, file.tell()
        file.seek(0, os.SEEK_END)
        self.end = file.tell()
        file.seek(self.start)
        self.mapped: mmap.mmap | None = None
        self._map_location = map_location
        self._storages: dict[object, TypedStorage] = {}
        is_device = isinstance(map_location, (str, int, tcore.device))
        if not (is_device or isinstance(map_location, Mapping | None) or callable(map_location)):
            raise TypeError(
                f"load: map_location is a device, a dict or a function, not {map_location!r}"
            )
        self._skips_data = is_device and str(map_location) == "meta"

    def corrupted(self, cause: str) -> RuntimeError:
        return RuntimeError(f"load: {self.name} is truncated or corrupted: {cause}")

    def map(self, flags: int) -> None:
        access = mmap.ACCESS_WRITE if flags == mmap.MAP_SHARED else mmap.ACCESS_COPY
        self.mapped = mmap.mmap(self.file.fileno(), 0, access=access)

    def check_span(self, offset: int, size: int) -> None:
        if not self.start <= offset <= offset + size <= self.end:
            raise self.corrupted(f"it has {self.end} bytes, but needs {size} from byte {offset}")

    def read(self, offset: int, size: int) -> bytes:
        self.check_span(offset, size)
        self.file.seek(offset)
        return self.file.read(size)

    def fetch(self, offset: int, size: int, crc: int | None = None) -> UntypedStorage:
        """The bytes at `offset`. Mapped bytes are not read, and so not compared with `crc`."""
        self.check_span(offset, size)
        if self.mapped is None or not size:
            self.file.seek(offset)
            return self.fill(self.file, size, crc)
        flat = tcore.frombuffer(self.mapped, dtype=tcore.uint8, count=size, offset=offset)
        alignment = min(size & -size, 8)  # an element's size divides the storage's
        return (flat.clone() if offset % alignment else flat).untyped_storage()

    def fill(self, stream: Any, size: int, crc: int | None) -> UntypedStorage:
        storage = UntypedStorage(size)
        done = found = 0
        while done < size:
            chunk = memoryview(storage)[done : done + CHUNK]
            if hasattr(stream, "readinto"):
                count = stream.readinto(chunk)
            else:
                count = len(data := stream.read(len(chunk)))
                chunk[:count] = data
            if not count:
                raise self.corrupted(f"a storage of {size} bytes ends after {done}")
            if crc is not None:
                found = zlib.crc32(chunk[:count], found)
            done += count
        if crc is not None and found != crc:
            raise self.corrupted(f"a storage has the checksum (CRC-32) {found:08x}, not {crc:08x}")
        return storage

    def storage(
        self,
        key: object,
        dtype: tcore.dtype | None,
        location: str,
        size: int,
        byteorder: str,
        fetch: Callable[[], UntypedStorage],
    ) -> TypedStorage:
        """The storage with this key, fetched once. With no `dtype` it holds untyped bytes."""
        if key not in self._storages:
            is_foreign = byteorder != sys.byteorder and not self._skips_data
            memory = UntypedStorage(size, device="meta") if self._skips_data else fetch()
            if is_foreign and dtype:
                swap_bytes(memory, dtype)
            cls = ForeignBytes if is_foreign and not dtype else TypedStorage
            placed = self._place(memory, location)
            self._storages[key] = cls(wrap_storage=placed, dtype=dtype or tcore.uint8)
        known = self._storages[key]
        if known.dtype is not (dtype or tcore.uint8):
            return TypedStorage(wrap_storage=known.untyped(), dtype=dtype or tcore.uint8)
        return known

    def _place(self, storage: UntypedStorage, location: str) -> UntypedStorage:
        rule = self._map_location
        if isinstance(rule, Mapping):
            return default_restore_location(storage, rule.get(location, location))
        if not callable(rule):
            return default_restore_location(storage, location if rule is None else rule)
        placed = rule(storage, location)
        if placed is None:
            return default_restore_location(storage, location)
        if not isinstance(placed, (UntypedStorage, TypedStorage)):
            raise RuntimeError(f"load: map_location must return a storage or None, not {placed!r}")
        return placed.untyped()
