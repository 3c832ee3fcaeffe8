"""`unique` and `unique_consecutive`."""

from __future__ import annotations

from typing import NamedTuple

import tcore
from tcore import Tensor
from tcore._composites.views import wrap_dim
from tcore._slabs import is_large_plain
from tcore._widening import HALVES

# Steps that need 64 bits or more for each element take about this many at a time.
_BLOCK = 1 << 16


class _Groups(NamedTuple):
    values: Tensor
    inverse: Tensor | None
    counts: Tensor | None

    def wanted(self) -> Tensor | tuple[Tensor, ...]:
        tensors = tuple(tensor for tensor in self if tensor is not None)
        return tensors if len(tensors) > 1 else self.values


def _masked_block(items: Tensor) -> int:
    """The positions that a mask selects take 8 bytes each, however narrow the items are."""
    return _BLOCK if items.element_size() > 2 else _BLOCK // 4


def _kept(items: Tensor, mask: Tensor) -> Tensor:
    """`items[mask]`, without its table of all the positions."""
    is_vector = items.ndim == 1 and items.is_contiguous() and items.device.type == "cpu"
    if is_vector or len(items) <= _BLOCK or items.requires_grad:
        return items[mask]
    block = _masked_block(items)
    masks = mask.split(block)
    sizes = [int(part.sum()) for part in masks]
    kept = items.new_empty((sum(sizes), *items.shape[1:]))
    for target, source, part in zip(kept.split(sizes), items.split(block), masks, strict=True):
        target.copy_(source[part])
    return kept


def _first_of_runs(vector: Tensor) -> Tensor:
    """With no whole mask: each block is compared once to size the result, and again to fill it."""
    size = _BLOCK if vector.is_contiguous() else _masked_block(vector)
    blocks = list(zip(vector[1:].split(size), vector[:-1].split(size), strict=True))
    sizes = [int((later != earlier).sum()) for later, earlier in blocks]
    values = vector.new_empty(1 + sum(sizes))
    values[0] = vector[0]
    for part, (later, earlier) in zip(values[1:].split(sizes), blocks, strict=True):
        part.copy_(later if len(part) == len(later) else later[later != earlier])
    return values


def _runs(items: Tensor, inverse: bool, counts: bool) -> _Groups:
    """The runs of equal neighbours along the first dimension."""
    if items.ndim == 1 and not (inverse or counts) and is_large_plain(items):
        return _Groups(_first_of_runs(items), None, None)
    differs = items[1:] != items[:-1]
    is_first = items.new_ones(len(items), dtype=tcore.bool)
    is_first[1:] = differs.flatten(1).any(1) if items.ndim > 1 else differs
    del differs
    groups = _Groups(_kept(items, is_first), is_first.cumsum(0).sub_(1) if inverse else None, None)
    if not counts:
        return groups
    bounds = tcore.cat([is_first, is_first.new_ones(1)]).nonzero().view(-1)
    return groups._replace(counts=bounds[1:] - bounds[:-1])


def _counted(vector: Tensor, least: int, inverse: bool, counts: bool) -> _Groups:
    offsets = vector.to(tcore.int64, copy=True).sub_(least) if least else vector
    if offsets.dtype == tcore.bool:
        offsets = offsets.view(tcore.uint8)
    if inverse or offsets.dtype not in (tcore.uint8, tcore.int8, tcore.int16, tcore.int32):
        offsets = offsets.long()
    tally = offsets.bincount()
    is_present = tally > 0
    present = is_present.nonzero().view(-1)
    return _Groups(
        (present + least).to(vector.dtype),
        is_present.cumsum(0).sub_(1).gather(0, offsets) if inverse else None,
        tally.gather(0, present) if counts else None,
    )


def _by_bit_patterns(vector: Tensor, inverse: bool, counts: bool) -> _Groups:
    """Halves have few patterns, which are counted and then sorted. Only the zeros share a value."""
    patterns = _counted(vector.view(tcore.int16), -(1 << 15), inverse, counts)
    values, places, _ = _distinct(patterns.values.view(vector.dtype), inverse=True, counts=False)
    assert places is not None
    tally = None
    if patterns.counts is not None:
        tally = places.new_zeros(len(values)).index_add_(0, places, patterns.counts)
    return _Groups(values, None if patterns.inverse is None else places[patterns.inverse], tally)


