"""The primitives that every collective is made of, on MPI.

Tensors here are contiguous vectors on the CPU, and ranks count within the group. Each primitive
is a generator of requests, for `_progress`.
"""

from __future__ import annotations

import functools
import hashlib
from array import array
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import tcore
from tcore import Tensor
from tcore.distributed._constants import ReduceOp
from tcore.distributed._errors import DistBackendError
from tcore.distributed._progress import Steps
from tcore.distributed._world import load_mpi

if TYPE_CHECKING:
    from mpi4py import MPI

Transfers = Sequence[tuple[int, Tensor]]

EXCHANGE_TAG, ROLL_CALL_TAG, NCCL_TAG, FIRST_USER_TAG = range(4)
# MPI allocates a scratch copy of what it reduces. In pieces, that copy stays in the cache, and
# malloc reuses it instead of mapping new pages.
_PIECE_BYTES = 1 << 21
_DESCRIPTION_BYTES = 256

_INTEGERS = {
    getattr(tcore, f"{sign}int{bits}"): f"{sign.upper()}INT{bits}_T"
    for sign in ("", "u")
    for bits in (8, 16, 32, 64)
    if hasattr(tcore, f"{sign}int{bits}")
}
_FLOATS = {tcore.float32: "FLOAT", tcore.float64: "DOUBLE"}
_OPS = {"SUM": "SUM", "PRODUCT": "PROD", "MIN": "MIN", "MAX": "MAX"}
_OPS |= {name: name for name in ("BAND", "BOR", "BXOR")}
_LOGICAL_OPS = {"SUM": "LOR", "MAX": "LOR", "BOR": "LOR", "BXOR": "LXOR"}
_KERNELS: dict[ReduceOp, Callable[..., Tensor]] = {
    ReduceOp.SUM: tcore.add,
    ReduceOp.PRODUCT: tcore.mul,
    ReduceOp.MIN: tcore.minimum,
    ReduceOp.MAX: tcore.maximum,
}


def digest(*parts: object) -> int:
    """A hash that every process agrees on, short enough to be summed over all ranks."""
    return int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=5).digest())


@functools.cache
def _reduction(dtype: tcore.dtype, op: ReduceOp) -> tuple[MPI.Datatype, MPI.Op]:
    mpi = load_mpi()
    if dtype is tcore.bool:
        return mpi.C_BOOL, getattr(mpi, _LOGICAL_OPS.get(op.name, "LAND"))
    if dtype in _INTEGERS:
        return getattr(mpi, _INTEGERS[dtype]), getattr(mpi, _OPS[op.name])
    if dtype in _FLOATS and op in (ReduceOp.SUM, ReduceOp.PRODUCT):
        return getattr(mpi, _FLOATS[dtype]), getattr(mpi, _OPS[op.name])

    # MPI lacks the short floats, and its minimum and maximum keep or drop a NaN by rank order.
    def combine(theirs: Any, ours: Any, _: MPI.Datatype) -> None:
        with tcore.inference_mode():
            a, b = (tcore.frombuffer(memory, dtype=dtype) for memory in (theirs, ours))
            if dtype.itemsize == 1:
                b.copy_(_KERNELS[op](a.float(), b.float()))
            else:
                _KERNELS[op](a, b, out=b)
            b.data_ptr()  # runs the kernel, if it was only queued

    return getattr(mpi, f"UINT{8 * dtype.itemsize}_T"), mpi.Op.Create(combine, commute=True)


class Communicator:
    def __init__(self, comm: MPI.Intracomm) -> None:
        self.comm, self.mpi = comm, load_mpi()
        self.rank, self.size = comm.Get_rank(), comm.Get_size()

    def memory(self, tensor: Tensor) -> Any:
        return self.mpi.buffer.fromaddress(
            tensor.data_ptr(), tensor.numel() * tensor.dtype.itemsize
        )

    def agree(self, description: str, balance: int, ranks: Sequence[int]) -> Steps:
        """Wait for every rank, and check that all have come for the same thing.

        `balance` sums to zero over the ranks if each message has the size its receiver expects.
        """
        ours = digest(description)
        totals = array("q", [ours, balance])
        yield [self.comm.Iallreduce(self.mpi.IN_PLACE, totals)]
        if totals[0] != ours * self.size:
            width, table = _DESCRIPTION_BYTES, bytearray(_DESCRIPTION_BYTES * self.size)
            text = description.encode()[:width].ljust(width)
            yield [self.comm.Iallgather(text, table)]
            calls = [table[i : i + width].decode().strip() for i in range(0, len(table), width)]
            other = next((i for i, call in enumerate(calls) if call != calls[0]), -1)
            raise DistBackendError(
                f"the ranks disagree: rank {ranks[0]} called {calls[0]},"
                f" but rank {ranks[other]} called {calls[other]}"
            )
        if totals[1]:
            raise DistBackendError(
                f"{description}: a rank sends another size or dtype than its receiver expects"
            )

    def all_reduce(self, tensor: Tensor, op: ReduceOp) -> Steps:
        kind, operation = _reduction(tensor.dtype, op)
        for piece in self._pieces(tensor):
            yield [self.comm.Iallreduce(self.mpi.IN_PLACE, [piece, kind], operation)]

    def reduce(self, output: Tensor | None, input: Tensor, op: ReduceOp, root: int) -> Steps:
        """Only the root has an output, which may be its input."""
        kind, operation = _reduction(input.dtype, op)
        inputs = self._pieces(input)
        if output is None:
            for piece in inputs:
                yield [self.comm.Ireduce([piece, kind], None, operation, root)]
            return
        self._copy(output, input)
        for piece in self._pieces(output):
            yield [self.comm.Ireduce(self.mpi.IN_PLACE, [piece, kind], operation, root)]

    def broadcast(self, tensor: Tensor, root: int) -> Steps:
        yield [self.comm.Ibcast(self.memory(tensor), root)]

    def all_gather(self, output: Tensor, input: Tensor) -> Steps:
        whole, own = self.memory(output), self.memory(input)
        whole[self.rank * len(own) : (self.rank + 1) * len(own)] = own
        yield [self.comm.Iallgather(self.mpi.IN_PLACE, whole)]

    def exchange(self, sends: Transfers, receives: Transfers) -> Steps:
        """Send and receive at once. A rank may be its own peer."""
        calls = (self.comm.Irecv, receives), (self.comm.Isend, sends)
        yield [
            call(self.memory(tensor), peer, EXCHANGE_TAG)
            for call, transfers in calls
            for peer, tensor in transfers
            if tensor.numel()
        ]

    def _copy(self, output: Tensor, input: Tensor) -> None:
        if output.data_ptr() != input.data_ptr():
            self.memory(output)[:] = self.memory(input)

    def _pieces(self, tensor: Tensor) -> list[Any]:
        memory = self.memory(tensor)
        return [memory[i : i + _PIECE_BYTES] for i in range(0, len(memory), _PIECE_BYTES)]
