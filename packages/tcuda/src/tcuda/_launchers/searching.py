"""Binary searches in sorted sequences."""

from __future__ import annotations

import tcore
from tcore import Tensor
from tcuda._kernel import kernel
from tcuda._launchers import provides


def _promoted(sequence: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
    if sequence.is_floating_point() or values.is_floating_point():
        dtype = tcore.result_type(sequence, values)
    else:
        dtype = tcore.promote_types(sequence.dtype, values.dtype)
    return sequence.to(dtype).contiguous(), values.to(dtype).contiguous()


@provides("searchsorted.Tensor")
def searchsorted(
    sequence: Tensor,
    values: Tensor,
    out_int32: bool,
    right: bool,
    side: str | None,
    sorter: Tensor | None,
    result: Tensor,
) -> None:
    if sorter is not None:
        sequence = sequence.gather(-1, sorter)
    sequence, values = _promoted(sequence, values)
    count = values.numel()
    per_row = count if sequence.ndim == 1 else values.shape[-1]
    right = right or side == "right"
    kernel("searching.cuh", "search_sorted", values.dtype, result.dtype).for_each(
        count, sequence, sequence.shape[-1], values, count, per_row, right, result
    )


@provides("_is_among")
def is_among(values: Tensor, sequence: Tensor, invert: bool, result: Tensor) -> None:
    sequence, values = _promoted(sequence, values)
    kernel("searching.cuh", "is_among", values.dtype).for_each(
        values.numel(), sequence, sequence.numel(), values, values.numel(), invert, result
    )


@provides("repeat_interleave.Tensor")
def repeat_positions(repeats: Tensor, total: int | None, result: Tensor) -> None:
    length = repeats.numel()
    if length == 0:
        if total:
            raise RuntimeError(
                f"repeat_interleave: output_size is {total}, but there are no counts"
            )
        return
    ends = repeats.cumsum(0)
    # With output_size nothing waits, and the kernel reports counts that are wrong.
    if total is None:
        least, lowest_end, total = tcore.stack(
            [repeats.min().long(), ends.min(), ends[-1]]
        ).tolist()
        if least < 0:
            raise RuntimeError(f"repeat_interleave: the count {least} is negative")
        if lowest_end < 0:
            raise RuntimeError("repeat_interleave: the sum of counts overflows 64 bits")
        result.resize_(total)
    kernel("searching.cuh", "repeat_positions", result.dtype).for_each(
        max(length, total), ends, length, total, result
    )
