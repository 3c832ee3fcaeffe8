"""Bags of embeddings, and gradients written with ops so that they have gradients in turn."""

from __future__ import annotations

import tcore
from tcore import Tensor, ops
from tcore._widening import wide

_MEAN, _MAX = 1, 2


def dense_backward(
    grad_output: Tensor,
    indices: Tensor,
    num_weights: int,
    padding_idx: int,
    scale_grad_by_freq: bool,
) -> Tensor:
    def summed(rows: Tensor) -> Tensor:
        table = rows.new_zeros(num_weights, rows.shape[-1])
        return table.index_put_((indices.reshape(-1),), rows, accumulate=True)

    rows = grad_output.reshape(indices.numel(), grad_output.shape[-1])
    grad = summed(rows.masked_fill(indices.reshape(-1, 1) == padding_idx, 0))
    if not scale_grad_by_freq:
        return grad
    return grad / summed(indices.new_ones(indices.numel(), 1)).clamp(min=1)


def sparse_backward(
    grad: Tensor, indices: Tensor, num_weights: int, padding_idx: int, scale_grad_by_freq: bool
) -> Tensor:
    from tcore.sparse._construction import assemble

    if scale_grad_by_freq:
        raise RuntimeError("scale_grad_by_freq cannot be combined with sparse=True")
    width = grad.shape[-1]
    indices, rows = indices.reshape(-1), grad.reshape(indices.numel(), width)
    if padding_idx >= 0:
        kept = (indices != padding_idx).nonzero().view(-1)
        indices, rows = indices[kept], rows.index_select(0, kept)
    return assemble(indices.to(tcore.int64, copy=True)[None], rows, (num_weights, width))


def bag(
    weight: Tensor,
    indices: Tensor,
    offsets: Tensor,
    scale_grad_by_freq: bool,
    mode: int,
    sparse: bool,
    per_sample_weights: Tensor | None,
    include_last_offset: bool,
    padding_idx: int | None,
) -> tuple[Tensor, ...]:
    rows = len(weight) if weight.dim() else 0
    if padding_idx is not None and not -rows <= padding_idx < rows:
        raise RuntimeError(f"padding_idx must be in [{-rows}, {rows}), but it is {padding_idx}")
    padding = -1 if padding_idx is None else padding_idx % rows
    if indices.dtype in (tcore.uint8, tcore.int8, tcore.int16):
        indices = indices.long()
    settings = scale_grad_by_freq, mode, sparse, per_sample_weights, include_last_offset
    return tuple(ops._embedding_bag(weight, indices, offsets, *settings, padding))


def bag_backward(
    grad: Tensor,
    indices: Tensor,
    offset2bag: Tensor,
    bag_size: Tensor,
    max_indices: Tensor,
    num_weights: int,
    scale_grad_by_freq: bool,
    mode: int,
    per_sample_weights: Tensor | None,
    padding_idx: int,
) -> Tensor:
    """A row's gradient is itself a bag: the sum of the gradients of the bags that use the row."""
    if mode == _MAX:
        table = grad.new_zeros(num_weights, grad.shape[1])
        filled = grad.masked_fill(bag_size.unsqueeze(1) == 0, 0)
        return table.scatter_add(0, max_indices, filled) if num_weights else table
    terms = wide(grad) / bag_size.clamp(min=1).unsqueeze(1) if mode == _MEAN else wide(grad)
    # Unused indices sort to the end, beyond the last offset.
    unused = (offset2bag < 0) | (indices == padding_idx)
    rows, order = indices.long().masked_fill(unused, num_weights).sort()
    uses = rows.new_zeros(num_weights + 1).index_add(0, rows, ops.ones_like(rows))
    offsets = uses.cumsum(0) - uses
    factors = None if per_sample_weights is None else wide(per_sample_weights)[order]
    if scale_grad_by_freq:
        counts = uses[rows].to(terms.dtype)
        factors = 1 / counts if factors is None else factors / counts
    sums: Tensor
    sums = ops._embedding_bag(terms, offset2bag[order], offsets, False, 0, False, factors, True)[0]
    return sums.to(grad.dtype)


def bag_sparse_backward(
    grad: Tensor,
    indices: Tensor,
    offset2bag: Tensor,
    bag_size: Tensor,
    num_weights: int,
    scale_grad_by_freq: bool,
    mode: int,
    per_sample_weights: Tensor | None,
    padding_idx: int,
) -> Tensor:
    used = ((offset2bag >= 0) & (indices != padding_idx)).nonzero().view(-1)
    terms = grad / bag_size.clamp(min=1).unsqueeze(1) if mode == _MEAN else grad
    rows = terms.index_select(0, offset2bag[used])
    if per_sample_weights is not None:
        rows = rows * per_sample_weights[used].unsqueeze(1)
    return sparse_backward(rows, indices[used], num_weights, -1, scale_grad_by_freq)


def bag_sample_backward(
    grad: Tensor, weight: Tensor, indices: Tensor, offset2bag: Tensor, padding_idx: int
) -> Tensor:
    if not len(grad) or not len(weight):
        return grad.new_zeros(indices.shape)
    rows = ops.embedding(weight, indices.masked_fill(offset2bag < 0, 0))
    dots: Tensor = (wide(ops.embedding(grad, offset2bag.clamp(min=0))) * rows).sum(1)
    return dots.masked_fill((offset2bag < 0) | (indices == padding_idx), 0).to(grad.dtype)
