"""Draws of counts, by NumPy's samplers from a seed that our generator gives."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

import tcore
from tcore import Generator, Tensor

# NumPy's samplers work in 64 bits, so they get this many elements at a time.
_BLOCK = 1 << 15


def like_first(first: Tensor, *rest: object) -> Tensor:
    tensors = [first, *(other for other in rest if isinstance(other, Tensor))]
    if not first.is_floating_point() or any(t.dtype is not first.dtype for t in tensors):
        dtypes = " and ".join(str(tensor.dtype) for tensor in tensors)
        raise NotImplementedError(f"it takes one floating dtype, not {dtypes}")
    return first.new_empty(tcore.broadcast_tensors(*tensors)[0].shape)


def _sampler(generator: Generator | None) -> np.random.Generator:
    return np.random.default_rng(tcore.randint(2**62, (2,), generator=generator).tolist())


def _blocks(*tensors: Tensor) -> Iterator[tuple[Tensor, ...]]:
    """Matching parts of tensors of one shape, in row-major order."""
    first = tensors[0]
    if first.numel() <= _BLOCK:
        yield tensors
    elif len(first) == 1:
        yield from _blocks(*(tensor[0] for tensor in tensors))
    else:
        step = max(_BLOCK * len(first) // first.numel(), 1)
        for parts in zip(*(tensor.split(step) for tensor in tensors), strict=True):
            yield from _blocks(*parts)


def poisson(rate: Tensor, generator: Generator | None, result: Tensor) -> None:
    if not (rate >= 0).all():
        raise RuntimeError(f"every rate must be 0 or more, but one is {rate.min().item()}")
    sampler = _sampler(generator)
    for rates, draws in _blocks(rate, result):
        draws.copy_(tcore.as_tensor(sampler.poisson(rates.double().numpy())))


def binomial(count: Tensor, prob: Tensor, generator: Generator | None, result: Tensor) -> None:
    sampler = _sampler(generator)
    for counts, probs, draws in _blocks(*tcore.broadcast_tensors(count, prob), result):
        trials, chance = counts.clamp(min=0).long().numpy(), probs.clamp(0, 1).double().numpy()
        draws.copy_(tcore.as_tensor(sampler.binomial(trials, chance)))
