"""Pooling."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tcore import Tensor, ops
from tcore.overrides import composite

__all__ = [
    "adaptive_avg_pool1d",
    "adaptive_avg_pool2d",
    "avg_pool1d",
    "avg_pool2d",
    "max_pool1d",
    "max_pool2d",
]

Sizes = int | Sequence[int]

avg_pool1d = ops.avg_pool1d
avg_pool2d = ops.avg_pool2d
adaptive_avg_pool1d = ops.adaptive_avg_pool1d


@composite
def max_pool1d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The maximum of each window of the last dimension, and on request its position.

    >>> tnn.functional.max_pool1d(tcore.tensor([[1.0, 3.0, 4.0, 2.0]]), 2, return_indices=True)
    (tensor([[3., 4.]]), tensor([[1, 2]]))
    """
    window = (kernel_size, () if stride is None else stride, padding, dilation, ceil_mode)
    if return_indices:
        return tuple(ops.max_pool1d_with_indices(input, *window))
    return ops.max_pool1d(input, *window)


@composite
def max_pool2d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The maximum of each window of an image, and on request its flat position in the image.

    >>> tnn.functional.max_pool2d(tcore.arange(8.0).view(1, 2, 4), 2)
    tensor([[[5., 7.]]])
    """
    window = (kernel_size, () if stride is None else stride, padding, dilation, ceil_mode)
    if return_indices:
        return tuple(ops.max_pool2d_with_indices(input, *window))
    return ops.max_pool2d(input, *window)


@composite
def adaptive_avg_pool2d(input: Tensor, output_size: int | Sequence[int | None]) -> Tensor:
    """Average an image down to `output_size`, where None keeps a dimension as it is.

    >>> tnn.functional.adaptive_avg_pool2d(tcore.arange(4.0).view(1, 2, 2), (None, 1)).tolist()
    [[[0.5], [2.5]]]
    """
    if not isinstance(output_size, Sequence):
        return ops.adaptive_avg_pool2d(input, output_size)
    if input.dim() <= len(output_size):
        raise ValueError(
            f"adaptive_avg_pool2d: output_size {tuple(output_size)} needs an input with channels "
            f"before those dimensions, got shape {tuple(input.shape)}"
        )
    pairs = zip(output_size, input.shape[input.dim() - len(output_size) :], strict=True)
    return ops.adaptive_avg_pool2d(input, [old if new is None else new for new, old in pairs])
