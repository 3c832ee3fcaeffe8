"""The collectives that move tensors without combining them, and the barriers."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any

import tcore
from tcore import Tensor
from tcore.distributed._call import Call, describe, member_of
from tcore.distributed._errors import DistBackendError, name_ranks
from tcore.distributed._groups import ProcessGroup, peer_in
from tcore.distributed._progress import Lane, Steps, Work, seconds_of

_Transfers = Iterable[tuple[int, Tensor]]


def _exchange(call: Call, detail: str, sent: _Transfers, due: _Transfers, async_op: bool) -> Any:
    """Run a set of transfers between vectors, having checked that the two ends of each match."""
    from tcore.distributed._communicator import digest

    rank, sends, receives = call.group.rank(), list(sent), list(due)
    balance = sum(digest(rank, peer, describe(tensor)) for peer, tensor in sends)
    balance -= sum(digest(peer, rank, describe(tensor)) for peer, tensor in receives)
    return call.run(detail, lambda c: c.exchange(sends, receives), async_op, balance)


def _check_own(call: Call, tensor: Tensor, tensors: Sequence[Tensor], name: str) -> None:
    own = tensors[call.group.rank()]
    if describe(own) != describe(call.check(tensor, "tensor")):
        raise ValueError(
            f"{call.name}: the tensor has {describe(tensor)}, but this rank's entry of {name}"
            f" has {describe(own)}"
        )


def rooted_list(op: str, items: Any, name: str, is_root: bool) -> Any:
    if is_root != (items is not None and len(items) > 0):
        raise ValueError(f"{op}: {name} must be given on the root rank, and on no other")
    return items


def broadcast(
    tensor: Tensor,
    src: int | None = None,
    group: ProcessGroup | None = None,
    async_op: bool = False,
    group_src: int | None = None,
) -> Any:
    """Copy `tensor` from rank `src` to every other."""
    if (group := member_of(group, "broadcast")) is None:
        return None
    call, root = Call("broadcast", group), peer_in(group, "broadcast", "src", src, group_src)
    flat = call.input(tensor) if root == group.rank() else call.output(tensor)
    call.outputs = [tensor]
    detail = f"{describe(tensor)}, src={group._ranks[root]}"
    return call.run(detail, lambda c: c.broadcast(flat, root), async_op)


def all_gather(
    tensor_list: Sequence[Tensor],
    tensor: Tensor,
    group: ProcessGroup | None = None,
    async_op: bool = False,
) -> Any:
    """Fill ``tensor_list[i]``, on every rank, with rank *i*'s tensor. Their sizes may differ."""
    if (group := member_of(group, "all_gather")) is None:
        return None
    call = Call("all_gather", group)
    _check_own(call, tensor, call.check_list(tensor_list, "tensor_list"), "tensor_list")
    outputs = [call.output(output, "tensor_list") for output in tensor_list]
    flat = call.input(tensor)
    sends = [(peer, flat) for peer in range(group.size())]
    return _exchange(call, "", sends, enumerate(outputs), async_op)


def all_gather_into_tensor(
    output_tensor: Tensor,
    input_tensor: Tensor,
    group: ProcessGroup | None = None,
    async_op: bool = False,
) -> Any:
    """`all_gather`, with the results stacked or concatenated along the first dimension."""
    if (group := member_of(group, "all_gather_into_tensor")) is None:
        return None
    call = Call("all_gather_into_tensor", group)
    whole, part = call.check(output_tensor, "output"), call.check(input_tensor, "input")
    if whole.dtype != part.dtype or whole.numel() != group.size() * part.numel():
        raise RuntimeError(
            f"all_gather_into_tensor: the output has {describe(whole)}, which is not"
            f" {group.size()} times the input's {describe(part)}"
        )
    output = call.output(whole, "output")
    in_place = part.data_ptr() == output.data_ptr() + group.rank() * part.nbytes
    input = call.input(part, "input", may_overlap=in_place)
    return call.run(describe(part), lambda c: c.all_gather(output, input), async_op)


def gather(
    tensor: Tensor,
    gather_list: Sequence[Tensor] | None = None,
    dst: int | None = None,
    group: ProcessGroup | None = None,
    async_op: bool = False,
    group_dst: int | None = None,
) -> Any:
    """Fill ``gather_list[i]`` on rank `dst`, by default 0, with rank *i*'s tensor."""
    if (group := member_of(group, "gather")) is None:
        return None
    call = Call("gather", group)
    root = peer_in(group, "gather", "dst", 0 if dst is group_dst is None else dst, group_dst)
    outputs = []
    if listed := rooted_list("gather", gather_list, "gather_list", root == group.rank()):
        _check_own(call, tensor, call.check_list(listed, "gather_list"), "gather_list")
        outputs = [call.output(output, "gather_list") for output in listed]
    sends = [(root, call.input(tensor))]
    return _exchange(call, f"dst={group._ranks[root]}", sends, enumerate(outputs), async_op)


