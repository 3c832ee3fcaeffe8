"""The gradient of an embedding, written with ops so that it has a gradient in turn."""

from __future__ import annotations

from tcore import Tensor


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
