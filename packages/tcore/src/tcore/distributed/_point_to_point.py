"""Sending a tensor from one rank to another."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import index
from typing import Any

from tcore import Tensor
from tcore.distributed import _nccl
from tcore.distributed._call import Call, member_of
from tcore.distributed._errors import DistBackendError
from tcore.distributed._groups import ProcessGroup, own_group, peer_in
from tcore.distributed._progress import Lane, Steps, Work


def _mpi_tag(call: Call, tag: int) -> int:
    from tcore.distributed._communicator import FIRST_USER_TAG

    largest = call.group._world.largest_tag - FIRST_USER_TAG
    if not 0 <= index(tag) <= largest:
        raise ValueError(f"{call.name}: the tag must be from 0 to {largest}, not {tag}")
    return index(tag) + FIRST_USER_TAG


def _through_nccl(transfers: Sequence[tuple[Call, bool, int | None, Tensor]]) -> list[Work]:
    """Queue sends and receives together. NCCL matches them by their order, and has no tags.

    Each pair of ranks has a communicator, so that no other rank need take part.
    """
    group, device = transfers[0][0].group, transfers[0][3].device
    sides: dict[int, tuple[list[Tensor], list[Tensor]]] = {}
    for call, sends, peer, flat in transfers:
        if peer is None:
            raise ValueError(f"{call.name}: NCCL cannot receive from any rank; give src")
        sides.setdefault(peer, ([], []))[not sends].append(flat)
    # Made in an order that all ranks share, or three could wait for each other in a ring.
    pairs = {peer: sorted({peer, group.rank()}) for peer in sorted(sides)}
    links = {peer: _nccl.communicator(group, device, pair) for peer, pair in pairs.items()}
    with _nccl.library().grouped():
        for peer, link in links.items():
            place = pairs[peer].index(peer)
            link.exchange(*([(place, flat) for flat in side] for side in sides[peer]))
    works = [call.completed(call.finish()) for call, *_ in transfers]
    for work, (_, sends, peer, _) in zip(works, transfers, strict=True):
        work._source = None if sends else peer
    return works


def _start(call: Call, sends: bool, peer: int | None, flat: Tensor, tag: int) -> Work:
    group, mpi_tag = call.group, _mpi_tag(call, tag)
    if call.on_nccl:
        return _through_nccl([(call, sends, peer, flat)])[0]
    mpi, comm, progress = group._world.mpi, group._mpi.comm, group._world.progress
    status = mpi.Status()

    def steps() -> Steps:
        memory = group._mpi.memory(flat)
        if sends:
            yield [comm.Isend(memory, peer or 0, mpi_tag)]
            return call.outputs
        yield [comm.Irecv(memory, mpi.ANY_SOURCE if peer is None else peer, mpi_tag)]
        if status.Get_count() != len(memory):
            raise DistBackendError(
                f"{call.name}: rank {group._ranks[status.Get_source()]} sent"
                f" {status.Get_count()} bytes to a tensor of {len(memory)}"
            )
        return call.finish()

    peers = group._others if peer is None else [group._ranks[peer]]
    work = Work(progress, call.name, steps(), group._seconds, peers)
    work._is_transfer, work._status = True, None if sends else status
    return progress.start(work, Lane(), background=call.name in ("isend", "irecv"))


def _send(
    op: str, tensor: Tensor, dst: int | None, group: ProcessGroup, tag: int, group_dst: int | None
) -> Work:
    call, peer = Call(op, group), peer_in(group, op, "dst", dst, group_dst)
    if op == "send" and peer == group.rank():
        raise ValueError("send: a rank cannot send to itself, except with isend")
    return _start(call, True, peer, call.input(tensor), tag)


def _receive(
    op: str, tensor: Tensor, src: int | None, group: ProcessGroup, tag: int, group_src: int | None
) -> Work:
    call = Call(op, group)
    peer = None if src is group_src is None else peer_in(group, op, "src", src, group_src)
    return _start(call, False, peer, call.output(tensor), tag)


def isend(
    tensor: Tensor,
    dst: int | None = None,
    group: ProcessGroup | None = None,
    tag: int = 0,
    group_dst: int | None = None,
) -> Any:
    """Start to send a tensor, and return the `Work`. Messages of one tag arrive in order."""
    found = member_of(group, "isend")
    return found and _send("isend", tensor, dst, found, tag, group_dst)


def irecv(
    tensor: Tensor,
    src: int | None = None,
    group: ProcessGroup | None = None,
    tag: int = 0,
    group_src: int | None = None,
) -> Any:
    """Start to receive, from any rank unless one is named. The timeout runs from `wait`."""
    found = member_of(group, "irecv")
    return found and _receive("irecv", tensor, src, found, tag, group_src)


def send(
    tensor: Tensor,
    dst: int | None = None,
    group: ProcessGroup | None = None,
    tag: int = 0,
    group_dst: int | None = None,
) -> None:
    """Send a tensor. When this returns, the tensor may be changed."""
    if found := member_of(group, "send"):
        _send("send", tensor, dst, found, tag, group_dst).wait()


def recv(
    tensor: Tensor,
    src: int | None = None,
    group: ProcessGroup | None = None,
    tag: int = 0,
    group_src: int | None = None,
) -> int:
    """Receive into a tensor, and return the sender's global rank."""
    if (found := member_of(group, "recv")) is None:
        return -1
    work = _receive("recv", tensor, src, found, tag, group_src)
    work.wait()
    return found._ranks[work.source_rank()]


class P2POp:
    """An `isend` or an `irecv`, for `batch_isend_irecv`."""

    def __init__(
        self,
        op: Callable[..., Any],
        tensor: Tensor,
        peer: int | None = None,
        group: ProcessGroup | None = None,
        tag: int = 0,
        group_peer: int | None = None,
    ) -> None:
        if op not in (isend, irecv):
            raise ValueError(f"P2POp: op must be isend or irecv, not {op!r}")
        self.op, self.tag, self.group = op, tag, own_group(group, "P2POp")
        self.tensor = Call("P2POp", self.group).check(tensor, "tensor")
        self.group_peer = peer_in(self.group, "P2POp", "peer", peer, group_peer)
        self.peer = self.group._ranks[self.group_peer]


def batch_isend_irecv(p2p_op_list: Sequence[P2POp]) -> list[Work]:
    """Start several transfers of one group together, so that their order cannot deadlock."""
    if not p2p_op_list or not all(isinstance(op, P2POp) for op in p2p_op_list):
        raise ValueError("batch_isend_irecv: expected a list of one or more P2POp")
    group = own_group(p2p_op_list[0].group, "batch_isend_irecv")
    if any(op.group is not group for op in p2p_op_list):
        raise ValueError("batch_isend_irecv: all the operations must use the same group")
    transfers: list[tuple[Call, bool, int | None, Tensor]] = []
    for op in p2p_op_list:
        call, sends = Call(op.op.__name__, group), op.op is isend
        flat = call.input(op.tensor) if sends else call.output(op.tensor)
        _mpi_tag(call, op.tag)
        transfers.append((call, sends, op.group_peer, flat))
    if any(call.on_nccl for call, *_ in transfers):
        if len({call.device for call, *_ in transfers}) > 1:
            raise ValueError("batch_isend_irecv: with NCCL, all the tensors must be on one device")
        return _through_nccl(transfers)
    return [_start(*transfer, op.tag) for transfer, op in zip(transfers, p2p_op_list, strict=True)]
