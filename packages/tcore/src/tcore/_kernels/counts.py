"""Draws of counts, by NumPy's samplers from a seed that our generator gives."""

from __future__ import annotations

import numpy as np

import tcore
from tcore import Generator, Tensor


def like_first(first: Tensor, *rest: object) -> Tensor:
    tensors = [first, *(other for other in rest if isinstance(other, Tensor))]
    if not first.is_floating_point() or any(t.dtype is not first.dtype for t in tensors):
        dtypes = " and ".join(str(tensor.dtype) for tensor in tensors)
        raise NotImplementedError(f"it takes one floating dtype, not {dtypes}")
    return first.new_empty(tcore.broadcast_tensors(*tensors)[0].shape)


def _sampler(generator: Generator | None) -> np.random.Generator:
    return np.random.default_rng(tcore.randint(2**62, (2,), generator=generator).tolist())


def poisson(rate: Tensor, generator: Generator | None, result: Tensor) -> None:
    if not (rate >= 0).all():
        raise RuntimeError(f"every rate must be 0 or more, but one is {rate.min().item()}")
    result.copy_(tcore.as_tensor(_sampler(generator).poisson(rate.double().numpy())))


def binomial(count: Tensor, prob: Tensor, generator: Generator | None, result: Tensor) -> None:
    trials, chance = count.clamp(min=0).long().numpy(), prob.clamp(0, 1).double().numpy()
    result.copy_(tcore.as_tensor(_sampler(generator).binomial(trials, chance)))
