"""Normalisations."""

from __future__ import annotations

import math
from collections.abc import Sequence

from tcore import Tensor, ops
from tcore.overrides import composite

__all__ = [
    "batch_norm",
    "group_norm",
    "instance_norm",
    "layer_norm",
    "local_response_norm",
    "normalize",
    "rms_norm",
]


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


@composite
def rms_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    eps: float | None = None,
) -> Tensor:
    """Divide by the root mean square over the last dimensions, `normalized_shape`; then scale.

    >>> tnn.functional.rms_norm(tcore.tensor([1.0, 7.0]), (2,))
    tensor([0.2000, 1.4000])
    """
    return ops.rms_norm(input, normalized_shape, weight, eps)


@composite
def group_norm(
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Standardise each group of a sample's channels, then scale and shift each channel.

    >>> tnn.functional.group_norm(tcore.tensor([[1.0, 5.0, 8.0, 0.0]]), 2)
    tensor([[-1.0000,  1.0000,  1.0000, -1.0000]])
    """
    if input.dim() > 1 and input.numel() == num_groups == input.shape[1] > 0:
        raise ValueError(
            f"group_norm: needs more than one value per group, got shape {tuple(input.shape)} "
            f"and {num_groups} groups"
        )
    return ops.group_norm(input, num_groups, weight, bias, eps)


@composite
def instance_norm(
    input: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Standardise each channel of each sample, then scale and shift it.

    With `use_input_stats`, the running statistics move towards the samples' average by `momentum`.

    >>> tnn.functional.instance_norm(tcore.tensor([[[1.0, 5.0]]]))
    tensor([[[-1.0000,  1.0000]]])
    """
    if use_input_stats and math.prod(input.shape[2:]) == 1:
        raise ValueError(
            "instance_norm: needs more than one value per channel of a sample, "
            f"got shape {tuple(input.shape)}"
        )
    return ops.instance_norm(
        input, weight, bias, running_mean, running_var, use_input_stats, momentum, eps, True
    )


def neighbour_means(squares: Tensor, before: int, after: int) -> Tensor:
    """The mean over a window of channels around each one, with zeros beyond the ends."""
    planes = squares.reshape(len(squares), 1, squares.shape[1], -1)
    padded = ops.constant_pad_nd(planes, [0, 0, before, after])
    return ops.avg_pool2d(padded, [before + 1 + after, 1], [1, 1]).reshape(squares.shape)


@composite
def local_response_norm(
    input: Tensor, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0
) -> Tensor:
    """x / (`k` + `alpha` m) ** `beta`, where m is the mean square of `size` nearby channels.

    >>> tnn.functional.local_response_norm(tcore.full((1, 1, 1), 2.0), 1, 1.0, 1.0)
    tensor([[[0.4000]]])
    """
    if input.dim() < 3:
        raise ValueError(
            f"local_response_norm: expected 3 or more dimensions, got shape {tuple(input.shape)}"
        )
    if input.numel() == 0:
        return input
    if size < 1:
        raise RuntimeError(f"local_response_norm: size must be positive, got {size}")
    means = neighbour_means(input * input, size // 2, (size - 1) // 2)
    return input / (means * alpha + k) ** beta


@composite
def normalize(
    input: Tensor,
    p: float = 2.0,
    dim: int | Sequence[int] | None = 1,
    eps: float = 1e-12,
    out: Tensor | None = None,
) -> Tensor:
    """Divide by the `p`-norm along `dim`, or by `eps` if that is larger.

    >>> tnn.functional.normalize(tcore.tensor([[3.0, 4.0]]))
    tensor([[0.6000, 0.8000]])
    """
    norms = input.norm(p, dim, keepdim=True).clamp_min(eps)
    return input / norms if out is None else ops.div(input, norms, out=out)
