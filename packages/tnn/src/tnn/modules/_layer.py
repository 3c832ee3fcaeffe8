"""What the constructors and printers of the layers share."""

from __future__ import annotations

import math

import tcore
from tcore import Parameter, Tensor
from tnn import init
from tnn.parameter import UninitializedTensorMixin

Device = tcore.device | str | int | None
DType = tcore.dtype | None


def empty_parameter(shape: tuple[int, ...], device: Device, dtype: DType) -> Parameter:
    return Parameter(tcore.empty(shape, device=device, dtype=dtype))


def optional_parameter(
    wanted: bool, shape: tuple[int, ...], device: Device, dtype: DType
) -> Parameter | None:
    return empty_parameter(shape, device, dtype) if wanted else None


def materialize(tensor: object, shape: tuple[int, ...]) -> None:
    """Give a shape to a parameter or buffer, if it is there and has none."""
    if isinstance(tensor, UninitializedTensorMixin):
        with tcore.no_grad():
            tensor.materialize(shape)


def reset_by_fan_in(weight: Tensor, bias: Tensor | None) -> None:
    """Draw a weight and its bias uniformly within 1 / sqrt(fan_in)."""
    init.kaiming_uniform_(weight, a=math.sqrt(5))  # the slope that gives that bound
    if bias is not None:
        fan_in = math.prod(weight.shape[1:])
        bound = 1 / math.sqrt(fan_in) if fan_in else 0
        init.uniform_(bias, -bound, bound)


def reset_affine(weight: Tensor | None, bias: Tensor | None) -> None:
    if weight is not None:
        init.ones_(weight)
    if bias is not None:
        init.zeros_(bias)


def settings(layer: object, *names: str) -> str:
    return ", ".join(f"{name}={getattr(layer, name)}" for name in names)
