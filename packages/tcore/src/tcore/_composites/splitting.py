"""Cutting a tensor into views by NumPy's rules."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, pairwise

import tcore
from tcore import Tensor, ops
from tcore._composites.views import require_rank

# Far more views than any memory holds.
_MOST_SECTIONS = 2**32


def tensor_split(input: Tensor, cuts: int | Sequence[int], dim: int) -> list[Tensor]:
    require_rank(input, 1)
    size = input.size(dim)
    if isinstance(cuts, int):
        if not 0 < cuts <= _MOST_SECTIONS:
            raise RuntimeError(f"sections must be from 1 to {_MOST_SECTIONS}, not {cuts}")
        short, longer = divmod(size, cuts)
        cuts = [part * short + min(part, longer) for part in range(1, cuts)]
    return [ops.slice(input, dim, start, end) for start, end in pairwise((0, *cuts, size))]


def split_by_tensor(input: Tensor, cuts: Tensor, dim: int) -> list[Tensor]:
    if cuts.dtype != tcore.int64 or cuts.ndim > 1 or not cuts.is_cpu:
        raise RuntimeError(
            f"the sections or indices must be an int64 scalar or vector on the CPU, "
            f"not {cuts.dtype} of shape {tuple(cuts.shape)} on {cuts.device}"
        )
    return tensor_split(input, cuts.tolist(), dim)


def _split_evenly(input: Tensor, cuts: int | Sequence[int], dim: int, rank: int) -> list[Tensor]:
    require_rank(input, rank)
    if isinstance(cuts, int) and (cuts == 0 or input.shape[dim] % cuts):
        raise RuntimeError(
            f"dimension {dim} has size {input.shape[dim]}, which does not divide into {cuts} "
            "equal sections; tensor_split allows unequal ones"
        )
    return tensor_split(input, cuts, dim)


def hsplit(input: Tensor, cuts: int | Sequence[int]) -> list[Tensor]:
    return _split_evenly(input, cuts, 0 if input.ndim == 1 else 1, 1)


def vsplit(input: Tensor, cuts: int | Sequence[int]) -> list[Tensor]:
    return _split_evenly(input, cuts, 0, 2)


def dsplit(input: Tensor, cuts: int | Sequence[int]) -> list[Tensor]:
    return _split_evenly(input, cuts, 2, 3)


def _one_by_one(input: Tensor, parts: Sequence[Tensor], dim: int) -> list[Tensor]:
    """The same parts as separate slices, each with a history of its own."""
    ends = accumulate(part.size(dim) for part in parts)
    return [ops.slice(input, dim, start, end) for start, end in pairwise((0, *ends))]


def unsafe_chunk(input: Tensor, chunks: int, dim: int) -> list[Tensor]:
    return _one_by_one(input, input.detach().chunk(chunks, dim), dim)


def unsafe_split(input: Tensor, sizes: int | Sequence[int], dim: int) -> list[Tensor]:
    return _one_by_one(input, input.detach().split(sizes, dim), dim)
