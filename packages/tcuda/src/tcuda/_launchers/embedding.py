"""Bags of rows, and limits on their norms. The lookup itself is in native/ops/embedding.cpp."""

from __future__ import annotations

import tcore
from tcore import Tensor
from tcuda._kernel import kernel
from tcuda._launchers import provides

_MEAN, _MAX = 1, 2


@provides("embedding_renorm_")
def embedding_renorm(table: Tensor, indices: Tensor, max_norm: float, order: float) -> None:
    """A row that is named twice is written twice, with the same values."""
    named = indices.reshape(-1).long()
    rows = tcore.ops.embedding(table, named).double()
    if rows.numel() == 0:
        return
    norms = tcore.linalg.vector_norm(rows, order, dim=1, keepdim=True)
    limited = tcore.where(norms > max_norm, rows * (max_norm / (norms + 1e-7)), rows)
    table.index_copy_(0, named, limited.to(table.dtype))


@provides("_embedding_bag")
def embedding_bag(
    table: Tensor,
    indices: Tensor,
    offsets: Tensor,
    _by_frequency: bool,
    mode: int,
    _sparse: bool,
    factors: Tensor | None,
    _includes_last: bool,
    padding: int,
    output: Tensor,
    owners: Tensor,
    sizes: Tensor,
    winners: Tensor,
) -> None:
    bags, width = output.shape
    kernel("embedding.cuh", "embedding_bag", table.dtype).for_each(
        bags * max(width, 1),
        output,
        owners.fill_(-1),
        sizes,
        winners if mode == _MAX else None,
        table,
        *table.shape,
        *table.stride(),
        indices.long().contiguous(),
        indices.numel(),
        offsets.long().contiguous(),
        offsets.numel(),
        bags,
        None if factors is None else factors.contiguous(),
        padding,
        mode == _MEAN,
    )
