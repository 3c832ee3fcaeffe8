"""Batches of sequences of different lengths: padded, or packed a step at a time."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import tcore
from tcore import Tensor
from tnn._tracing import as_size, is_tracing
from tnn.utils._length_order import longest_first

__all__ = [
    "PackedSequence",
    "invert_permutation",
    "pack_padded_sequence",
    "pack_sequence",
    "pad_packed_sequence",
    "pad_sequence",
    "unpack_sequence",
    "unpad_sequence",
]


class _Fields(NamedTuple):
    data: Tensor
    batch_sizes: Tensor
    sorted_indices: Tensor | None
    unsorted_indices: Tensor | None


class PackedSequence(_Fields):
    """The first element of every sequence, longest first, then every second element, and so on.

    `batch_sizes` counts each step's elements, and stays on the CPU. The indices take the caller's
    order of sequences to this one and back.

    >>> packed = tnn.utils.rnn.pack_sequence([tcore.tensor([1, 2]), tcore.tensor([3])])
    >>> packed.data, packed.batch_sizes
    (tensor([1, 3, 2]), tensor([2, 1]))
    """

    def __new__(
        cls,
        data: Any,
        batch_sizes: Any = None,
        sorted_indices: Tensor | None = None,
        unsorted_indices: Tensor | None = None,
    ) -> Self:
        if batch_sizes is None:  # code that maps over tuples passes the fields as one
            data, batch_sizes, *indices = data
            sorted_indices, unsorted_indices = indices or (sorted_indices, unsorted_indices)
        if isinstance(batch_sizes, Tensor) and not batch_sizes.is_cpu:
            raise ValueError(
                f"PackedSequence: batch_sizes must be on the CPU, not on {batch_sizes.device}"
            )
        if unsorted_indices is None:
            unsorted_indices = invert_permutation(sorted_indices)
        return tuple.__new__(cls, (data, batch_sizes, sorted_indices, unsorted_indices))

    def to(self, *args: Any, **kwargs: Any) -> Self:
        """Convert the data as `Tensor.to` does. The indices follow it to its device."""
        return self._holding(self.data.to(*args, **kwargs))

    def _holding(self, data: Tensor) -> Self:
        if data is self.data:
            return self
        indices = (self.sorted_indices, self.unsorted_indices)
        moved = [None if x is None else x.to(data.device) for x in indices]
        return type(self)(data, self.batch_sizes, *moved)

    def cpu(self, *args: Any, **kwargs: Any) -> Self:
        return self._holding(self.data.cpu(*args, **kwargs))

    def cuda(self, *args: Any, **kwargs: Any) -> Self:
        return self._holding(self.data.cuda(*args, **kwargs))

    def pin_memory(self) -> Self:
        movable: tuple[Any, ...] = (self.data, self.sorted_indices, self.unsorted_indices)
        data, *indices = (None if x is None else x.pin_memory() for x in movable)
        return type(self)(data, self.batch_sizes, *indices)

    def is_pinned(self) -> bool:
        return self.data.is_pinned()

    @property
    def is_cuda(self) -> bool:
        return self.data.is_cuda

    def double(self) -> Self:
        return self.to(tcore.float64)

    def float(self) -> Self:
        return self.to(tcore.float32)

    def half(self) -> Self:
        return self.to(tcore.float16)

    def long(self) -> Self:
        return self.to(tcore.int64)

    def int(self) -> Self:
        return self.to(tcore.int32)

    def short(self) -> Self:
        return self.to(tcore.int16)

    def char(self) -> Self:
        return self.to(tcore.int8)

    def byte(self) -> Self:
        return self.to(tcore.uint8)


def invert_permutation(permutation: Tensor | None) -> Tensor | None:
    """The permutation that undoes this one.

    >>> tnn.utils.rnn.invert_permutation(tcore.tensor([1, 2, 0]))
    tensor([2, 0, 1])
    """
    if permutation is None:
        return None
    places = tcore.arange(permutation.numel(), device=permutation.device)
    return tcore.empty_like(places).scatter_(0, permutation, places)


def _present(counts: Tensor, size: int) -> Tensor:
    """Row i is true in its first `counts[i]` of `size` places."""
    return tcore.arange(size, device="cpu") < counts.unsqueeze(1)


def _places(present: Tensor, order: Tensor | None, device: tcore.device) -> tuple[Tensor, Tensor]:
    """The step and the caller's sequence of each packed row."""
    steps, sequences = present.nonzero().to(device).unbind(1)
    return steps, sequences if order is None else order[sequences]


