"""NVIDIA's library of collectives, NCCL: the ``"nccl"`` backend of `tcore.distributed`.

Tensors here are contiguous. Every call is queued on its device's current stream, like a kernel.
"""

from __future__ import annotations

import contextlib
import ctypes
import enum
import functools
from collections.abc import Iterator, Sequence
from ctypes import POINTER, c_int, c_size_t, c_void_p
from typing import Any

import tcore
from tcore import Tensor
from tcuda import _libraries, devices, streams

WHEEL, PATTERN = "nvidia-nccl-cu13", "libnccl.so.*"
ID_BYTES = 128


class UniqueId(ctypes.Structure):
    _fields_ = (("internal", ctypes.c_ubyte * ID_BYTES),)


_QUEUE = c_void_p, c_void_p  # the communicator and the stream
SIGNATURES: dict[str, tuple[Any, ...]] = {
    "GetVersion": (POINTER(c_int),),
    "GetUniqueId": (POINTER(UniqueId),),
    "CommInitRank": (POINTER(c_void_p), c_int, UniqueId, c_int),
    "CommDestroy": (c_void_p,),
    "CommAbort": (c_void_p,),
    "GroupStart": (),
    "GroupEnd": (),
    "AllReduce": (c_void_p, c_void_p, c_size_t, c_int, c_int, *_QUEUE),
    "Reduce": (c_void_p, c_void_p, c_size_t, c_int, c_int, c_int, *_QUEUE),
    "Broadcast": (c_void_p, c_void_p, c_size_t, c_int, c_int, *_QUEUE),
    "AllGather": (c_void_p, c_void_p, c_size_t, c_int, *_QUEUE),
    "Send": (c_void_p, c_size_t, c_int, c_int, *_QUEUE),
    "Recv": (c_void_p, c_size_t, c_int, c_int, *_QUEUE),
}
# Each name's place in its list is its number in nccl.h.
TYPES = ["int8", "uint8", "int32", "uint32", "int64", "uint64"]
TYPES += ["float16", "float32", "float64", "bfloat16", "float8_e4m3fn", "float8_e5m2"]
OPS = ["SUM", "PRODUCT", "MAX", "MIN"]
_BYTES = TYPES.index("uint8")
_ON_BOOLS = {"SUM": "MAX", "BOR": "MAX", "PRODUCT": "MIN", "BAND": "MIN"}


def is_installed() -> bool:
    return _libraries.find(WHEEL, PATTERN) is not None


@functools.cache
def _library() -> Any:
    library = _libraries.load(WHEEL, PATTERN)
    for name, parameters in SIGNATURES.items():
        getattr(library, f"nccl{name}").argtypes = parameters
    library.ncclGetErrorString.restype = ctypes.c_char_p
    return library


def _call(name: str, *arguments: Any) -> None:
    if status := getattr(_library(), f"nccl{name}")(*arguments):
        reason = _library().ncclGetErrorString(status).decode()
        raise RuntimeError(f"nccl{name} failed: {reason}")


def version() -> tuple[int, int, int]:
    code = c_int()
    _call("GetVersion", ctypes.byref(code))
    return code.value // 10000, code.value // 100 % 100, code.value % 100


def unique_id() -> bytes:
    """What the members of a new communicator must all be given."""
    identity = UniqueId()
    _call("GetUniqueId", ctypes.byref(identity))
    return bytes(identity)


@contextlib.contextmanager
def grouped() -> Iterator[None]:
    """Start the transfers of a block together, so that their order does not matter."""
    _call("GroupStart")
    try:
        yield
    finally:
        _call("GroupEnd")


def _reduction(tensor: Tensor, op: enum.Enum) -> tuple[int, int, int]:
    """The count, the type and the operation."""
    dtype, name = str(tensor.dtype).partition(".")[2], op.name
    if tensor.dtype is tcore.bool:
        dtype, name = "uint8", _ON_BOOLS.get(name, name)
    if dtype not in TYPES or name not in OPS:
        raise ValueError(f"NCCL has no {op.name} of {tensor.dtype}; use a group on the mpi backend")
    return tensor.numel(), TYPES.index(dtype), OPS.index(name)


class Communicator:
    """Ranks that each have a GPU. Making one waits for them all."""

    def __init__(self, identity: bytes, rank: int, size: int, device: tcore.device) -> None:
        self._handle, self._device = c_void_p(), device
        with devices.device(device):
            devices.synchronize(device)  # makes its context current: that is how NCCL picks a GPU
            shared = UniqueId.from_buffer_copy(identity)
            _call("CommInitRank", ctypes.byref(self._handle), size, shared, rank)

    def _queue(self, name: str, *arguments: int | None) -> None:
        with devices.device(self._device):
            _call(name, *arguments, self._handle, streams.current_stream().native_handle)

    def all_reduce(self, tensor: Tensor, op: enum.Enum) -> tuple[()]:
        """Like each primitive, this returns the MPI requests to wait for, which are none."""
        self._queue("AllReduce", tensor.data_ptr(), tensor.data_ptr(), *_reduction(tensor, op))
        return ()

    def reduce(self, output: Tensor | None, input: Tensor, op: enum.Enum, root: int) -> tuple[()]:
        target = None if output is None else output.data_ptr()
        self._queue("Reduce", input.data_ptr(), target, *_reduction(input, op), root)
        return ()

    def broadcast(self, tensor: Tensor, root: int) -> tuple[()]:
        self._queue("Broadcast", tensor.data_ptr(), tensor.data_ptr(), tensor.nbytes, _BYTES, root)
        return ()

    def all_gather(self, output: Tensor, input: Tensor) -> tuple[()]:
        self._queue("AllGather", input.data_ptr(), output.data_ptr(), input.nbytes, _BYTES)
        return ()

    def exchange(
        self, sends: Sequence[tuple[int, Tensor]], receives: Sequence[tuple[int, Tensor]]
    ) -> tuple[()]:
        with grouped():
            for name, transfers in ("Send", sends), ("Recv", receives):
                for peer, tensor in transfers:
                    if tensor.numel():
                        self._queue(name, tensor.data_ptr(), tensor.nbytes, _BYTES, peer)
        return ()

    def close(self, abort: bool) -> None:
        with devices.device(self._device):
            if not abort:
                devices.synchronize(self._device)
            _call("CommAbort" if abort else "CommDestroy", self._handle)
