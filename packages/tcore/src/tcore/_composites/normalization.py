"""The gradients of the normalisations, written with ops so that they have gradients in turn."""

from __future__ import annotations

from collections.abc import Sequence

from tcore import Tensor
from tcore._widening import wide

Gradients = tuple[Tensor | None, Tensor | None, Tensor | None]


def _standardized(x: Tensor, dims: Sequence[int], eps: float | Tensor) -> tuple[Tensor, Tensor]:
    centered = x - x.mean(dims, keepdim=True)
    rstd = ((centered * centered).mean(dims, keepdim=True) + eps).rsqrt()
    return centered * rstd, rstd


def _through_statistics(grad: Tensor, standard: Tensor, dims: Sequence[int]) -> Tensor:
    """`grad` without the parts that only move the mean or the variance."""
    along = (grad * standard).mean(dims, keepdim=True)
    return grad - grad.mean(dims, keepdim=True) - standard * along


def layer_norm_backward(
    grad_out: Tensor,
    input: Tensor,
    normalized_shape: Sequence[int],
    mean: Tensor,
    rstd: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    output_mask: Sequence[bool],
    eps: float | None,
) -> Gradients:
    dims = tuple(range(-len(normalized_shape), 0))
    grad, x = wide(grad_out), wide(input)
    if eps is None:
        variance = ((x - mean) ** 2).mean(dims, keepdim=True)
        standard, scale = _standardized(x, dims, (wide(rstd) ** -2 - variance).detach())
    else:
        standard, scale = _standardized(x, dims, eps)

    def summed(terms: Tensor, like: Tensor | None) -> Tensor:
        rows = terms.reshape(mean.numel(), *normalized_shape)
        return rows.sum(0).to((mean if like is None else like).dtype)

    grad_input = None
    if output_mask[0]:
        weighted = grad if weight is None else grad * weight
        grad_input = (_through_statistics(weighted, standard, dims) * scale).to(input.dtype)
    return (
        grad_input,
        summed(grad * standard, weight) if output_mask[1] else None,
        summed(grad, bias) if output_mask[2] else None,
    )


def batch_norm_backward(
    grad_out: Tensor,
    input: Tensor,
    weight: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    save_mean: Tensor | None,
    save_invstd: Tensor | None,
    train: bool,
    eps: float,
    output_mask: Sequence[bool],
) -> Gradients:
    dims = (0, *range(2, input.ndim))
    per_channel = (input.shape[1], *[1] * (input.ndim - 2))
    grad, x = wide(grad_out), wide(input)
    if train:
        standard, scale = _standardized(x, dims, eps)
    elif running_mean is None or running_var is None:
        raise RuntimeError("evaluation needs running_mean and running_var, but got None")
    else:
        scale = (wide(running_var).reshape(per_channel) + eps).rsqrt()
        standard = (x - running_mean.reshape(per_channel)) * scale

    grad_input = None
    if output_mask[0]:
        if weight is not None:
            scale = scale * weight.reshape(per_channel)
        kept = _through_statistics(grad, standard, dims) if train else grad
        grad_input = (kept * scale).to(input.dtype)
    dtype = next(t.dtype for t in (weight, running_mean, save_mean, input) if t is not None)
    return (
        grad_input,
        (grad * standard).sum(dims).to(dtype) if output_mask[1] else None,
        grad.sum(dims).to(dtype) if output_mask[2] else None,
    )
