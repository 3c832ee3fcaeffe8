"""Collectives of Python objects. They travel as pickles, so every rank must be trusted."""

from __future__ import annotations

import pickle
from collections.abc import Mapping, MutableSequence, Sequence
from typing import Any

import tcore
from tcore import Tensor
from tcore.distributed._call import Call, member_of
from tcore.distributed._groups import ProcessGroup, peer_in
from tcore.distributed._movements import rooted_list
from tcore.distributed._point_to_point import recv, send
from tcore.distributed._progress import Steps


def _pack(item: object) -> Tensor:
    return tcore.frombuffer(bytearray(pickle.dumps(item)), dtype=tcore.uint8)


def _unpack(message: Tensor) -> Any:
    return pickle.loads(message.numpy().data)


def _length(message: Tensor | None = None) -> Tensor:
    return tcore.tensor([0 if message is None else len(message)], dtype=tcore.int64, device="cpu")


def _space(length: Tensor) -> Tensor:
    return tcore.empty(int(length), dtype=tcore.uint8, device="cpu")


def _trade(
    op: str, group: ProcessGroup, detail: str, sent: Mapping[int, Tensor], sources: Sequence[int]
) -> list[Any]:
    """Send pickles to some ranks, and load one from each of `sources`."""
    lengths = [(peer, _length(message)) for peer, message in sent.items()]
    expected = [(peer, _length()) for peer in sources]
    received: list[tuple[int, Tensor]] = []

    def body(mpi: Any) -> Steps:
        yield from mpi.exchange(lengths, expected)
        received.extend((peer, _space(length)) for peer, length in expected)
        yield from mpi.exchange(list(sent.items()), received)

    Call(op, group).run(detail, body, False)
    return [_unpack(message) for _, message in received]


def _check_length(op: str, items: Sequence[Any], name: str, length: int) -> None:
    if len(items) != length:
        raise ValueError(f"{op}: {name} has {len(items)} items, and must have {length}")


def all_gather_object(
    object_list: MutableSequence[Any], obj: object, group: ProcessGroup | None = None
) -> None:
    """Set ``object_list[i]``, on every rank, to a copy of rank *i*'s object."""
    if found := member_of(group, op := "all_gather_object"):
        _check_length(op, object_list, "object_list", found.size())
        everyone = range(found.size())
        object_list[:] = _trade(op, found, "", dict.fromkeys(everyone, _pack(obj)), everyone)


def gather_object(
    obj: object,
    object_gather_list: MutableSequence[Any] | None = None,
    dst: int | None = None,
    group: ProcessGroup | None = None,
    group_dst: int | None = None,
) -> None:
    """Set ``object_gather_list[i]`` on rank `dst`, by default 0, to rank *i*'s object."""
    if found := member_of(group, op := "gather_object"):
        root = peer_in(found, op, "dst", 0 if dst is group_dst is None else dst, group_dst)
        if listed := rooted_list(op, object_gather_list, "the list", root == found.rank()):
            _check_length(op, listed, "object_gather_list", found.size())
        sources = range(found.size() if listed else 0)
        gathered = _trade(op, found, f"dst={found._ranks[root]}", {root: _pack(obj)}, sources)
        if listed:
            listed[:] = gathered


def scatter_object_list(
    scatter_object_output_list: MutableSequence[Any],
    scatter_object_input_list: Sequence[Any] | None = None,
    src: int | None = None,
    group: ProcessGroup | None = None,
    group_src: int | None = None,
) -> None:
    """Set the first item of rank *i*'s output list to item *i* of rank `src`'s input list."""
    if found := member_of(group, op := "scatter_object_list"):
        root = peer_in(found, op, "src", 0 if src is group_src is None else src, group_src)
        if not scatter_object_output_list:
            raise ValueError(f"{op}: the output list must have room for one object")
        items = scatter_object_input_list or () if root == found.rank() else ()
        if root == found.rank():
            _check_length(op, items, "scatter_object_input_list", found.size())
        sent, detail = dict(enumerate(map(_pack, items))), f"src={found._ranks[root]}"
        (scatter_object_output_list[0],) = _trade(op, found, detail, sent, [root])


def broadcast_object_list(
    object_list: MutableSequence[Any],
    src: int | None = None,
    group: ProcessGroup | None = None,
    device: tcore.device | None = None,
    group_src: int | None = None,
) -> None:
    """Fill the list with copies of the objects of rank `src`. No `device` is needed."""
    if (found := member_of(group, op := "broadcast_object_list")) is None:
        return
    root = peer_in(found, op, "src", 0 if src is group_src is None else src, group_src)
    messages = [_pack(list(object_list))] if root == found.rank() else []
    length = _length(*messages)

    def body(mpi: Any) -> Steps:
        yield from mpi.broadcast(length, root)
        messages[:] = messages or [_space(length)]
        yield from mpi.broadcast(messages[0], root)

    Call(op, found).run(f"{len(object_list)} objects, src={found._ranks[root]}", body, False)
    if root != found.rank():
        object_list[:] = _unpack(messages[0])


def send_object_list(
    object_list: Sequence[Any],
    dst: int | None = None,
    group: ProcessGroup | None = None,
    device: tcore.device | None = None,
    group_dst: int | None = None,
    use_batch: bool = False,
) -> None:
    """Send objects to a rank that calls `recv_object_list`."""
    if member_of(group, "send_object_list"):
        message = _pack(list(object_list))
        send(_length(message), dst, group, group_dst=group_dst)
        send(message, dst, group, group_dst=group_dst)


def recv_object_list(
    object_list: MutableSequence[Any],
    src: int | None = None,
    group: ProcessGroup | None = None,
    device: tcore.device | None = None,
    group_src: int | None = None,
    use_batch: bool = False,
) -> int:
    """Fill a list of the sender's length with its objects, and return its global rank."""
    if not member_of(group, "recv_object_list"):
        return -1
    sender = recv(length := _length(), src, group, group_src=group_src)
    recv(message := _space(length), sender, group)
    objects = _unpack(message)
    _check_length("recv_object_list", object_list, "object_list", len(objects))
    object_list[:] = objects
    return sender
