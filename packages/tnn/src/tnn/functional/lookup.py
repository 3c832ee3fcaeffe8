"""Turning indices into vectors."""

from __future__ import annotations

import tcore
from tcore import Tensor, ops
from tcore.overrides import composite

__all__ = ["embedding", "embedding_bag", "one_hot"]

one_hot = ops.one_hot

_MODES = ("sum", "mean", "max")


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
    With `sparse`, the gradient is a sparse tensor of the rows named.

    >>> tnn.functional.embedding(tcore.tensor([1, 1]), tcore.eye(2)).tolist()
    [[0.0, 1.0], [0.0, 1.0]]
    """
    padding = -1 if padding_idx is None else padding_row("embedding", padding_idx, len(weight))
    if max_norm is not None:
        ops.embedding_renorm_(weight.detach(), input, max_norm, norm_type)
    return ops.embedding(weight, input, padding, scale_grad_by_freq, sparse)


def _flat_bags(input: Tensor, offsets: Tensor | None) -> Tensor:
    """The offsets of the bags in the flattened input."""
    if input.dim() == 2 and offsets is None:
        return tcore.arange(len(input), device=input.device) * input.shape[1]
    if input.dim() == 1 and offsets is not None and offsets.dim() == 1:
        return offsets
    raise ValueError(
        "embedding_bag: needs a matrix of indices and no offsets, or a vector of each; got "
        f"{tuple(input.shape)} and {None if offsets is None else tuple(offsets.shape)}"
    )


@composite
def embedding_bag(
    input: Tensor,
    weight: Tensor,
    offsets: Tensor | None = None,
    max_norm: float | None = None,
    norm_type: float = 2,
    scale_grad_by_freq: bool = False,
    mode: str = "mean",
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> Tensor:
    """The "sum", "mean" or "max" of the rows of `weight` in each bag; zeros for an empty bag.

    A bag is a row of a matrix `input`, or the part of a vector that starts at an offset. With
    `include_last_offset`, one more offset ends the last bag. `padding_idx` counts as absent, and
    `per_sample_weights` multiplies the terms of a sum. `embedding` has the other arguments.

    >>> tnn.functional.embedding_bag(tcore.tensor([[0, 1], [1, 1]]), tcore.eye(2)).tolist()
    [[0.5, 0.5], [0.0, 1.0]]
    """
    if per_sample_weights is not None and per_sample_weights.shape != input.shape:
        raise ValueError(
            f"embedding_bag: per_sample_weights must have the input's shape {tuple(input.shape)}, "
            f"got {tuple(per_sample_weights.shape)}"
        )
    if weight.dim() != 2:
        raise ValueError(f"embedding_bag: the weight must be a matrix, got {tuple(weight.shape)}")
    starts = _flat_bags(input, offsets)
    if mode not in _MODES:
        raise ValueError(f"embedding_bag: {mode=} must be one of {_MODES}")
    if mode == "max" and (scale_grad_by_freq or sparse):
        raise ValueError("embedding_bag: mode='max' takes neither scale_grad_by_freq nor sparse")
    if per_sample_weights is not None and mode != "sum":
        raise NotImplementedError(
            f"embedding_bag: per_sample_weights needs mode='sum', got {mode!r}"
        )
    if max_norm is not None:
        ops.embedding_renorm_(weight.detach(), input, max_norm, norm_type)
    bags: Tensor = ops.embedding_bag(
        weight,
        input.reshape(-1),
        starts,
        scale_grad_by_freq,
        _MODES.index(mode),
        sparse,
        None if per_sample_weights is None else per_sample_weights.reshape(-1),
        include_last_offset and offsets is not None,
        padding_idx,
    )[0]
    return bags
