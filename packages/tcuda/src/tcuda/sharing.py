"""Sending GPU memory to another process, which maps it by the driver's handle.

The sender keeps what it has sent until the receiver has dropped it. Each sending has a flag, in a
page of shared CPU memory, that the receiver then sets.
"""

from __future__ import annotations

import os
import threading
import weakref
from typing import Any

import tcore
from tcore import Tensor, UntypedStorage
from tcuda import _C, devices

_FLAGS_PER_PAGE = 4096


class _Page:
    """Flags, and the memory that the sender keeps for each one that is in use."""

    def __init__(self) -> None:
        self.name = os.urandom(16)
        self.storage = UntypedStorage(_FLAGS_PER_PAGE, device="cpu").share_memory_()
        self.flags = memoryview(self.storage)
        self.kept: dict[int, tuple[UntypedStorage, object]] = {}
        self.free = list(range(_FLAGS_PER_PAGE))


_pages: dict[bytes, _Page] = {}
_lock = threading.RLock()  # a queue pickles on a thread of its own
# Each page that arrives holds a descriptor, so its tensors share the first copy.
_arrived: weakref.WeakValueDictionary[bytes, _Flags] = weakref.WeakValueDictionary()


class _Flags:
    """A receiver's view of a page."""

    def __init__(self, storage: UntypedStorage) -> None:
        self.bytes = memoryview(storage)


class _Mapping:
    """A segment of the sender's, which is mapped until the storage that owns this is freed."""

    def __init__(self, index: int, handle: bytes, flags: _Flags, slot: int) -> None:
        self.start = _C.open_memory(index, handle)
        weakref.finalize(self, self._close, index, self.start, flags, slot)

    @staticmethod
    def _close(index: int, start: int, flags: _Flags, slot: int) -> None:
        if not _C.is_in_bad_fork():
            _C.close_memory(index, start)  # which first waits for the work that may still use it
            flags.bytes[slot] = 1


def collect() -> bool:
    """Drop what receivers have finished with, and say whether there was any."""
    with _lock:
        done = [(p, slot) for p in _pages.values() for slot in list(p.kept) if p.flags[slot]]
        for page, slot in done:
            del page.kept[slot]
            page.free.append(slot)
    return bool(done)


def _keep(flat: Tensor) -> tuple[_Page, int]:
    # An exported storage cannot grow, which would move it away from under the receiver.
    kept = flat.untyped_storage(), tcore.to_dlpack(flat)
    with _lock:
        collect()
        page = next((page for page in _pages.values() if page.free), None) or _Page()
        _pages[page.name] = page
        slot = page.free.pop()
        page.flags[slot] = 0
        page.kept[slot] = kept
    return page, slot


def reduce_storage(storage: UntypedStorage) -> tuple[Any, ...]:
    """What `multiprocessing` pickles for a GPU's storage. It waits for that GPU."""
    index = devices.index_of(storage.device)
    handle, offset = _C.export_memory(index, storage.data_ptr())
    devices.synchronize(index)
    sent = tcore.empty(0, dtype=tcore.uint8, device=index).set_(storage)
    tcore.fusion.note_shared(sent)
    page, slot = _keep(sent)
    gpu = devices.get_device_properties(index).uuid
    return open_storage, (gpu, handle, offset, storage.nbytes(), page.name, page.storage, slot)


def open_storage(
    gpu: object, handle: bytes, offset: int, size: int, name: bytes, page: UntypedStorage, slot: int
) -> UntypedStorage:
    """The receiver's half of `reduce_storage`."""
    flags = _arrived.setdefault(name, _Flags(page))
    try:
        devices.init()
        if name in _pages:  # the driver does not let a process open its own handle
            storage = _pages[name].kept[slot][0]
            flags.bytes[slot] = 1
            return storage
        known = [devices.get_device_properties(i).uuid for i in range(devices.device_count())]
        if gpu not in known:
            raise RuntimeError(f"cannot receive a tensor on the GPU {gpu}, which is hidden here")
        mapping = _Mapping(index := known.index(gpu), handle, flags, slot)
    except RuntimeError:
        flags.bytes[slot] = 1
        raise
    return _C.borrow(index, mapping.start + offset, size, mapping).untyped_storage()
