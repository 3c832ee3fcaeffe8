"""The normalisations over their kernels, and their gradients as ops that have gradients in turn."""

from __future__ import annotations

import math
from collections.abc import Sequence

import tcore
from tcore import Tensor, ops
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


def _restandardized(
    x: Tensor, dims: Sequence[int], mean: Tensor, rstd: Tensor, eps: float | None
) -> tuple[Tensor, Tensor]:
    """`_standardized` as the forward pass did it. Without `eps`, its statistics give that away."""
    if eps is not None:
        return _standardized(x, dims, eps)
    variance = ((x - mean) ** 2).mean(dims, keepdim=True)
    return _standardized(x, dims, (wide(rstd) ** -2 - variance).detach())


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
    standard, scale = _restandardized(x, dims, mean, rstd, eps)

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


def _sizes(input: Tensor) -> tuple[int, int, int]:
    """The numbers of samples, of channels and of values in a channel."""
    if input.ndim < 2:
        raise RuntimeError(
            f"the input must be (batch, channels, ...), but its shape is {tuple(input.shape)}"
        )
    batch, channels, *rest = input.shape
    return batch, channels, math.prod(rest)


def group_norm(
    input: Tensor, groups: int, weight: Tensor | None, bias: Tensor | None, eps: float, cudnn: bool
) -> Tensor:
    return ops.native_group_norm(input, weight, bias, *_sizes(input), groups, eps)[0]


def group_norm_backward(
    grad_out: Tensor,
    input: Tensor,
    mean: Tensor,
    rstd: Tensor,
    weight: Tensor | None,
    batch: int,
    channels: int,
    positions: int,
    groups: int,
    output_mask: Sequence[bool],
    eps: float | None,
) -> Gradients:
    if groups <= 0:
        raise RuntimeError(f"cannot divide {channels} channels into {groups} equal groups")
    shape, dims = (batch, groups, channels // groups, positions), (2, 3)
    grad, x = wide(grad_out).reshape(shape), wide(input).reshape(shape)
    mean, rstd = (statistic.reshape(batch, groups, 1, 1) for statistic in (mean, rstd))
    standard, scale = _restandardized(x, dims, mean, rstd, eps)

    def summed(terms: Tensor) -> Tensor:
        return terms.sum((0, 3)).reshape(channels).to(mean.dtype)

    grad_input = None
    if output_mask[0]:
        weighted = grad if weight is None else grad * weight.reshape(*shape[1:3], 1)
        kept = _through_statistics(weighted, standard, dims)
        grad_input = (kept * scale).to(input.dtype).reshape(input.shape)
    return (
        grad_input,
        summed(grad * standard) if output_mask[1] else None,
        summed(grad) if output_mask[2] else None,
    )


def instance_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    use_input_stats: bool,
    momentum: float,
    eps: float,
    cudnn: bool,
) -> Tensor:
    batch, channels, positions = _sizes(input)
    input = input.contiguous()
    given = weight, bias, running_mean, running_var
    if not use_input_stats or input.numel() == 0:
        return ops.native_batch_norm(input, *given, use_input_stats, momentum, eps)[0]
    if running_mean is None and running_var is None:
        return ops.native_group_norm(
            input, weight, bias, batch, channels, positions, channels, eps
        )[0]
    if running_mean is None or running_var is None:
        raise ValueError("got only one of running_mean and running_var: pass both or neither")
    if any(tensor is not None and tensor.shape != (channels,) for tensor in given):
        shapes = [tuple(tensor.shape) for tensor in given if tensor is not None]
        raise RuntimeError(
            f"the parameters and statistics need the shape {(channels,)}, but they have {shapes}"
        )
    # As one sample with more channels, each plane moves its own copy of the running statistics.
    weight, bias = (None if t is None else t.repeat(batch) for t in (weight, bias))
    mean, variance = (t.detach().repeat(batch) for t in (running_mean, running_var))
    planes = input.view(1, batch * channels, positions)
    output = ops.native_batch_norm(planes, weight, bias, mean, variance, True, momentum, eps)[0]
    running_mean.detach().copy_(mean.view(batch, channels).mean(0))
    running_var.detach().copy_(variance.view(batch, channels).mean(0))
    return output.view(input.shape)


def _reciprocal_rms(x: Tensor, rank: int, eps: float | None) -> Tensor:
    eps = tcore.finfo(x.dtype).eps if eps is None else eps
    return ((x * x).mean(tuple(range(-rank, 0)), keepdim=True) + eps).rsqrt()


def rms_norm(
    input: Tensor, normalized_shape: Sequence[int], weight: Tensor | None, eps: float | None
) -> Tensor:
    rank = len(normalized_shape)
    if input.ndim < rank:
        raise ValueError(
            f"the input's shape {tuple(input.shape)} has fewer dimensions than "
            f"normalized_shape {tuple(normalized_shape)}"
        )
    if input.is_complex():  # the kernel is for real numbers, so here it only checks the shapes
        like = None if weight is None else tcore.empty(weight.shape, device="meta")
        ops._fused_rms_norm(tcore.empty(input.shape, device="meta"), normalized_shape, like, eps)
        output = input * _reciprocal_rms(input, rank, eps)
        return output if weight is None else (output * weight).to(input.dtype)
    if weight is not None and weight.dtype != input.dtype:
        weight = weight.to(tcore.promote_types(input.dtype, tcore.float32))
    return ops._fused_rms_norm(input, normalized_shape, weight, eps)[0]


def rms_norm_backward(
    grad_out: Tensor,
    input: Tensor,
    normalized_shape: Sequence[int],
    rstd: Tensor,
    weight: Tensor | None,
    output_mask: Sequence[bool],
    eps: float | None,
) -> tuple[Tensor | None, Tensor | None]:
    dims = tuple(range(-len(normalized_shape), 0))
    grad, x = wide(grad_out), wide(input)
    scale = _reciprocal_rms(x, len(dims), eps)
    standard = x * scale
    grad_input = grad_weight = None
    if output_mask[0]:
        weighted = grad if weight is None else grad * weight
        along = (weighted * standard).mean(dims, keepdim=True)
        grad_input = ((weighted - standard * along) * scale).to(input.dtype)
    if output_mask[1]:
        rows = (grad * standard).reshape(rstd.numel(), *normalized_shape)
        grad_weight = rows.sum(0).to((input if weight is None else weight).dtype)
    return grad_input, grad_weight
