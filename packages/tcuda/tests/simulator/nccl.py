"""A stand-in for NCCL over the simulated driver, whose ranks pass data through files.

It shows that tcuda's calls describe the right transfers, and nothing about the real library.
"""

import collections
import ctypes
import functools
import itertools
import os
import time
import types

import tcore
from tcuda import nccl

COMBINE = [tcore.add, tcore.mul, tcore.maximum, tcore.minimum]
DTYPES = [getattr(tcore, name, None) for name in nccl.TYPES]


def _copy(direction, target, source, size, stream):
    driver, pointer = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p
    copy = getattr(driver, f"cuMemcpy{direction}Async_v2")
    assert not copy(pointer(target), pointer(source), ctypes.c_size_t(size), pointer(stream))
    assert not driver.cuStreamSynchronize(pointer(stream))


def _read(address, count, kind, stream):
    values = tcore.empty(count, dtype=DTYPES[kind])
    _copy("DtoH", values.data_ptr(), address, values.nbytes, stream)
    return values


def _write(address, values, stream):
    _copy("HtoD", address, values.data_ptr(), values.nbytes, stream)


class Communicator:
    def __init__(self, prefix, rank, size):
        self.prefix, self.rank, self.size = prefix, rank, size
        self.counts = collections.defaultdict(itertools.count)

    def _path(self, source, target, end):
        number = next(self.counts[source, target, end])
        return self.prefix.with_suffix(f".{source}-{target}-{number}")

    def put(self, peer, values):
        tcore.save(values, self._path(self.rank, peer, "put"))

    def take(self, peer):
        path = self._path(peer, self.rank, "take")
        for _ in range(30_000):
            if path.exists():
                return tcore.load(path)
            time.sleep(0.002)
        raise TimeoutError(f"rank {peer} sent nothing")

    def gather(self, values):
        for peer in range(self.size):
            self.put(peer, values)
        return [self.take(peer) for peer in range(self.size)]


class StandIn:
    """Each method is the function of that name in nccl.h."""

    def __init__(self, folder):
        self.folder, self.calls = folder, collections.Counter()
        self.communicators, self.depth, self.receives = {}, 0, []

    def GetVersion(self, code):
        code[0] = 22800

    def GetUniqueId(self, identity):
        identity[0] = nccl.UniqueId.from_buffer_copy(os.urandom(nccl.ID_BYTES))

    def CommInitRank(self, handle, size, identity, rank):
        handle[0] = self.calls["CommInitRank"]
        made = Communicator(self.folder / bytes(identity)[-16:].hex(), rank, size)
        self.communicators[handle[0]] = made
        made.gather(tcore.tensor(rank))

    def CommDestroy(self, handle):
        del self.communicators[handle]

    CommAbort = CommDestroy

    def GroupStart(self):
        self.depth += 1

    def GroupEnd(self):
        self.depth -= 1
        while self.receives and not self.depth:
            self.Recv(*self.receives.pop(0))

    def Reduce(self, source, target, count, kind, op, root, handle, stream):
        parts = self.communicators[handle].gather(_read(source, count, kind, stream))
        if root == self.communicators[handle].rank:
            _write(target, functools.reduce(COMBINE[op], parts), stream)

    def AllReduce(self, source, target, count, kind, op, handle, stream):
        self.Reduce(
            source, target, count, kind, op, self.communicators[handle].rank, handle, stream
        )

    def Broadcast(self, source, target, count, kind, root, handle, stream):
        parts = self.communicators[handle].gather(_read(source, count, kind, stream))
        _write(target, parts[root], stream)

    def AllGather(self, source, target, count, kind, handle, stream):
        parts = self.communicators[handle].gather(_read(source, count, kind, stream))
        _write(target, tcore.cat(parts), stream)

    def Send(self, source, count, kind, peer, handle, stream):
        self.communicators[handle].put(peer, _read(source, count, kind, stream))

    def Recv(self, target, count, kind, peer, handle, stream):
        if self.depth:
            self.receives.append((target, count, kind, peer, handle, stream))
            return
        values = self.communicators[handle].take(peer)
        assert (len(values), values.dtype) == (count, DTYPES[kind])
        _write(target, values, stream)


def install(folder):
    """Make tcuda call the stand-in, through C's calling convention. All ranks name one folder."""
    stand_in, errors = StandIn(folder), []

    def entry(name, *arguments):
        stand_in.calls[name] += 1
        try:
            getattr(stand_in, name)(*arguments)
        except Exception as error:
            errors.append(repr(error).encode())
            return 1
        return 0

    library = types.SimpleNamespace(ncclGetErrorString=lambda _: errors[-1])
    for name, parameters in nccl.SIGNATURES.items():
        function = ctypes.CFUNCTYPE(ctypes.c_int, *parameters)(functools.partial(entry, name))
        setattr(library, f"nccl{name}", function)
    nccl._library = lambda: library
    return stand_in
