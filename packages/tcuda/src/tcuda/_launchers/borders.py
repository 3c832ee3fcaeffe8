"""Padding with a tensor's own elements, as a selection along each padded dimension."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import tcore
from tcore import Tensor
from tcuda._kernel import widened
from tcuda._launchers import provides


def _sources(plain: Tensor, pad: Sequence[int], mode: str) -> Iterator[tuple[int, Tensor]]:
    """Each padded dimension, and where each of its positions comes from."""
    for i, (before, after) in enumerate(zip(pad[::2], pad[1::2], strict=True)):
        size = plain.shape[-1 - i]
        at = tcore.arange(-before, size + after, device=plain.device)
        if mode == "replicate":
            yield -1 - i, at.clamp(0, size - 1)
        elif mode == "reflect":
            yield -1 - i, size - 1 - (size - 1 - at.abs()).abs()
        else:  # a negative width crops first, and what is left wraps around
            kept = size + min(before, 0) + min(after, 0)
            yield -1 - i, at + kept * (at < 0) - kept * (at >= size)


@provides("border_pad")
def border_pad(input: Tensor, pad: Sequence[int], mode: str, result: Tensor) -> None:
    if result.numel():
        for dim, sources in list(_sources(input, pad, mode)):
            input = input.index_select(dim, sources)
        result.copy_(input)


@provides("border_pad_backward")
def border_pad_backward(
    grad: Tensor, input_sizes: Sequence[int], pad: Sequence[int], mode: str, result: Tensor
) -> None:
    sums = grad.to(widened(grad.dtype))
    for dim, sources in _sources(result, pad, mode):
        shape = list(sums.shape)
        shape[dim] = input_sizes[dim]
        sums = sums.new_zeros(shape).index_add_(dim, sources, sums)
    result.copy_(sums)
