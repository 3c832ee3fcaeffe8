"""Batch and layer normalisation."""

from __future__ import annotations

from collections.abc import Sequence

from tcore import Tensor, ops
from tcore.overrides import composite

__all__ = ["batch_norm", "layer_norm"]


@composite
def batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Standardise each channel (dimension 1), then scale and shift it.

    Training uses the batch's statistics and moves the running ones towards them by `momentum`.

    >>> tnn.functional.batch_norm(tcore.tensor([[1.0], [5.0]]), None, None, training=True).t()
    tensor([[-1.0000,  1.0000]])
    """
    if eps < 0 or (training and eps == 0):
        raise ValueError(f"batch_norm: eps must be positive (or 0 outside training), got {eps}")
    if training and input.dim() > 1 and input.numel() == input.shape[1] > 0:
        raise ValueError(
            "batch_norm: training needs more than one value per channel, "
            f"got shape {tuple(input.shape)}"
        )
    if input.dim() == 1 and input.numel() == 0:  # as tensor([]), which stands for no samples
        return input.clone()
    return ops.batch_norm(
        input, weight, bias, running_mean, running_var, training, momentum, eps, True
    )


@composite
def layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Standardise over the last dimensions, which have `normalized_shape`; then scale and shift.

    >>> tnn.functional.layer_norm(tcore.tensor([1.0, 5.0]), (2,))
    tensor([-1.0000,  1.0000])
    """
    return ops.layer_norm(input, normalized_shape, weight, bias, eps)
