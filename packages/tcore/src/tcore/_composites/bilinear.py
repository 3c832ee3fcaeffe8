"""The bilinear layer, as matrix products over blocks of the batch."""

from __future__ import annotations

import math
from collections.abc import Iterator

from tcore import Tensor, ops

_BLOCK_ELEMENTS = 1 << 18


def _blocks(width: int, depth: int, *matrices: Tensor) -> Iterator[tuple[Tensor, ...]]:
    """Blocks of rows, for a `width` intermediate: small, yet tall enough to repay its weights."""
    rows = max(_BLOCK_ELEMENTS // max(width, 1), depth // 2, 1)
    return zip(*(matrix.split(rows) for matrix in matrices), strict=True)


def rows(left: Tensor, right: Tensor, weight: Tensor) -> Tensor:
    outputs, features, depth = weight.shape
    matrix = weight.reshape(outputs * features, depth).t()
    parts = [
        ops.bmm((b @ matrix).view(len(a), outputs, features), a.unsqueeze(2)).squeeze(2)
        for a, b in _blocks(outputs * features, depth, left, right)
    ]
    return ops.cat(parts)


def sum_of_outer_products(first: Tensor, second: Tensor, third: Tensor) -> Tensor:
    shape = first.shape[1], second.shape[1], third.shape[1]
    width = shape[0] * shape[1]
    total = first.new_zeros(width, shape[2])
    for a, b, c in _blocks(width, shape[2], first, second, third):
        total = ops.addmm(total, (a.unsqueeze(2) * b.unsqueeze(1)).reshape(len(a), width).t(), c)
    return ops._unsafe_view(total, shape)


def bilinear(input1: Tensor, input2: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    batch = input1.shape[:-1]
    sizes = (*input1.shape[-1:], *input2.shape[-1:])
    if weight.ndim != 3 or weight.shape[1:] != sizes or input2.shape[:-1] != batch:
        raise RuntimeError(
            "needs inputs (..., i) and (..., j) and a weight (outputs, i, j), but the shapes are "
            f"{tuple(input1.shape)}, {tuple(input2.shape)} and {tuple(weight.shape)}"
        )
    if bias is not None and bias.shape != weight.shape[:1]:
        raise RuntimeError(
            f"the bias must have the shape {tuple(weight.shape[:1])}, not {tuple(bias.shape)}"
        )
    if not input1.dtype == input2.dtype == weight.dtype:
        raise RuntimeError(
            "the inputs and the weight must have one dtype, but they are "
            f"{input1.dtype}, {input2.dtype} and {weight.dtype}"
        )
    left, right = (x.reshape(math.prod(batch), x.shape[-1]) for x in (input1, input2))
    result = ops._bilinear_rows(left, right, weight).reshape(*batch, len(weight))
    return result if bias is None else result + bias
