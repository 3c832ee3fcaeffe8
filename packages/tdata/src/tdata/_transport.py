"""How a batch gets from a worker to the loader.

Small tensors travel inside the pickle. Each large one lies in a buffer of shared memory, which both
sides map once and keep no descriptor for. The loader lends the buffer out as the tensor's storage,
and tells the worker when the last view has gone, so that it can be filled again.
"""

from __future__ import annotations

import functools
import io
import math
import os
import pickle
import weakref
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.reduction import ForkingPickler
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tcore
from tcore import Tensor, dtype
from tcore.sharing import is_sent_as_storage, map_memory, new_memory
from tdata._channel import Channel

INLINE_BYTES = 1 << 15
_PICKLE_BYTES = 1 << 16  # a longer pickle could fill the socket, and stall the worker
_IDLE_BATCHES = 32  # a buffer that goes unused for this long is given up
_MOST_LENT = 256  # past this the caller is keeping batches, so they are copied out

Bytes = NDArray[np.uint8]
Geometry = tuple[dtype, tuple[int, ...], tuple[int, ...], int]

_forks = 0


def _count_fork() -> None:
    global _forks
    _forks += 1


os.register_at_fork(before=_count_fork)


def _view(memory: Tensor, geometry: Geometry) -> Tensor:
    kind, shape, strides, offset = geometry
    tensor = tcore.empty(0, dtype=kind, device="cpu")
    return tensor.set_(memory.untyped_storage(), offset, shape, strides)


class _Loans:
    """Tensors on the start of a buffer, with a call once nothing uses their storage."""

    def __init__(self) -> None:
        self._watched: dict[int, tuple[weakref.ref[Bytes], Callable[[], None]]] = {}

    def lend(self, memory: Bytes, nbytes: int, done: Callable[[], None]) -> Tensor:
        part = memory[:nbytes]
        reference = weakref.ref(part, self._end)
        self._watched[id(reference)] = reference, done
        return tcore.from_numpy(part)

    def _end(self, reference: object) -> None:
        self._watched.pop(id(reference))[1]()

    def __len__(self) -> int:
        return len(self._watched)


@dataclass(eq=False)
class _Buffer:
    number: int
    memory: Bytes
    users: int = 0  # tensors in the worker, and batches that the loader has not given back
    last_used: int = 0
    retired: bool = False


def _from_bytes(data: bytes, kind: dtype, shape: Any, strides: Any) -> Tensor:
    tensor = tcore.empty_strided(shape, strides, dtype=kind, device="cpu")
    if data:
        memoryview(tensor.untyped_storage())[:] = data
    return tensor


def _from_buffer(number: int, geometry: Geometry) -> Tensor:
    raise NotImplementedError("only a Receiver can read this pickle")


def _as_class(plain: Tensor, cls: type[Tensor], requires_grad: bool) -> Tensor:
    return plain.as_subclass(cls).requires_grad_(requires_grad)