def scatter(
    tensor: Tensor,
    scatter_list: Sequence[Tensor] | None = None,
    src: int | None = None,
    group: ProcessGroup | None = None,
    async_op: bool = False,
    group_src: int | None = None,
) -> Any:
    """Fill rank *i*'s tensor with ``scatter_list[i]`` of rank `src`, by default 0."""
    if (group := member_of(group, "scatter")) is None:
        return None
    call = Call("scatter", group)
    root = peer_in(group, "scatter", "src", 0 if src is group_src is None else src, group_src)
    receives, inputs = [(root, call.output(tensor))], []
    if listed := rooted_list("scatter", scatter_list, "scatter_list", root == group.rank()):
        _check_own(call, tensor, call.check_list(listed, "scatter_list"), "scatter_list")
        inputs = [call.input(input, "scatter_list") for input in listed]
    return _exchange(call, f"src={group._ranks[root]}", enumerate(inputs), receives, async_op)


def all_to_all(
    output_tensor_list: Sequence[Tensor],
    input_tensor_list: Sequence[Tensor],
    group: ProcessGroup | None = None,
    async_op: bool = False,
) -> Any:
    """Send input *j* of rank *i* to output *i* of rank *j*."""
    if (group := member_of(group, "all_to_all")) is None:
        return None
    call = Call("all_to_all", group)
    outputs = [call.output(t) for t in call.check_list(output_tensor_list, "output_tensor_list")]
    inputs = [call.input(t) for t in call.check_list(input_tensor_list, "input_tensor_list")]
    return _exchange(call, "", enumerate(inputs), enumerate(outputs), async_op)


def _split_sizes(tensor: Tensor, rows: Sequence[int] | None, parts: int, name: str) -> list[int]:
    """The elements in each part, from its rows."""
    total = tensor.shape[0] if tensor.dim() else -1
    counts = [total // parts] * parts if rows is None or not len(rows) else [*map(int, rows)]
    if len(counts) != parts or sum(counts) != total or min(counts) < 0:
        how = "evenly" if rows is None or not len(rows) else f"as {counts}"
        raise RuntimeError(
            f"all_to_all_single: cannot split the {name}, {list(tensor.shape)}, {how} among"
            f" {parts} ranks"
        )
    return [count * tensor.shape[1:].numel() for count in counts]


def all_to_all_single(
    output: Tensor,
    input: Tensor,
    output_split_sizes: Sequence[int] | None = None,
    input_split_sizes: Sequence[int] | None = None,
    group: ProcessGroup | None = None,
    async_op: bool = False,
) -> Any:
    """`all_to_all` between runs of rows: equal ones, unless their sizes are given."""
    if (group := member_of(group, "all_to_all_single")) is None:
        return None
    call, size = Call("all_to_all_single", group), group.size()
    due = _split_sizes(call.check(output, "output"), output_split_sizes, size, "output")
    sent = _split_sizes(call.check(input, "input"), input_split_sizes, size, "input")
    outputs, inputs = call.output(output).split(due), call.input(input).split(sent)
    return _exchange(call, "", enumerate(inputs), enumerate(outputs), async_op)


def barrier(
    group: ProcessGroup | None = None,
    async_op: bool = False,
    device_ids: Sequence[int] | None = None,
    timeout: timedelta | None = None,
) -> Any:
    """Wait until every rank has called this, and until the group's work on GPUs is done."""
    if (group := member_of(group, "barrier")) is None:
        return None
    for device in {device for device, _ in group._nccl}:
        tcore.cuda.synchronize(device)
    seconds = seconds_of(timeout, "barrier", group._seconds)
    nothing: Any = ()
    return Call("barrier", group).run("", lambda _: nothing, async_op, seconds=seconds)


def monitored_barrier(
    group: ProcessGroup | None = None,
    timeout: timedelta | None = None,
    wait_all_ranks: bool = False,
) -> None:
    """A barrier whose error, on the group's first rank, names all the ranks that did not come."""
    from tcore.distributed._communicator import ROLL_CALL_TAG

    if (found := member_of(group, "monitored_barrier")) is None:
        return
    comm, progress = found._mpi.comm, found._world.progress
    seconds = seconds_of(timeout, "monitored_barrier", found._seconds)
    peers = [0] if found.rank() else range(1, found.size())
    answers: list[Any] = []

    def roll_call() -> Steps:
        answers.extend(comm.Irecv(bytearray(), peer, ROLL_CALL_TAG) for peer in peers)
        if not found.rank():
            yield answers
        yield [comm.Isend(b"", peer, ROLL_CALL_TAG) for peer in peers] + answers

    ranks = [found._ranks[peer] for peer in peers]
    work = Work(progress, "monitored_barrier", roll_call(), seconds, ranks)
    try:
        progress.start(work, Lane(), background=False).wait()
    except DistBackendError as error:
        with progress.lock:
            absent = [
                rank for rank, answer in zip(ranks, answers, strict=True) if not answer.Test()
            ]
        if found.rank() or not absent or progress.failure:
            raise
        message = f"monitored_barrier: {name_ranks(absent)} did not come within {seconds:g} s"
        raise DistBackendError(message) from error
