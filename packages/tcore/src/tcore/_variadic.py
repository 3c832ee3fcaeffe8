"""The public forms of ops that take any number of tensors as separate arguments."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

import tcore
from tcore._tensor import Tensor


def broadcast_tensors(*tensors: Tensor) -> tuple[Tensor, ...]:
    """Views of the tensors, all expanded to their common shape.

    >>> [tuple(t.shape) for t in tcore.broadcast_tensors(tcore.ones(2, 1), tcore.ones(3))]
    [(2, 3), (2, 3)]
    """
    return tuple(tcore.ops.broadcast_tensors(tensors))


def meshgrid(
    *tensors: Tensor | Sequence[Tensor], indexing: str | None = None
) -> tuple[Tensor, ...]:
    """For vectors of coordinates, a view of each that covers their whole grid.

    Vector `i` runs along dimension `i`; `indexing="xy"` exchanges the first two.

    >>> tcore.meshgrid(tcore.arange(2), tcore.arange(3), indexing="ij")[0]
    tensor([[0, 0, 0],
            [1, 1, 1]])
    """
    listed = len(tensors) == 1 and isinstance(tensors[0], list | tuple)
    vectors = cast("Sequence[Tensor]", tensors[0] if listed else tensors)
    return tuple(tcore.ops.meshgrid(vectors, indexing="ij" if indexing is None else indexing))
