"""Resizing to given sizes, or by given factors."""

from __future__ import annotations

import math
from collections.abc import Sequence

from tcore import Tensor, ops


def resample_by(
    input: Tensor,
    rank: int,
    output_size: Sequence[int] | None,
    filter: str,
    align_corners: bool,
    scale_factors: Sequence[float] | None,
) -> Tensor:
    given = [values for values in (output_size, scale_factors) if values is not None]
    if len(given) != 1 or len(given[0]) != rank or input.ndim != rank + 2:
        raise RuntimeError(
            f"needs {rank + 2} dimensions and either {rank} sizes or {rank} factors, but got the "
            f"shape {tuple(input.shape)}, the sizes {output_size} and the factors {scale_factors}"
        )
    if output_size is None:
        scaled = [size * factor for size, factor in zip(input.shape[2:], given[0], strict=True)]
        if not all(0 < size < 2**63 for size in scaled):
            raise RuntimeError(f"the factors {scale_factors} give the impossible sizes {scaled}")
        output_size = [math.floor(size) for size in scaled]
    shape = (*input.shape[:2], *output_size)
    resized: Tensor = ops._resample(input, shape, filter, align_corners, scale_factors or ())
    return resized
