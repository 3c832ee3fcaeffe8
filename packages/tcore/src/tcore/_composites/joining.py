"""Joining tensors of mixed rank by NumPy's rules."""

from __future__ import annotations

from collections.abc import Sequence

import tcore
from tcore import Tensor
from tcore._slabs import is_large_plain


def atleast_1d(input: Tensor) -> Tensor:
    return input if input.ndim else input.unsqueeze(0)


def atleast_2d(input: Tensor) -> Tensor:
    return input if input.ndim >= 2 else atleast_1d(input).unsqueeze(0)


def atleast_3d(input: Tensor) -> Tensor:
    return input if input.ndim >= 3 else atleast_2d(input).unsqueeze(-1)


def _some(tensors: Sequence[Tensor]) -> Sequence[Tensor]:
    if not tensors:
        raise RuntimeError("expected at least one tensor, but the list is empty")
    return tensors


def hstack(tensors: Sequence[Tensor]) -> Tensor:
    parts = [atleast_1d(tensor) for tensor in _some(tensors)]
    return tcore.cat(parts, 0 if parts[0].ndim == 1 else 1)


def vstack(tensors: Sequence[Tensor]) -> Tensor:
    return tcore.cat([atleast_2d(tensor) for tensor in _some(tensors)])


def dstack(tensors: Sequence[Tensor]) -> Tensor:
    return tcore.cat([atleast_3d(tensor) for tensor in _some(tensors)], 2)


def column_stack(tensors: Sequence[Tensor]) -> Tensor:
    return tcore.cat([t if t.ndim > 1 else t.reshape(t.numel(), 1) for t in _some(tensors)], 1)


def block_diag(tensors: Sequence[Tensor]) -> Tensor:
    if not tensors:
        return tcore.empty(1, 0)
    if any(tensor.ndim > 2 for tensor in tensors):
        shapes = [tuple(tensor.shape) for tensor in tensors]
        raise RuntimeError(f"a block has at most two dimensions, but the shapes are {shapes}")
    blocks = [atleast_2d(tensor) for tensor in tensors]
    before, after = 0, sum(block.shape[1] for block in blocks)
    if len({block.dtype for block in blocks}) == 1 and is_large_plain(*blocks):
        result, top = blocks[0].new_zeros(sum(map(len, blocks)), after), 0
        for block in blocks:
            rows, columns = block.shape
            result[top : top + rows, before : before + columns] = block
            top, before = top + rows, before + columns
        return result
    bands = []
    for block in blocks:
        after -= block.shape[1]
        bands.append(tcore.constant_pad_nd(block, (before, after)))
        before += block.shape[1]
    return tcore.cat(bands)
