"""Choosing the bins of histograms. One kernel counts what lies in them."""

from __future__ import annotations

import math
from collections.abc import Sequence

import tcore
from tcore import Tensor, ops

Range = Sequence[float] | None


def _extent(values: Tensor) -> tuple[float, float]:
    if values.is_meta or values.numel() == 0:
        return 0.0, 1.0
    return float(values.detach().min()), float(values.detach().max())


def _even_edges(like: Tensor, bins: int, low: float, high: float, margin: float) -> Tensor:
    """`margin` widens a range that is one point."""
    if bins < 1:
        raise RuntimeError(f"bins must be positive, not {bins}")
    if not (math.isfinite(low) and math.isfinite(high) and low <= high):
        raise RuntimeError(f"the range from {low} to {high} must be finite and not run backwards")
    if low == high:
        low, high = low - margin, high + margin
    return tcore.linspace(low, high, bins + 1, dtype=like.dtype, device=like.device)


def histc(input: Tensor, bins: int, low: complex, high: complex) -> Tensor:
    if not input.is_floating_point():
        raise NotImplementedError(f"needs a floating tensor, not one of {input.dtype}")
    if isinstance(low, complex) or isinstance(high, complex):
        raise RuntimeError(f"min and max must be real, not {low} and {high}")
    if low == high and input.numel():
        low, high = _extent(input)
    edges = _even_edges(input, bins, low, high, margin=1)
    return ops._count_in_bins(input.detach().reshape(-1, 1), [edges], None, True)


def histogramdd(
    input: Tensor,
    bins: int | Sequence[int] | Sequence[Tensor],
    range: Range,
    weight: Tensor | None,
    density: bool,
) -> tuple[Tensor, tuple[Tensor, ...]]:
    if input.dtype not in (tcore.float32, tcore.float64):
        raise NotImplementedError(f"needs a tensor of float32 or float64, not {input.dtype}")
    if input.ndim < 2:
        raise RuntimeError(f"the points need at least two dimensions, not {tuple(input.shape)}")
    *batch, rank = input.shape
    axes: Sequence[int | Tensor] = [bins] * rank if isinstance(bins, int) else bins
    if len(axes) != rank:
        raise RuntimeError(f"bins needs an item for each of {rank} coordinates, not {len(axes)}")
    if range is not None and len(range) != 2 * rank:
        raise RuntimeError(f"range must have {2 * rank} numbers, not {len(range)}")
    if weight is not None and list(weight.shape) != batch:
        raise RuntimeError(f"the weight must have shape {tuple(batch)}, not {tuple(weight.shape)}")

    points = input.detach().reshape(math.prod(batch), rank)
    edges = []
    for d, axis in enumerate(axes):
        if isinstance(axis, Tensor):
            edges.append(axis)
        else:
            low, high = _extent(points[:, d]) if range is None else range[2 * d : 2 * d + 2]
            edges.append(_even_edges(input, axis, low, high, margin=0.5))
    hist = ops._count_in_bins(points, [vector.detach() for vector in edges], weight, False)
    if density:
        hist = hist / hist.sum()
        for d, vector in enumerate(edges):
            hist = hist / (vector[1:] - vector[:-1]).view((-1, *[1] * (rank - 1 - d)))
    return hist, tuple(edges)


def histogram(
    input: Tensor, bins: int | Tensor, range: Range, weight: Tensor | None, density: bool
) -> tuple[Tensor, Tensor]:
    axes = [bins] if isinstance(bins, Tensor) else bins
    weight = None if weight is None else weight.reshape(-1)
    hist, (edges,) = histogramdd(input.reshape(-1, 1), axes, range, weight, density)
    return hist, edges


def histogram_by_edges(
    input: Tensor, bins: Tensor, weight: Tensor | None, density: bool
) -> tuple[Tensor, Tensor]:
    return histogram(input, bins.clone(), None, weight, density)
