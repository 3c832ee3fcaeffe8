"""Pointwise ops in terms of others. The `_backward` ones serve only second derivatives."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import tcore
from tcore import ops

if TYPE_CHECKING:
    from tcore import Tensor


def nan_to_num(
    input: Tensor, nan: float | None, posinf: float | None, neginf: float | None
) -> Tensor:
    if input.is_complex():
        return ops.view_as_complex(nan_to_num(ops.view_as_real(input), nan, posinf, neginf))
    if not input.is_floating_point():
        return ops.clone(input)
    largest = tcore.finfo(input.dtype).max
    high, low = largest if posinf is None else posinf, -largest if neginf is None else neginf
    return ops._nan_to_num(input, 0.0 if nan is None else nan, high, low)


def mish_backward(grad_output: Tensor, input: Tensor) -> Tensor:
    gate = ops.tanh(ops.softplus(input, 1, 40))  # beyond 40, softplus is exact in float64
    return grad_output * (gate + input * ops.sigmoid(input) * (1 - gate * gate))


def gelu_backward(grad_output: Tensor, input: Tensor, approximate: str) -> Tensor:
    square = input * input
    if approximate == "none":
        density = ops.exp(square * -0.5) / math.sqrt(2 * math.pi)
        return grad_output * (0.5 * ops.erfc(input * -math.sqrt(0.5)) + input * density)
    if approximate != "tanh":
        raise RuntimeError(f"the mode {approximate!r} is unknown; the modes are none, tanh")
    scale, cubic = 2 * math.sqrt(2 / math.pi), 0.044715
    gate = ops.sigmoid(input * (scale + scale * cubic * square))
    return grad_output * gate * (1 + (1 - gate) * input * (scale + 3 * scale * cubic * square))