def _pack_in_trace(padded: Tensor, counts: Tensor, enforce_sorted: bool) -> PackedSequence:
    """The checks and the order are ops here, so that the graph holds for other lengths."""
    steps, order = padded.size(0), None
    counts = counts.view(padded.size(1))
    problem = "pack_padded_sequence: the length {} is not from 1 to the number of steps"
    tcore.ops._check_range(counts, 1, steps, problem)
    if enforce_sorted:
        problem = "pack_padded_sequence: the lengths are not in decreasing order"
        tcore.ops._check_range(counts[:-1] - counts[1:], 0, steps, problem)
    else:
        counts, order = counts.sort(descending=True, stable=True)
        order = order.to(padded.device)
    present = _present(counts, as_size(counts[0])).t()
    return PackedSequence(padded[_places(present, order, padded.device)], present.sum(1), order)


def pack_padded_sequence(
    input: Tensor,
    lengths: Tensor | Sequence[int],
    batch_first: bool = False,
    enforce_sorted: bool = True,
) -> PackedSequence:
    """Pack a (steps, batch, ...) tensor. With `enforce_sorted`, `lengths` must not increase.

    >>> tnn.utils.rnn.pack_padded_sequence(tcore.tensor([[1, 3], [2, 0]]), [2, 1]).data
    tensor([1, 3, 2])
    """
    if isinstance(lengths, Tensor) and not lengths.is_cpu:
        raise RuntimeError(
            f"pack_padded_sequence: lengths must be on the CPU, not {lengths.device}"
        )
    counts = tcore.as_tensor(lengths, dtype=tcore.int64, device="cpu")
    if input.numel() == 0:
        raise RuntimeError(f"pack_padded_sequence: the input {tuple(input.shape)} is empty")
    padded = input.transpose(0, 1) if batch_first else input
    if is_tracing():
        return _pack_in_trace(padded, counts, enforce_sorted)
    steps, batch = padded.size(0), padded.size(1)
    listed = counts.tolist()
    if counts.shape != (batch,) or min(listed) < 1 or max(listed) > steps:
        raise RuntimeError(
            f"pack_padded_sequence: needs {batch} lengths from 1 to {steps}, got {listed}"
        )
    order = None
    if not enforce_sorted:
        order = tcore.tensor(longest_first(listed), device="cpu")
        counts, order = counts[order], order.to(input.device)
    elif listed != sorted(listed, reverse=True):
        raise RuntimeError(
            f"pack_padded_sequence: the lengths {listed} are not in decreasing order; "
            "sort the batch, or pass enforce_sorted=False"
        )
    present = _present(counts, max(listed)).t()
    return PackedSequence(padded[_places(present, order, input.device)], present.sum(1), order)


