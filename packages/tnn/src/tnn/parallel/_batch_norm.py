"""Batch normalisation with the statistics of all the ranks' batches."""

from __future__ import annotations

from typing import Any

import tcore
import tcore.distributed as dist
from tautograd.function import Function, once_differentiable
from tcore import Tensor, ops


def _wide(tensor: Tensor) -> Tensor:
    return tensor.to(tcore.promote_types(tensor.dtype, tcore.float32))


def _global_statistics(input: Tensor, group: Any) -> tuple[Tensor, Tensor, Tensor]:
    """Each channel's mean, variance and count, merged from the ranks' in float64 (Chan et al.)."""
    local = tcore.zeros(3, input.shape[1], dtype=tcore.float64, device=input.device)
    if input.numel():
        others = [dim for dim in range(input.dim()) if dim != 1]
        local[1], local[0] = tcore.var_mean(_wide(input), others, correction=0)
        local[2] = input.numel() // input.shape[1]
    table = local.new_empty(dist.get_world_size(group) * 3, input.shape[1])
    dist.all_gather_into_tensor(table, local, group)
    means, variances, counts = table.view(-1, *local.shape).unbind(1)
    count = counts.sum(0)
    shares = counts / count.clamp(min=1)
    mean = (shares * means).sum(0)
    return mean, (shares * (variances + (means - mean) ** 2)).sum(0), count


class _Normalize(Function):
    """The kernels treat the statistics as constants. Backward adds the way through them."""

    @staticmethod
    def forward(
        ctx: Any,
        input: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        mean: Tensor,
        variance: Tensor,
        count: float,
        eps: float,
        group: Any,
    ) -> Any:
        ctx.save_for_backward(input, weight, mean, variance)
        ctx.settings = count, eps, group
        return ops.native_batch_norm(input, weight, bias, mean, variance, False, 0.0, eps)[0]

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> Any:
        input, weight, mean, variance = ctx.saved_tensors
        count, eps, group = ctx.settings
        needs = ctx.needs_input_grad
        grad, input = _wide(grad), _wide(input)  # or the subtraction below would expose rounding
        grad_input, grad_weight, grad_bias = ops.native_batch_norm_backward(
            grad, input, weight, mean, variance, None, None, False, eps, [needs[0], True, True]
        )
        if needs[0]:
            totals = tcore.stack([grad_weight, grad_bias])
            dist.all_reduce(totals, group=group)
            rstd = (variance + eps).rsqrt()
            along, shift = totals * (weight * rstd / count)
            # along * (input - mean) * rstd + shift, which is one more pass of the same kernel
            moved = ops.native_batch_norm(input, along, shift, mean, variance, False, 0.0, eps)[0]
            grad_input.sub_(moved)
        return grad_input, grad_weight, grad_bias if needs[2] else None, *[None] * 5


def batch_norm_across(
    group: Any,
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None,
    bias: Tensor | None,
    momentum: float,
    eps: float,
) -> Tensor:
    """`batch_norm` in training, as if the ranks' batches were one. Any of them may be empty."""
    if eps <= 0:
        raise ValueError(f"SyncBatchNorm: eps must be positive, got {eps}")
    if not input.is_floating_point():
        raise RuntimeError(f"SyncBatchNorm: expected a floating input, got {input.dtype}")
    for tensor in (running_mean, weight):
        if tensor is not None and len(tensor) != input.shape[1]:
            raise RuntimeError(
                f"SyncBatchNorm: expected {len(tensor)} channels, got shape {tuple(input.shape)}"
            )
    with tcore.no_grad():
        mean, variance, counts = _global_statistics(input, group)
        if (count := float(counts[0])) == 1:
            raise ValueError("SyncBatchNorm: training needs more than one value per channel in all")
        if count and running_mean is not None and running_var is not None:
            running_mean.lerp_(mean.to(running_mean.dtype), momentum)
            running_var.lerp_((variance * (count / (count - 1))).to(running_var.dtype), momentum)
    dtype = tcore.promote_types(input.dtype, tcore.float32)
    mean, variance = mean.to(dtype), variance.to(dtype)
    weight = tcore.ones_like(mean) if weight is None else weight.to(dtype)
    bias = None if bias is None else bias.to(dtype)
    output: Tensor = _Normalize.apply(input, weight, bias, mean, variance, count or 1, eps, group)
    return output
