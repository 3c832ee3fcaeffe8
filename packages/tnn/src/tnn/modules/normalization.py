"""Normalisation within each sample."""

from __future__ import annotations

from collections.abc import Sequence

from tcore import Parameter, Tensor
from tnn import functional as F
from tnn.modules._layer import Device, DType, optional_parameter, reset_affine, settings
from tnn.modules.module import Module
from tnn.modules.utils import _single

__all__ = ["LayerNorm"]


class LayerNorm(Module):
    """Standardises over the last dimensions, then scales and shifts (Ba et al., 2016).

    >>> tnn.LayerNorm(2, elementwise_affine=False)(tcore.tensor([1.0, 5.0]))
    tensor([-1.0000,  1.0000])
    """

    weight: Parameter | None
    bias: Parameter | None

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__()
        self.normalized_shape = shape = _single(normalized_shape)
        self.eps = eps
        self.elementwise_affine = affine = elementwise_affine
        self.register_parameter("weight", optional_parameter(affine, shape, device, dtype))
        self.register_parameter("bias", optional_parameter(affine and bias, shape, device, dtype))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        reset_affine(self.weight, self.bias)

    def forward(self, input: Tensor) -> Tensor:
        return F.layer_norm(input, self.normalized_shape, self.weight, self.bias, self.eps)

    def extra_repr(self) -> str:
        shown = settings(self, "eps", "elementwise_affine")
        return f"{self.normalized_shape}, {shown}, bias={self.bias is not None}"