def _distinct(vector: Tensor, inverse: bool, counts: bool) -> _Groups:
    if len(vector) and not vector.is_floating_point():
        least, most = int(vector.min()), int(vector.max())
        least = 0 if least >= 0 and most < min(len(vector), _BLOCK) else least
        if most - least < len(vector):  # few enough values to count without sorting
            return _counted(vector, least, inverse, counts)
    is_half = vector.dtype in HALVES
    if is_half and is_large_plain(vector) and not vector.max().isnan():
        return _by_bit_patterns(vector, inverse, counts)
    if not inverse:
        return _runs(vector.sort()[0], inverse, counts)
    ordered, order = vector.sort()
    groups = _runs(ordered, inverse, counts)
    assert groups.inverse is not None
    return groups._replace(inverse=tcore.empty_like(order).scatter_(0, order, groups.inverse))


def _ranks(keys: Tensor) -> tuple[Tensor, int]:
    """The place of each element among the distinct ones, and how many those are."""
    values, places, _ = _distinct(keys.reshape(-1), inverse=True, counts=False)
    assert places is not None
    return places.view(keys.shape), len(values)


def _band_ranks(matrix: Tensor) -> Tensor:
    """The place of each row in dictionary order. Each round merges the columns in pairs."""
    ranks, count = _ranks(matrix)
    while ranks.shape[1] > 1:
        merged = ranks[:, 0::2] * count
        merged[:, : ranks.shape[1] // 2] += ranks[:, 1::2]
        ranks, count = _ranks(merged)
    return ranks.view(-1)


def _row_ranks(matrix: Tensor) -> Tensor:
    """As `_band_ranks`, a band of columns at a time, of only the rows that are still tied."""
    rows, columns = matrix.shape
    # Each band costs a sort of all the rows, so there are never very many.
    least = columns // 32 + 1
    block = _BLOCK * min(matrix.element_size(), 4) // 4
    start = max(block // rows, least)
    ranks = _band_ranks(matrix[:, :start])
    while start < columns:
        tied = (ranks.bincount() > 1)[ranks].nonzero().view(-1)
        if not len(tied):
            break
        end = start + max(block // len(tied), least)
        keys = (ranks * rows).index_add_(0, tied, _band_ranks(matrix[tied, start:end]))
        ranks, start = _ranks(keys)[0], end
    return ranks


def _distinct_slices(items: Tensor, inverse: bool, counts: bool) -> _Groups:
    ranks = _row_ranks(items.detach().reshape(len(items), -1))
    tally = ranks.bincount()
    examples = tcore.empty_like(tally).scatter_(
        0, ranks, tcore.arange(len(ranks), device=ranks.device)
    )
    return _Groups(
        items.index_select(0, examples), ranks if inverse else None, tally if counts else None
    )


def _grouped(
    input: Tensor, inverse: bool, counts: bool, dim: int | None, consecutive: bool
) -> Tensor | tuple[Tensor, ...]:
    if input.is_complex():
        raise NotImplementedError(f"{input.dtype} is not supported: use a real tensor")
    if input.is_meta:
        raise NotImplementedError(
            "the result's shape depends on data, and the meta device has none"
        )
    if dim is None:
        groups = (_runs if consecutive else _distinct)(input.reshape(-1), inverse, counts)
        if groups.inverse is not None:
            groups = groups._replace(inverse=groups.inverse.view(input.shape))
        return groups.wanted()
    if input.ndim == 0:
        raise IndexError(f"dim is {dim}, but the tensor has no dimensions")
    dim = wrap_dim(dim, input.ndim)
    items = input.movedim(dim, 0)
    if 0 in items.shape[1:]:
        raise RuntimeError(f"only dimension {dim} of {tuple(input.shape)} may have a size of 0")
    groups = (_runs if consecutive or not len(items) else _distinct_slices)(items, inverse, counts)
    return groups._replace(values=groups.values.movedim(0, dim)).wanted()


def unique(
    input: Tensor, sorted: bool, inverse: bool, counts: bool, dim: int | None
) -> Tensor | tuple[Tensor, ...]:
    """`sorted=False` permits any order, and the sorted one costs nothing more."""
    return _grouped(input, inverse, counts, dim, consecutive=False)


def unique_consecutive(
    input: Tensor, inverse: bool, counts: bool, dim: int | None
) -> Tensor | tuple[Tensor, ...]:
    return _grouped(input, inverse, counts, dim, consecutive=True)
