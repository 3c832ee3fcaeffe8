"""The affine layer, and the layer that does nothing."""

from __future__ import annotations

from typing import Any, TypeVar

from tcore import Parameter, Tensor
from tnn import functional as F
from tnn.modules._layer import (
    Device,
    DType,
    empty_parameter,
    optional_parameter,
    reset_by_fan_in,
    settings,
)
from tnn.modules.module import Module

__all__ = ["Identity", "Linear"]

T = TypeVar("T")


class Identity(Module):
    """Returns its input. It takes any arguments, so that it can stand in for any layer.

    >>> tnn.Identity(64, bias=False)(3)
    3
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()

    def forward(self, input: T) -> T:
        return input


class Linear(Module):
    """`input @ weight.T + bias` over the last dimension.

    >>> tuple(tnn.Linear(3, 5)(tcore.ones(2, 3)).shape)
    (2, 5)
    """

    bias: Parameter | None

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__()
        self.in_features = in_features
        self.out_features = out_features
        self.weight = empty_parameter((out_features, in_features), device, dtype)
        self.register_parameter("bias", optional_parameter(bias, (out_features,), device, dtype))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        reset_by_fan_in(self.weight, self.bias)

    def forward(self, input: Tensor) -> Tensor:
        return F.linear(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        return f"{settings(self, 'in_features', 'out_features')}, bias={self.bias is not None}"


class NonDynamicallyQuantizableLinear(Linear):
    """The class of `MultiheadAttention.out_proj`, whose weights are read without calling it."""
