"""Folding a batch normalisation into the layer before it, for inference."""

from __future__ import annotations

import copy
from typing import Any, TypeVar

import tcore
from tcore import Parameter, Tensor
from tnn.modules.module import Module

__all__ = [
    "fuse_conv_bn_eval",
    "fuse_conv_bn_weights",
    "fuse_linear_bn_eval",
    "fuse_linear_bn_weights",
]

M = TypeVar("M", bound=Module)


def fuse_conv_bn_weights(
    conv_w: Tensor,
    conv_b: Tensor | None,
    bn_rm: Tensor,
    bn_rv: Tensor,
    bn_eps: float,
    bn_w: Tensor | None,
    bn_b: Tensor | None,
    transpose: bool = False,
) -> tuple[Parameter, Parameter]:
    """The weight and bias of one convolution that does the work of both layers."""
    gain = tcore.rsqrt(bn_rv + bn_eps) * (1 if bn_w is None else bn_w)
    bias = ((0 if conv_b is None else conv_b) - bn_rm) * gain + (0 if bn_b is None else bn_b)
    window = (1,) * (conv_w.dim() - 2)
    if transpose:  # the weight is (groups * inputs, outputs, ...), with both counts for one group
        gains = gain.reshape(-1, 1, conv_w.shape[1], *window)
        weight = (conv_w.unflatten(0, (len(gains), -1)) * gains).flatten(0, 1)
    else:
        weight = conv_w * gain.reshape(-1, 1, *window)
    bias_dtype = conv_w.dtype if conv_b is None else conv_b.dtype
    return (
        Parameter(weight.to(conv_w.dtype), conv_w.requires_grad),
        Parameter(bias.to(bias_dtype), conv_b is not None and conv_b.requires_grad),
    )


def fuse_linear_bn_weights(
    linear_w: Tensor,
    linear_b: Tensor | None,
    bn_rm: Tensor,
    bn_rv: Tensor,
    bn_eps: float,
    bn_w: Tensor | None,
    bn_b: Tensor | None,
) -> tuple[Parameter, Parameter]:
    """The weight and bias of one linear layer that does the work of both layers."""
    return fuse_conv_bn_weights(linear_w, linear_b, bn_rm, bn_rv, bn_eps, bn_w, bn_b)


def _fused(op: str, layer: M, bn: Any, transpose: bool) -> M:
    if layer.training or bn.training:
        raise AssertionError(f"{op}: both layers must be in eval mode")
    if bn.running_mean is None or bn.running_var is None:
        raise AssertionError(f"{op}: the normalisation must track running statistics")
    result = copy.deepcopy(layer)
    statistics = bn.running_mean, bn.running_var, bn.eps
    result.weight, result.bias = fuse_conv_bn_weights(
        result.weight, result.bias, *statistics, bn.weight, bn.bias, transpose
    )
    return result


def fuse_conv_bn_eval(conv: M, bn: Module, transpose: bool = False) -> M:
    """A copy of `conv` that computes `bn(conv(x))`.

    >>> conv, bn = tnn.Conv1d(1, 2, 1, bias=False).eval(), tnn.BatchNorm1d(2).eval()
    >>> tnn.utils.fuse_conv_bn_eval(conv, bn).bias.tolist()
    [0.0, 0.0]
    """
    return _fused("fuse_conv_bn_eval", conv, bn, transpose)


def fuse_linear_bn_eval(linear: M, bn: Module) -> M:
    """A copy of `linear` that computes `bn(linear(x))`."""
    if bn.num_features not in (1, linear.out_features):
        raise AssertionError(
            f"fuse_linear_bn_eval: the linear layer gives {linear.out_features} features, "
            f"but the normalisation takes {bn.num_features}"
        )
    return _fused("fuse_linear_bn_eval", linear, bn, False)
