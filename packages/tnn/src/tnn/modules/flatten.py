"""Layers that merge and split dimensions."""

from __future__ import annotations

from collections.abc import Sequence

from tcore import Tensor
from tnn.modules._layer import settings
from tnn.modules.module import Module

__all__ = ["Flatten", "Unflatten"]


class Flatten(Module):
    """Merges a range of dimensions, by default all but the batch.

    >>> tuple(tnn.Flatten()(tcore.ones(2, 3, 4)).shape)
    (2, 12)
    """

    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        super().__init__()
        self.start_dim = start_dim
        self.end_dim = end_dim

    def forward(self, input: Tensor) -> Tensor:
        return input.flatten(self.start_dim, self.end_dim)

    def extra_repr(self) -> str:
        return settings(self, "start_dim", "end_dim")


class Unflatten(Module):
    """Splits one dimension into several.

    >>> tuple(tnn.Unflatten(1, (3, -1))(tcore.ones(2, 12)).shape)
    (2, 3, 4)
    """

    def __init__(self, dim: int, unflattened_size: Sequence[int]) -> None:
        super().__init__()
        if not all(isinstance(size, int) for size in (dim, *unflattened_size)):
            raise TypeError(f"Unflatten: needs integers, got {dim=} and {unflattened_size=}")
        self.dim = dim
        self.unflattened_size = unflattened_size

    def forward(self, input: Tensor) -> Tensor:
        return input.unflatten(self.dim, self.unflattened_size)

    def extra_repr(self) -> str:
        return settings(self, "dim", "unflattened_size")
