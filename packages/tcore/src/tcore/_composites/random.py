"""Random ops that are a fill and some arithmetic."""

from __future__ import annotations

import tcore
from tcore import Generator, Tensor, ops

# A draw overwrites a tensor made from the arguments, and so joins their graph with a zero gradient.


def normal_around(mean: Tensor, std: float, generator: Generator | None) -> Tensor:
    result = mean.clone(memory_format=tcore.contiguous_format)
    return result.normal_(0, std, generator=generator).add_(mean.detach())


def normal_of_tensors(mean: Tensor | float, std: Tensor, generator: Generator | None) -> Tensor:
    if std.is_complex():
        raise RuntimeError(f"std must be real, not {std.dtype}")
    if not std.is_meta and not (std >= 0).all():
        raise RuntimeError(f"every std must be 0 or more, but one is {std.min().item()}")
    dtype, centre = (mean.dtype, mean.detach()) if isinstance(mean, Tensor) else (std.dtype, mean)
    result = (std + mean).to(dtype).contiguous()
    return result.normal_(generator=generator).mul_(std.detach()).add_(centre)


def _dropout_factors(input: Tensor, p: float, train: bool) -> Tensor | None:
    """0 for each element that is dropped and 1 / (1 - p) for the others; None if none can be."""
    if not 0 <= p <= 1:
        raise RuntimeError(f"p must be in [0, 1], but it is {p}")
    if not train or p == 0 or input.numel() == 0:
        return None
    if p == 1:
        return input.new_zeros(())
    return ops.empty_like(input).bernoulli_(1 - p).div_(1 - p)


def dropout(input: Tensor, p: float, train: bool) -> Tensor:
    factors = _dropout_factors(input, p, train)
    return input if factors is None else input * factors


def dropout_(input: Tensor, p: float, train: bool) -> Tensor:
    factors = _dropout_factors(input, p, train)
    return input if factors is None else input.mul_(factors)
