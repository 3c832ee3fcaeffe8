"""Activations that check or arrange their arguments for a pointwise op."""

from __future__ import annotations

import math

import tcore
from tcore import Generator, Tensor, ops

# The fixed point of Klambauer et al., "Self-normalizing neural networks" (2017).
SELU_ALPHA, SELU_SCALE = 1.6732632423543772, 1.0507009873554805


def _reciprocal(alpha: float) -> float:
    if alpha == 0:
        raise RuntimeError("alpha is 0, but the input is divided by it")
    return 1 / alpha


def celu(input: Tensor, alpha: float) -> Tensor:
    return ops.elu(input, alpha, 1, _reciprocal(alpha))


def celu_(input: Tensor, alpha: float) -> Tensor:
    return ops.elu_(input, alpha, 1, _reciprocal(alpha))


def selu(input: Tensor) -> Tensor:
    return ops.elu(input, SELU_ALPHA, SELU_SCALE)


def selu_(input: Tensor) -> Tensor:
    return ops.elu_(input, SELU_ALPHA, SELU_SCALE)


def prelu(input: Tensor, weight: Tensor) -> Tensor:
    if input.dtype != weight.dtype:
        raise RuntimeError(
            f"the input is {input.dtype} but the weight is {weight.dtype}: convert one of them"
        )
    channels = input.shape[1] if input.ndim > 1 else 1
    if weight.ndim > 1 or weight.numel() not in (1, channels):
        raise RuntimeError(
            f"an input of shape {tuple(input.shape)} needs one weight or a vector of {channels}, "
            f"not the shape {tuple(weight.shape)}"
        )
    shape = [weight.numel() if dim == 1 else 1 for dim in range(input.ndim)]
    return ops._prelu_kernel(input, ops.reshape(weight, shape))


def _slopes(
    input: Tensor, lower: float, upper: float, training: bool, generator: Generator | None
) -> Tensor | float:
    """One slope for all, or a factor for each element. Only those at or below zero take a draw."""
    if not (math.isfinite(lower) and math.isfinite(upper) and lower <= upper):
        raise RuntimeError(f"needs finite bounds with lower <= upper, not {lower} and {upper}")
    if not input.is_floating_point():
        raise NotImplementedError(f"needs a floating tensor, not {input.dtype}")
    if not training or input.is_meta:
        return (lower + upper) / 2
    leaking = input <= 0
    draws = input.new_empty(int(ops.count_nonzero(leaking)), dtype=tcore.float64)
    draws = draws.uniform_(lower, upper, generator=generator).to(input.dtype)
    return input.new_ones(input.shape).masked_scatter_(leaking, draws)


def rrelu(
    input: Tensor, lower: float, upper: float, training: bool, generator: Generator | None
) -> Tensor:
    slopes = _slopes(input, lower, upper, training, generator)
    return input * slopes if isinstance(slopes, Tensor) else ops.leaky_relu(input, slopes)


def rrelu_(
    input: Tensor, lower: float, upper: float, training: bool, generator: Generator | None
) -> Tensor:
    slopes = _slopes(input, lower, upper, training, generator)
    return input.mul_(slopes) if isinstance(slopes, Tensor) else ops.leaky_relu_(input, slopes)


def glu(input: Tensor, dim: int) -> Tensor:
    if input.ndim == 0 or input.size(dim) % 2:
        raise RuntimeError(
            f"dimension {dim} is halved, so its size must be even, "
            f"but the shape is {tuple(input.shape)}"
        )
    half = input.size(dim) // 2
    return ops._sigmoid_gate(*ops.split_with_sizes(input, [half, half], dim))
