"""Where a sparse tensor has entries. Nothing here is differentiated."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import tcore
from tcore import Tensor, sparse_coo, sparse_csc, sparse_csr


def keys_of(places: Tensor, shape: Sequence[int]) -> Tensor:
    """One number for each column of coordinates, which orders them by rows."""
    if not len(places):
        return places.new_zeros(places.shape[1])
    keys = places[0]
    for dim in range(1, len(places)):
        keys = places[dim].add(keys, alpha=shape[dim])
    return keys


def is_increasing(keys: Tensor) -> bool:
    return keys.is_meta or bool((keys[1:] > keys[:-1]).all())


def group(keys: Tensor) -> tuple[Tensor, Tensor]:
    """One position of each distinct key, smallest key first; and each key's rank among those."""
    ordered, order = keys.sort(stable=True)
    starts = tcore.ones_like(ordered, dtype=tcore.bool)
    starts[1:] = ordered[1:] != ordered[:-1]
    ranks = tcore.empty_like(order).scatter_(0, order, starts.cumsum(0).sub_(1))
    return order[starts], ranks


def offsets_of(lines: Tensor, count: int) -> Tensor:
    """Where each of `count` rows starts among sorted row numbers, and where the last ends."""
    offsets = lines.new_zeros(count + 1)
    offsets[1:] = tcore.bincount(lines, minlength=count).cumsum(0)
    return offsets


class Pattern(NamedTuple):
    """`indices` is one matrix of coordinates, or a compressed layout's offsets and indices.

    It is `coalesced` if its entries are known to be distinct and in the layout's order.
    """

    layout: tcore.layout
    shape: tuple[int, ...]
    indices: tuple[Tensor, ...]
    coalesced: bool

    @classmethod
    def of(
        cls,
        places: Tensor,
        shape: Sequence[int],
        coalesced: bool = False,
        layout: tcore.layout = sparse_coo,
    ) -> Pattern:
        """From coordinates, which for a compressed layout must be in its order."""
        if layout is sparse_coo:
            return cls(layout, tuple(shape), (places,), coalesced)
        if len(places) != 2:
            raise RuntimeError(f"{layout} needs 2 sparse dimensions, not {len(places)}")
        major = int(layout is sparse_csc)
        indices = offsets_of(places[major], shape[major]), places[1 - major].clone()
        return cls(layout, tuple(shape), indices, coalesced)

    @property
    def sparse_dim(self) -> int:
        return len(self.indices[0]) if self.layout is sparse_coo else 2

    @property
    def nnz(self) -> int:
        return self.indices[-1].shape[-1]

    @property
    def flat_shape(self) -> tuple[int, ...]:
        """The shape with its sparse dimensions merged, so that `keys` index the first."""
        return math.prod(self.shape[: self.sparse_dim]), *self.shape[self.sparse_dim :]

    def places(self) -> Tensor:
        """The coordinates of the entries: an int64 matrix with a row per sparse dimension."""
        if self.layout is sparse_coo:
            return self.indices[0]
        offsets, minor = (part.long() for part in self.indices)
        major = tcore.repeat_interleave(offsets.diff(), output_size=self.nnz)
        return tcore.stack((major, minor) if self.layout is sparse_csr else (minor, major))

    def keys(self) -> Tensor:
        return keys_of(self.places(), self.shape)

    def in_order(self, layout: tcore.layout) -> tuple[Pattern, Tensor | None]:
        """The coalesced pattern in a layout, and where each entry goes in it, unless none moves."""
        if self.coalesced and layout is self.layout:
            return self, None
        places, ranks = self.places(), None
        by_column = layout is sparse_csc and len(places) == 2
        keys = keys_of(places.flip(0), self.shape[1::-1]) if by_column else self.keys()
        if not is_increasing(keys):
            kept, ranks = group(keys)
            places = places.index_select(1, kept)
        return Pattern.of(places, self.shape, True, layout), ranks

    def to(self, device: tcore.device, copy: bool = False) -> Pattern:
        return self._replace(indices=tuple(part.to(device, copy=copy) for part in self.indices))
