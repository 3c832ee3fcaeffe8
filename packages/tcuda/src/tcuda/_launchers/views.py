"""The gradients of views whose elements may share a location."""

from __future__ import annotations

from collections.abc import Sequence

import tcore
from tcore import Tensor
from tcuda import _determinism
from tcuda._kernel import kernel, layout, widened
from tcuda._launchers import provides


def _add_into(target: Tensor, source: Tensor) -> None:
    source = source.to(target.dtype)
    if target.numel() and _determinism.is_required():  # index_add_ then sorts
        end = _end(target.shape, target.stride(), 0)
        places = tcore.arange(end, device=target.device).as_strided(target.shape, target.stride())
        target.as_strided([end], [1]).index_add_(0, places.flatten(), source.flatten())
        return
    steps = layout(target.shape, [target.stride(), source.stride()])
    kernel("arranging.cuh", "add_into", target.dtype).for_each(
        target.numel(), target, source, steps
    )


def _end(size: Sequence[int], stride: Sequence[int], offset: int) -> int:
    return offset + sum((n - 1) * step for n, step in zip(size, stride, strict=True)) + 1


@provides("sum_strided")
def sum_strided(
    input: Tensor,
    stride: Sequence[int],
    offset: int,
    result_size: Sequence[int],
    result_stride: Sequence[int],
    result_offset: int,
    result: Tensor,
) -> None:
    if not input.numel() or not result.numel():
        result.zero_()
        return
    first = min(offset, result_offset)
    end = max(_end(input.shape, stride, offset), _end(result_size, result_stride, result_offset))
    storage = tcore.zeros(end - first, dtype=widened(input.dtype), device=input.device)
    _add_into(storage.as_strided(input.shape, stride, offset - first), input)
    result.copy_(storage.as_strided(result_size, result_stride, result_offset - first))


@provides("unfold_backward")
def unfold_backward(
    grad: Tensor, input_sizes: Sequence[int], dim: int, size: int, step: int, result: Tensor
) -> None:
    sums = tcore.zeros(input_sizes, dtype=widened(grad.dtype), device=grad.device)
    windows = sums.unfold(dim, size, step)
    _add_into(windows, grad.expand(windows.shape))
    result.copy_(sums)


@provides("diagonal_backward")
def diagonal_backward(
    grad: Tensor, input_sizes: Sequence[int], offset: int, dim1: int, dim2: int, result: Tensor
) -> None:
    result.zero_().diagonal(offset, dim1, dim2).copy_(grad)
