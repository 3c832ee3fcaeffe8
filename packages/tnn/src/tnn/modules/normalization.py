"""Normalisation within each sample."""

from __future__ import annotations

from collections.abc import Sequence

import tcore
from tcore import Parameter, Tensor
from tnn import functional as F
from tnn.functional.normalization import neighbour_means
from tnn.modules._layer import Device, DType, optional_parameter, reset_affine, settings
from tnn.modules.module import Module
from tnn.modules.utils import _single

__all__ = ["CrossMapLRN2d", "GroupNorm", "LayerNorm", "LocalResponseNorm", "RMSNorm"]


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


class RMSNorm(Module):
    """Divides by the root mean square over the last dimensions, then scales.

    >>> tnn.RMSNorm(2, elementwise_affine=False)(tcore.tensor([1.0, 7.0]))
    tensor([0.2000, 1.4000])
    """

    weight: Parameter | None

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        eps: float | None = None,
        elementwise_affine: bool = True,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__()
        self.normalized_shape = shape = _single(normalized_shape)
        self.eps = eps
        self.elementwise_affine = affine = elementwise_affine
        self.register_parameter("weight", optional_parameter(affine, shape, device, dtype))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        reset_affine(self.weight, None)

    def forward(self, x: Tensor) -> Tensor:
        return F.rms_norm(x, self.normalized_shape, self.weight, self.eps)

    def extra_repr(self) -> str:
        return f"{self.normalized_shape}, {settings(self, 'eps', 'elementwise_affine')}"


class GroupNorm(Module):
    """Standardises each group of a sample's channels, then scales and shifts each channel.

    >>> tnn.GroupNorm(2, 4, affine=False)(tcore.tensor([[1.0, 5.0, 8.0, 0.0]]))
    tensor([[-1.0000,  1.0000,  1.0000, -1.0000]])
    """

    weight: Parameter | None
    bias: Parameter | None

    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        eps: float = 1e-5,
        affine: bool = True,
        device: Device = None,
        dtype: DType = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__()
        if num_groups <= 0 or num_channels % num_groups:
            raise ValueError(
                f"GroupNorm: cannot divide {num_channels} channels into {num_groups} equal groups"
            )
        self.num_groups = num_groups
        self.num_channels = num_channels
        self.eps = eps
        self.affine = affine
        shape = (num_channels,)
        self.register_parameter("weight", optional_parameter(affine, shape, device, dtype))
        self.register_parameter("bias", optional_parameter(affine and bias, shape, device, dtype))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        reset_affine(self.weight, self.bias)

    def forward(self, input: Tensor) -> Tensor:
        return F.group_norm(input, self.num_groups, self.weight, self.bias, self.eps)

    def extra_repr(self) -> str:
        shown = settings(self, "eps", "affine")
        return f"{self.num_groups}, {self.num_channels}, {shown}, bias={self.bias is not None}"


class LocalResponseNorm(Module):
    """x / (`k` + `alpha` m) ** `beta`, where m is the mean square of `size` nearby channels.

    >>> tnn.LocalResponseNorm(1, 1.0, 1.0)(tcore.full((1, 1, 1), 2.0))
    tensor([[[0.4000]]])
    """

    def __init__(self, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0) -> None:
        super().__init__()
        self.size = size
        self.alpha = alpha
        self.beta = beta
        self.k = k

    def extra_repr(self) -> str:
        return f"{self.size}, {settings(self, 'alpha', 'beta', 'k')}"

    def forward(self, input: Tensor) -> Tensor:
        return F.local_response_norm(input, self.size, self.alpha, self.beta, self.k)


class CrossMapLRN2d(Module):
    """An older `LocalResponseNorm` for batches of images, with PyTorch's peculiar window.

    The window has the largest odd size up to `size`, and always includes the first channel too.

    >>> tnn.CrossMapLRN2d(1, 1.0, 1.0)(tcore.full((1, 2, 1, 1), 2.0)).flatten()
    tensor([0.4000, 0.2222])
    """

    def __init__(self, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1) -> None:
        super().__init__()
        self.size = size
        self.alpha = alpha
        self.beta = beta
        self.k = k

    def extra_repr(self) -> str:
        return f"{self.size}, {settings(self, 'alpha', 'beta', 'k')}"

    def forward(self, input: Tensor) -> Tensor:
        if input.dim() != 4 or self.size < 1:
            raise ValueError(
                "CrossMapLRN2d: expected 4 dimensions and a positive size, "
                f"got shape {tuple(input.shape)} and size {self.size}"
            )
        if input.numel() == 0:
            return input.clone()
        reach, squares = (self.size - 1) // 2, input * input
        beyond = tcore.arange(input.shape[1], device=input.device).view(-1, 1, 1) > reach
        sums = neighbour_means(squares, reach, reach) * (2 * reach + 1) + squares[:, :1] * beyond
        return input / (sums * (self.alpha / self.size) + self.k) ** self.beta
