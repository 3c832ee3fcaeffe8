"""Flat buffers that carry many gradients in one collective."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import tcore
from tcore import Tensor
from tnn.parallel._replicas import gradient_strides


class GradBucket:
    """Gradients of one dtype and device, end to end, as a communication hook receives them."""

    def __init__(self, index: int, parameters: Sequence[Tensor], is_last: bool) -> None:
        first = parameters[0]
        count = sum(parameter.numel() for parameter in parameters)
        self._index, self._parameters, self._is_last = index, list(parameters), is_last
        self._storage = self._buffer = tcore.empty(count, dtype=first.dtype, device=first.device)
        self._views = self._views_of(self._storage)

    def _views_of(self, flat: Tensor) -> list[Tensor]:
        parts = flat.split([parameter.numel() for parameter in self._parameters])
        return [
            part.as_strided(parameter.shape, gradient_strides(parameter))
            for parameter, part in zip(self._parameters, parts, strict=True)
        ]

    def index(self) -> int:
        """Its place in the order in which buckets are reduced."""
        return self._index

    def is_last(self) -> bool:
        """Whether no bucket follows it in a backward pass."""
        return self._is_last

    def parameters(self) -> list[Tensor]:
        """The parameters whose gradients it holds."""
        return list(self._parameters)

    def gradients(self) -> list[Tensor]:
        """A view of the buffer for each parameter."""
        return list(self._views) if self._buffer is self._storage else self._views_of(self._buffer)

    def buffer(self) -> Tensor:
        """All the gradients, as one vector."""
        return self._buffer

    def set_buffer(self, buffer: Tensor) -> None:
        """Put another vector in the buffer's place for this reduction, such as a narrower one."""
        self._buffer = buffer

    def _accept(self, result: object) -> None:
        """Take what a communication hook gave."""
        self._buffer = self._storage
        if isinstance(result, (list, tuple)) and len(result) == 1:
            (result,) = result
        if not isinstance(result, Tensor) or result.shape != self._storage.shape:
            got = f"shape {tuple(result.shape)}" if isinstance(result, Tensor) else repr(result)
            raise RuntimeError(
                "DistributedDataParallel: the communication hook's future must give a vector of "
                f"{len(self._storage)} elements, got {got}"
            )
        if result is not self._storage:
            self._storage.copy_(result)


def assign(
    parameters: Sequence[Tensor], order: Iterable[int], limits: Sequence[int]
) -> list[list[int]]:
    """Group the indices of parameters, whose gradients come in `order`, as the groups fill.

    Bucket k closes once it has `limits[k]` bytes. The last limit also holds for all later buckets.
    """
    closed: list[list[int]] = []
    filling: dict[object, tuple[list[int], int]] = {}
    for index in order:
        parameter = parameters[index]
        key = parameter.dtype, parameter.device
        members, size = filling.pop(key, ([], 0))
        members.append(index)
        size += parameter.nbytes
        if size >= limits[min(len(closed), len(limits) - 1)]:
            closed.append(members)
        else:
            filling[key] = members, size
    return closed + [members for members, _ in filling.values()]
