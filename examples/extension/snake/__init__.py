"""The Snake activation as an op of tcore: C++ kernels, a shape rule and a gradient."""

from typing import Any

import tcore
from snake import _kernels
from tcore import Tensor

__all__ = ["snake"]


@tcore.library.custom_op("example::snake", mutates_args=(), device_types="cpu")
def snake(x: Tensor, frequency: float = 1.0) -> Tensor:
    """`x + sin(frequency * x) ** 2 / frequency`, for float32 and float64."""
    return _kernels.value(x, frequency)


# The slope is an op too, so that it can have a gradient of its own.
@tcore.library.custom_op("example::snake_slope", mutates_args=(), device_types="cpu")
def _slope(x: Tensor, frequency: float) -> Tensor:
    return _kernels.slope(x, frequency)


@snake.register_fake
@_slope.register_fake
def _shape(x: Tensor, frequency: float = 1.0) -> Tensor:
    return x.new_empty(x.shape)


def _remember(ctx: Any, inputs: tuple[Tensor, float], output: Tensor) -> None:
    x, ctx.frequency = inputs
    ctx.save_for_backward(x)


def _backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
    return grad * _slope(*ctx.saved_tensors, ctx.frequency), None


def _slope_backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
    (x,), rate = ctx.saved_tensors, 2 * ctx.frequency
    return grad * rate * (rate * x).cos(), None


snake.register_autograd(_backward, setup_context=_remember)
_slope.register_autograd(_slope_backward, setup_context=_remember)
