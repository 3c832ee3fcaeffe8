"""Picking one element of each line by its rank or its frequency, after a stable sort."""

from __future__ import annotations

import functools

import tcore
from tcore import Tensor
from tcuda._launchers import provides


def _as_lines(input: Tensor, dim: int) -> Tensor:
    return input.movedim(dim, -1).contiguous() if input.ndim else input.view(1)


def _pick(ordered: tuple[Tensor, Tensor], rank: Tensor, results: tuple[Tensor, ...]) -> None:
    for source, result in zip(ordered, results, strict=True):
        result.copy_(source.gather(-1, rank).view(result.shape))


@provides("kthvalue")
def kthvalue(input: Tensor, k: int, dim: int, keepdim: bool, *results: Tensor) -> None:
    for source, result in zip(_as_lines(input, dim).topk(k, largest=False), results, strict=True):
        result.copy_(source[..., -1].view(result.shape))


def _median(skips_nan: bool, input: Tensor, dim: int, keepdim: bool, *results: Tensor) -> None:
    lines = _as_lines(input, dim)
    numbers = (lines == lines).sum(-1, keepdim=True)
    is_nan = numbers == 0 if skips_nan else numbers < lines.shape[-1]
    _pick(lines.sort(), tcore.where(is_nan, numbers, (numbers - 1) // 2), results)


provides("median.dim")(functools.partial(_median, False))
provides("nanmedian.dim")(functools.partial(_median, True))


@provides("mode")
def mode(input: Tensor, dim: int, keepdim: bool, *results: Tensor) -> None:
    """The last position of the smallest of the commonest values. No NaN equals another."""
    values, order = _as_lines(input, dim).sort()
    ranks = tcore.arange(values.shape[-1], device=input.device)
    starts = tcore.zeros_like(order)
    starts[..., 1:] = (values[..., 1:] != values[..., :-1]) * ranks[1:]
    _pick((values, order), (ranks - starts.cummax(-1).values).argmax(-1, keepdim=True), results)
