"""Joining tensors of mixed rank by NumPy's rules."""

from __future__ import annotations

from collections.abc import Sequence

import tcore
from tcore import Tensor


def _with_rank(tensors: Sequence[Tensor], rank: int) -> list[Tensor]:
    if not tensors:
        raise RuntimeError("expected at least one tensor, but the list is empty")
    return [t if t.ndim >= rank else t.view((1,) * (rank - t.ndim) + t.shape) for t in tensors]


def hstack(tensors: Sequence[Tensor]) -> Tensor:
    parts = _with_rank(tensors, 1)
    return tcore.cat(parts, 0 if parts[0].ndim == 1 else 1)


def vstack(tensors: Sequence[Tensor]) -> Tensor:
    return tcore.cat(_with_rank(tensors, 2))