def pad_packed_sequence(
    sequence: PackedSequence,
    batch_first: bool = False,
    padding_value: float = 0.0,
    total_length: int | None = None,
) -> tuple[Tensor, Tensor]:
    """Undo `pack_padded_sequence`: the padded tensor and the lengths, in the first order.

    >>> packed = tnn.utils.rnn.pack_sequence([tcore.tensor([1, 2]), tcore.tensor([3])])
    >>> [x.tolist() for x in tnn.utils.rnn.pad_packed_sequence(packed, batch_first=True)]
    [[[1, 2], [3, 0]], [2, 1]]
    """
    data, batch_sizes, _, inverse = sequence
    if not is_tracing():
        sizes = batch_sizes.tolist()
        if not sizes or sum(sizes) != len(data) or sizes != sorted(sizes, reverse=True):
            raise RuntimeError(
                "pad_packed_sequence: batch_sizes must never increase and must add up to the "
                f"{len(data)} rows of data, got {sizes}"
            )
    longest, batch = batch_sizes.size(0), as_size(batch_sizes[0])
    steps = longest if total_length is None else total_length
    if steps < longest:
        raise ValueError(
            f"pad_packed_sequence: {total_length=} is less than the longest length, {longest}"
        )
    present = _present(batch_sizes, batch)
    padded = data.new_full((steps, batch, *data.shape[1:]), padding_value)
    padded = padded.index_put_(_places(present, None, data.device), data)
    padded, lengths = padded.transpose(0, 1) if batch_first else padded, present.sum(0)
    if inverse is None:
        return padded, lengths
    return padded.index_select(0 if batch_first else 1, inverse), lengths[inverse.cpu()]


def pad_sequence(
    sequences: Tensor | Iterable[Tensor],
    batch_first: bool = False,
    padding_value: float = 0.0,
    padding_side: str = "right",
) -> Tensor:
    """Stack tensors that differ in their first size, padding each on the "right" or "left".

    >>> tnn.utils.rnn.pad_sequence([tcore.tensor([1, 2]), tcore.tensor([3])], True).tolist()
    [[1, 2], [3, 0]]
    """
    items = list(sequences) if isinstance(sequences, Iterable) else []
    if not items:
        raise RuntimeError(f"pad_sequence: needs at least one tensor in a list, got {sequences!r}")
    for item in items:
        if not isinstance(item, Tensor):
            raise TypeError(f"pad_sequence: needs tensors, got {type(item).__name__}")
    if padding_side not in ("left", "right"):
        raise RuntimeError(f"pad_sequence: {padding_side=} must be 'left' or 'right'")
    lengths = [item.size(0) for item in items]
    longest = max(lengths)
    leading = (len(items), longest) if batch_first else (longest, len(items))
    padded = items[0].new_full((*leading, *items[0].shape[1:]), padding_value)
    for i, (item, length) in enumerate(zip(items, lengths, strict=True)):
        start = longest - length if padding_side == "left" else 0
        padded.select(0 if batch_first else 1, i).narrow(0, start, length).copy_(item)
    return padded


def unpad_sequence(
    padded_sequences: Tensor, lengths: Tensor, batch_first: bool = False
) -> list[Tensor]:
    """Undo `pad_sequence`.

    >>> tnn.utils.rnn.unpad_sequence(tcore.tensor([[1, 3], [2, 0]]), tcore.tensor([2, 1]))
    [tensor([1, 2]), tensor([3])]
    """
    items = padded_sequences.unbind(0 if batch_first else 1)
    counts = tcore.as_tensor(lengths).tolist()
    if len(counts) != len(items):
        raise ValueError(f"unpad_sequence: got {len(counts)} lengths for {len(items)} sequences")
    pairs = zip(items, counts, strict=True)
    return [x[: max(int(n), 0)].clone(memory_format=tcore.contiguous_format) for x, n in pairs]


def pack_sequence(sequences: Sequence[Tensor], enforce_sorted: bool = True) -> PackedSequence:
    """Pack a list of tensors. With `enforce_sorted`, the longest must come first.

    >>> tnn.utils.rnn.pack_sequence([tcore.tensor([3]), tcore.tensor([1, 2])], False).data
    tensor([1, 3, 2])
    """
    lengths = [item.size(0) for item in sequences]
    return pack_padded_sequence(pad_sequence(sequences), lengths, enforce_sorted=enforce_sorted)


def unpack_sequence(packed_sequences: PackedSequence) -> list[Tensor]:
    """Undo `pack_sequence`.

    >>> tnn.utils.rnn.unpack_sequence(tnn.utils.rnn.pack_sequence([tcore.tensor([1, 2])]))
    [tensor([1, 2])]
    """
    return unpad_sequence(*pad_packed_sequence(packed_sequences, True), batch_first=True)