class Sender:
    """The worker's side, which owns the buffers."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._buffers: dict[int, _Buffer] = {}
        self._by_address: dict[int, _Buffer] = {}
        self._free: dict[int, list[_Buffer]] = {}  # by size, the most recently used last
        self._released: deque[int] = deque()
        self._given_up: list[int] = []
        self._loans = _Loans()
        self._created = self._batches = 0
        self._in_batch: dict[int, int] = {}  # the bytes that are used of each buffer
        self._file = io.BytesIO()
        self._pickler = _BatchPickler(self._file, self._reduce)

    def empty(self, shape: tuple[int, ...], kind: dtype) -> Tensor:
        """A contiguous tensor, in a buffer if it is large and one can be had."""
        nbytes = math.prod(shape) * kind.itemsize
        if nbytes <= INLINE_BYTES or (buffer := self._take(nbytes)) is None:
            return tcore.empty(shape, dtype=kind, device="cpu")
        done = functools.partial(self._released.append, buffer.number)
        return self._loans.lend(buffer.memory, nbytes, done).view(kind).view(shape)

    def release(self, numbers: list[int]) -> None:
        """Take buffers back. The complement of a number says never to fill that one again."""
        for number in numbers:
            if number < 0:
                self._buffers[~number].retired = True
            self._released.append(max(number, ~number))

    def _collect(self) -> None:
        while self._released:
            buffer = self._buffers[self._released.popleft()]
            buffer.users -= 1
            if not buffer.users and buffer.retired:
                self._give_up(buffer)
            elif not buffer.users:
                buffer.last_used = self._batches
                self._free.setdefault(len(buffer.memory), []).append(buffer)

    def _take(self, nbytes: int) -> _Buffer | None:
        self._collect()
        size = 1 << (nbytes - 1).bit_length()  # pages that are never touched cost nothing
        buffer = free.pop() if (free := self._free.get(size)) else self._create(size)
        if buffer is not None:
            buffer.users = 1
        return buffer

    def _create(self, size: int) -> _Buffer | None:
        try:
            descriptor = new_memory(size)
            try:
                memory = map_memory(descriptor, size)
                self._channel.send_descriptor(descriptor)
            finally:
                os.close(descriptor)
        except OSError:  # out of descriptors or mappings: the data goes through the socket
            return None
        buffer = _Buffer(self._created, memory.numpy())
        self._buffers[buffer.number] = self._by_address[memory.data_ptr()] = buffer
        self._created += 1
        return buffer

    def _give_up(self, buffer: _Buffer) -> None:
        del self._buffers[buffer.number], self._by_address[buffer.memory.ctypes.data]
        self._given_up.append(buffer.number)

    def _give_up_idle(self) -> list[int]:
        """Return the buffers that the loader should unmap."""
        self._collect()
        for free in self._free.values():
            while free and self._batches - free[0].last_used > _IDLE_BATCHES:
                self._give_up(free.pop(0))
        numbers, self._given_up = self._given_up, []
        return numbers

    def _reduce(self, tensor: Tensor) -> Any:
        cls = type(tensor)
        if not (tensor.is_cpu and tensor.is_leaf and is_sent_as_storage(tensor)):
            return NotImplemented
        if cls is not Tensor or tensor.requires_grad or vars(tensor):
            arguments = tensor.detach().as_subclass(Tensor), cls, tensor.requires_grad
            return _as_class, arguments, tensor.__getstate__()
        tensor = tensor.resolve_conj().resolve_neg()
        storage, shape, nbytes = tensor.untyped_storage(), tuple(tensor.shape), tensor.nbytes
        if storage.data_ptr() not in self._by_address:
            if nbytes > INLINE_BYTES:
                strides = tcore.empty_like(tensor, device="meta").stride()
                tensor = self.empty(shape, tensor.dtype).as_strided(shape, strides).copy_(tensor)
            elif storage.nbytes() != nbytes or not tensor.is_contiguous():
                tensor = tensor.clone()
            storage = tensor.untyped_storage()
        if (buffer := self._by_address.get(storage.data_ptr())) is None:
            return _from_bytes, (bytes(memoryview(storage)), tensor.dtype, shape, tensor.stride())
        if buffer.number not in self._in_batch:
            buffer.users += 1
        self._in_batch[buffer.number] = max(self._in_batch.get(buffer.number, 0), storage.nbytes())
        geometry = tensor.dtype, shape, tensor.stride(), tensor.storage_offset()
        return _from_buffer, (buffer.number, geometry)

    def pack(self, batch: object) -> tuple[Any, ...]:
        """What `Receiver.unpack` takes."""
        self._batches += 1
        used = self._in_batch = {}
        try:
            self._pickler.dump(batch)
            data: bytes | int = self._file.getvalue()
        except BaseException:
            self.release(list(used))
            self._pickler = _BatchPickler(self._file, self._reduce)
            raise
        finally:
            self._pickler.clear_memo()
            self._file.seek(0)
            self._file.truncate()
        assert isinstance(data, bytes)
        if len(data) > _PICKLE_BYTES and (buffer := self._take(len(data))):
            buffer.memory[: len(data)] = np.frombuffer(data, np.uint8)
            used[buffer.number], data = len(data), buffer.number
        return data, used, self._give_up_idle()


class _BatchPickler(ForkingPickler):
    def __init__(self, file: io.BytesIO, reduce: Callable[[Tensor], Any]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._reduce = reduce

    def reducer_override(self, value: Any) -> Any:
        return self._reduce(value) if isinstance(value, Tensor) else NotImplemented


class _BatchUnpickler(pickle.Unpickler):
    """Reads a batch whose large tensors lie in `buffers`."""

    buffers: dict[int, Tensor]

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == (__name__, _from_buffer.__name__):
            buffers = self.buffers
            return lambda number, geometry: _view(buffers[number], geometry)
        return super().find_class(module, name)


class Receiver:
    """The loader's side, for one worker."""

    def __init__(self) -> None:
        self._memories: dict[int, Bytes] = {}
        self._created = 0
        self._loans = _Loans()
        self._returned: deque[int] = deque()

    def add_buffer(self, descriptor: int) -> None:
        try:
            size = os.fstat(descriptor).st_size
            self._memories[self._created] = map_memory(descriptor, size).numpy()
        finally:
            os.close(descriptor)
        self._created += 1

    def take_returned(self) -> list[int]:
        return [self._returned.popleft() for _ in range(len(self._returned))]

    def discard(self, packed: tuple[Any, ...]) -> None:
        _, used, given_up = packed
        self._returned.extend(used)
        for number in given_up:
            del self._memories[number]

    def unpack(self, packed: tuple[Any, ...]) -> Any:
        data, used, given_up = packed
        for number in given_up:
            del self._memories[number]
        if not used:
            return pickle.loads(data)
        buffers = {number: self._borrow(number, nbytes) for number, nbytes in used.items()}
        if isinstance(data, int):
            data = buffers.pop(data).numpy()
        unpickler = _BatchUnpickler(io.BytesIO(data))
        unpickler.buffers = buffers
        return unpickler.load()

    def _borrow(self, number: int, nbytes: int) -> Tensor:
        memory, returned, forks = self._memories[number], self._returned, _forks
        if len(self._loans) >= _MOST_LENT:
            copy = tcore.from_numpy(memory[:nbytes]).clone()
            returned.append(number)
            return copy

        def done() -> None:
            # A process forked meanwhile may still be reading it, so it must not be filled again.
            returned.append(number if forks == _forks else ~number)

        return self._loans.lend(memory, nbytes, done)
