"""The ops on packed weights in terms of ordinary ones, for when a gradient is recorded."""

from __future__ import annotations

from collections.abc import Sequence

from tcore import Tensor, ops


def _unpacked(weight: Tensor, groups: int, columns: int) -> Tensor:
    """From [panels, depth, 16] to [groups * columns, depth]."""
    padded = weight.transpose(1, 2).reshape(groups, -1, weight.shape[1])
    return padded[:, :columns].flatten(0, 1)


def _finish(y: Tensor, residual: Tensor | None, activation: str, low: float, high: float) -> Tensor:
    y = y if residual is None else y + residual
    match activation:
        case "none":
            pass
        case "clamp":
            y = ops.hardtanh(y, low, high)
        case "leaky_relu":
            y = ops.leaky_relu(y, low)
        case "gelu_tanh":
            y = ops.gelu(y, approximate="tanh")
        case "gelu" | "silu" | "hardswish" | "hardsigmoid" | "sigmoid" | "tanh":
            y = getattr(ops, activation)(y)
        case _:
            raise RuntimeError(f'there is no activation "{activation}"')
    return y


def linear(
    input: Tensor,
    weight: Tensor,
    bias: Tensor,
    residual: Tensor | None,
    activation: str,
    low: float,
    high: float,
) -> Tensor:
    product = ops.linear(input, _unpacked(weight, 1, len(bias)), bias)
    return _finish(product, residual, activation, low, high)


def convolution(
    input: Tensor,
    weight: Tensor,
    transformed: Tensor | None,
    bias: Tensor,
    weight_size: Sequence[int],
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    groups: int,
    residual: Tensor | None,
    activation: str,
    low: float,
    high: float,
) -> Tensor:
    if not 3 <= len(weight_size) <= 5 or groups < 1:
        raise RuntimeError(f"there is no convolution of size {weight_size} in {groups} groups")
    filters, channels, *taps = weight_size
    parts = 1 if channels == 1 and filters == groups else groups
    rows = _unpacked(weight, parts, filters // parts)
    kernels = rows.reshape(filters, *taps, channels).movedim(-1, 1)
    convolve = getattr(ops, f"conv{len(taps)}d")
    product = convolve(input, kernels, bias, stride, padding, dilation, groups)
    return _finish(product, residual, activation, low, high)
