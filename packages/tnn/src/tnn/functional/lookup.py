"""Turning indices into vectors."""

from __future__ import annotations

import tcore
from tcore import Tensor, ops
from tcore.overrides import composite

__all__ = ["embedding", "one_hot"]

one_hot = ops.one_hot


def padding_row(op: str, padding_idx: int, rows: int) -> int:
    if not -rows <= padding_idx < rows:
        raise AssertionError(f"{op}: padding_idx must be in [{-rows}, {rows}), got {padding_idx}")
    return padding_idx % rows


@composite
def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    """The rows of `weight` that `input` names.

    Row `padding_idx` gets no gradient. With `max_norm`, longer rows are first shrunk in place.

    >>> tnn.functional.embedding(tcore.tensor([1, 1]), tcore.eye(2)).tolist()
    [[0.0, 1.0], [0.0, 1.0]]
    """
    padding = -1 if padding_idx is None else padding_row("embedding", padding_idx, len(weight))
    if max_norm is not None:
        ops.embedding_renorm_(weight.detach(), input, max_norm, norm_type)
    sparse = sparse and weight.requires_grad and tcore.is_grad_enabled()  # it describes a gradient
    return ops.embedding(weight, input, padding, scale_grad_by_freq, sparse)
