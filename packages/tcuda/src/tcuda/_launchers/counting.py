"""Histograms. Weights are added in float64."""

from __future__ import annotations

from collections.abc import Sequence

import tcore
from tcore import Tensor
from tcuda._kernel import kernel
from tcuda._launchers import provides


def _tally(bins: Tensor, weights: Tensor | None, size: int) -> Tensor:
    added = bins.new_ones(1).expand(bins.shape) if weights is None else weights.double().flatten()
    return added.new_zeros(size).index_add_(0, bins, added)


@provides("bincount")
def bincount(values: Tensor, weights: Tensor | None, minlength: int, result: Tensor) -> None:
    values = values.long()
    least, most = (int(values.min()), int(values.max())) if values.numel() else (0, -1)
    if least < 0 or most == 2**63 - 1:
        wrong = least if least < 0 else most
        raise RuntimeError(
            f"bincount: the values must be from 0 to {2**63 - 2}, but one is {wrong}"
        )
    size = max(most + 1, minlength)
    result.resize_(size).copy_(_tally(values, weights, size))


@provides("_count_in_bins")
def count_in_bins(
    points: Tensor,
    edges: Sequence[Tensor],
    weights: Tensor | None,
    trusts_spacing: bool,
    result: Tensor,
) -> None:
    count, outside = points.shape[0], result.numel()
    cells = points.new_zeros(count, dtype=tcore.int64)
    narrow = kernel("searching.cuh", "narrow_cells", points.dtype)
    for axis, vector in enumerate(edges):
        column = (points[:, axis], points.stride(0), count)
        bins = (vector.contiguous(), result.shape[axis], trusts_spacing)
        narrow.for_each(count, *column, *bins, outside, cells)
    result.copy_(_tally(cells, weights, outside + 1)[:outside].view(result.shape))
