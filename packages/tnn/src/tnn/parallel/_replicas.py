"""Checking that the ranks hold the same model, and giving them the same values."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from itertools import zip_longest
from typing import Any

import tcore
import tcore.distributed as dist
from tcore import Tensor

_SENT_ALONE_BYTES = 1 << 18  # above this, a copy costs more than a message


def current_group(op: str, group: Any) -> Any:
    """The group that was given, or the default one, which this process must belong to."""
    if not dist.is_initialized():
        raise ValueError(f"{op}: there is no process group: call init_process_group first")
    group = dist.group.WORLD if group is None else group
    if dist.get_rank(group) < 0:
        raise ValueError(f"{op}: rank {dist.get_rank()} is not in the process group that it got")
    return group


def gradient_strides(parameter: Tensor) -> tuple[int, ...]:
    """The parameter's own strides if it is dense, and dense ones otherwise."""
    kept = tcore.preserve_format if not parameter.is_contiguous() else tcore.contiguous_format
    return tcore.empty_like(parameter, device="meta", memory_format=kept).stride()


def describe(kind: str, name: str, tensor: Tensor) -> str:
    """All that must be the same on every rank."""
    text = f"{kind} {name!r} of shape {tuple(tensor.shape)} and {tensor.dtype}"
    if kind == "parameter" and not tensor.is_contiguous():
        text += f", with strides {gradient_strides(tensor)}"
    return text + (", frozen" if kind == "parameter" and not tensor.requires_grad else "")


def check_same(op: str, descriptions: list[str], group: Any) -> None:
    """Raise on every rank if any rank's list differs from the first rank's."""
    lists: list[Any] = [None] * dist.get_world_size(group)
    dist.all_gather_object(lists, descriptions, group=group)
    for rank, theirs in enumerate(lists):
        for expected, found in zip_longest(lists[0], theirs, fillvalue="nothing more"):
            if expected != found:
                first, other = (dist.get_global_rank(group, index) for index in (0, rank))
                raise RuntimeError(
                    f"{op}: the ranks' models differ: where rank {first} has {expected}, "
                    f"rank {other} has {found}"
                )


def broadcast_all(shares: Iterable[tuple[int, Sequence[Tensor]]], group: Any) -> None:
    """For each (rank in the group, tensors), overwrite the tensors with that rank's."""
    rank = dist.get_rank(group)
    works: list[Any] = []
    packed: list[tuple[Tensor, list[Tensor]]] = []
    for owner, tensors in shares:
        small: dict[object, list[Tensor]] = defaultdict(list)
        messages = []
        for tensor in tensors:
            if tensor.nbytes >= _SENT_ALONE_BYTES:
                messages.append(tensor)
            elif tensor.numel():
                small[tensor.dtype, tensor.device].append(tensor)
        for members in small.values():
            if owner == rank:
                messages.append(tcore.cat([member.reshape(-1) for member in members]))
            else:
                messages.append(members[0].new_empty(sum(member.numel() for member in members)))
                packed.append((messages[-1], members))
        source = dist.get_global_rank(group, owner)
        works += [dist.broadcast(message, source, group, async_op=True) for message in messages]
    for work in works:
        work.wait()
    for flat, members in packed:
        for member, part in zip(members, flat.split([m.numel() for m in members]), strict=True):
            member.copy_(part.view(member.shape))


def sync_module_states(
    module: Any,
    process_group: Any,
    broadcast_bucket_size: int,
    src: int,
    params_and_buffers_to_ignore: Container[str],
    broadcast_buffers: bool = True,
) -> None:
    """Give every rank the module's values on rank `src`. Lightning does so before it evaluates."""
    named = [*module.named_parameters(), *(module.named_buffers() if broadcast_buffers else ())]
    tensors = [tensor.data for name, tensor in named if name not in params_and_buffers_to_ignore]
    broadcast_all([(src, tensors)], process_group)
