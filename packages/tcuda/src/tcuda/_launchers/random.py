"""Random integers, permutations and weighted samples. The rest is in native/ops/random.cpp."""

from __future__ import annotations

import math

import tcore
from tcore import Generator, Tensor
from tcuda._kernel import kernel, number
from tcuda._launchers import provides
from tcuda._philox import draw

_STEPS = 4  # of the generator, for one block of Philox at each position
_LOWEST = -(2**63)


def _digits(dtype: tcore.dtype) -> int:
    return 1 - round(math.log2(tcore.finfo(dtype).eps))


def _end_of_consecutive_integers(dtype: tcore.dtype) -> int:
    if dtype.is_floating_point:
        return (1 << _digits(dtype)) + 1
    return 2 if dtype == tcore.bool else int(tcore.iinfo(dtype).max) + 1


def _moved_inwards(dtype: tcore.dtype, first: int, end: int) -> tuple[int, int]:
    """Narrow [first, end) so that no draw is rounded out of it, as the shape rule does."""

    def rounded(value: int) -> int:
        return int(tcore.tensor(value, device="cpu").to(dtype).item())

    def spacing(value: int) -> int:
        return 1 << max(abs(value).bit_length() - _digits(dtype), 0)

    low, high = rounded(first + 1), rounded(end - 1)
    return (
        low + spacing(first + 1) if low < first else first,
        high - spacing(end - 1) if high >= end else end,
    )


@provides("random_.from")
def random_between(input: Tensor, first: int, end: int | None, generator: Generator | None) -> None:
    if input.numel() == 0:
        return
    if end is None and first == _LOWEST:
        end = -_LOWEST
    else:
        end = _end_of_consecutive_integers(input.dtype) if end is None else end
        if input.is_floating_point():
            first, end = _moved_inwards(input.dtype, first, end)
    count = (end - first - _LOWEST) % 2**64 + _LOWEST  # the same bits, as an int64
    dense = input if input.is_contiguous() else input.new_empty(input.shape)
    kernel("random.cuh", "fill_with_draws", input.dtype, "IntegerDraws").for_each(
        (dense.numel() + 1) // 2,
        dense,
        dense.numel(),
        draw(generator, _STEPS),
        number(first),
        number(count),
    )
    if dense is not input:
        input.copy_(dense)


@provides("random_")
def random_any(input: Tensor, generator: Generator | None) -> None:
    random_between(input, 0, None, generator)


@provides("bernoulli_.Tensor")
def bernoulli_each(input: Tensor, p: Tensor, generator: Generator | None) -> None:
    values = input.new_empty(input.shape, dtype=tcore.promote_types(p.dtype, tcore.float32))
    kernel("random.cuh", "bernoulli_each", values.dtype).for_each(
        values.numel(), values.copy_(p), values.numel(), draw(generator, _STEPS)
    )
    input.copy_(values)


@provides("randperm")
def randperm(
    n: int, generator: Generator | None, _dtype: object, _: object, result: Tensor
) -> None:
    """Sort keys of 64 bits, of which too few are equal to bias the order."""
    keys = result.new_empty(n, dtype=tcore.int64)
    random_between(keys, _LOWEST, None, generator)
    result.copy_(keys.argsort(stable=True))


@provides("multinomial")
def multinomial(
    input: Tensor, samples: int, replacement: bool, generator: Generator | None, result: Tensor
) -> None:
    if result.numel() == 0:
        return
    weights = input.double().contiguous()
    rows = weights.numel() // weights.shape[-1]
    kernel("random.cuh", "check_sampling_weights").for_each(
        rows, weights.amin(-1), weights.sum(-1), rows
    )
    if replacement and samples > 1:
        sums = weights.cumsum(-1)
        points = sums.new_empty(result.shape).uniform_(generator=generator).mul_(sums[..., -1:])
        result.copy_(tcore.searchsorted(sums, points, right=True).clamp_(max=sums.shape[-1] - 1))
        return
    # A race: each category arrives after an exponential time whose rate is its weight.
    speeds = weights / tcore.empty_like(weights).exponential_(generator=generator)
    result.copy_(speeds.argmax(-1, keepdim=True) if samples == 1 else speeds.topk(samples).indices)
