"""Passing tensors of any shape between neighbouring stages of a pipeline."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import tcore
import tcore.distributed as dist
from tcore import Tensor

Message = Sequence[Tensor | None]

# A header is the count of tensors and then, for each, its dtype's place in _DTYPES, whether it
# requires a gradient, its rank and its sizes. None is a single -1.
_HEADER_LENGTH = 256
_DTYPES = sorted({v for v in vars(tcore).values() if isinstance(v, tcore.dtype)}, key=str)


def _header(message: Message) -> list[int]:
    words = [len(message)]
    for tensor in message:
        if tensor is None:
            words.append(-1)
        else:
            words += [_DTYPES.index(tensor.dtype), tensor.requires_grad, tensor.dim()]
            words += tensor.shape
    if len(words) > _HEADER_LENGTH:
        raise ValueError(
            f"PipelineStage: {len(message)} results are too many to pass on: stack some of them"
        )
    return words + [0] * (_HEADER_LENGTH - len(words))


def _allocated(header: list[int], device: tcore.device) -> list[Tensor | None]:
    words = iter(header)
    message: list[Tensor | None] = []
    for _ in range(next(words)):
        if (code := next(words)) < 0:
            message.append(None)
            continue
        needs_grad, rank = bool(next(words)), next(words)
        shape = [next(words) for _ in range(rank)]
        tensor = tcore.empty(shape, dtype=_DTYPES[code], device=device, requires_grad=needs_grad)
        message.append(tensor)
    return message


class Link:
    """The way to one neighbour. With no neighbour, nothing is sent and nothing arrives."""

    def __init__(self, group: Any, neighbour: int, device: tcore.device) -> None:
        exists = 0 <= neighbour < dist.get_world_size(group)
        self._peer = dist.get_global_rank(group, neighbour) if exists else None
        self._group, self._device = group, device

    def exchange(self, message: Message | None = None, receive: bool = False) -> Message:
        """Send, receive, or both at once, while the neighbour does the converse."""
        if self._peer is None:
            return []
        theirs = tcore.empty(_HEADER_LENGTH * receive, dtype=tcore.int64, device=self._device)
        ours = None if message is None else theirs.new_tensor(_header(message))
        self._transfer([ours], [theirs])
        received = _allocated(theirs.tolist(), self._device) if receive else []
        self._transfer(message or [], received)
        return received

    def _transfer(self, sent: Iterable[Tensor | None], received: Iterable[Tensor | None]) -> None:
        # In one batch, or two neighbours that both send first could wait for each other.
        operations = [
            dist.P2POp(call, tensor.detach().contiguous(), self._peer, self._group)
            for call, tensors in ((dist.isend, sent), (dist.irecv, received))
            for tensor in tensors
            if tensor is not None and tensor.numel()
        ]
        for work in dist.batch_isend_irecv(operations) if operations else ():
            work.wait()
