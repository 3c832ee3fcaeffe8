"""Pooling layers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from tcore import Tensor
from tnn import functional as F
from tnn.modules._layer import settings
from tnn.modules.module import Module
from tnn.modules.utils import _ntuple, _single

__all__ = [
    "AdaptiveAvgPool1d",
    "AdaptiveAvgPool2d",
    "AdaptiveAvgPool3d",
    "AdaptiveMaxPool1d",
    "AdaptiveMaxPool2d",
    "AdaptiveMaxPool3d",
    "AvgPool1d",
    "AvgPool2d",
    "AvgPool3d",
    "FractionalMaxPool2d",
    "FractionalMaxPool3d",
    "LPPool1d",
    "LPPool2d",
    "LPPool3d",
    "MaxPool1d",
    "MaxPool2d",
    "MaxPool3d",
    "MaxUnpool1d",
    "MaxUnpool2d",
    "MaxUnpool3d",
]

Sizes = int | Sequence[int]


class _MaxPoolNd(Module):
    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        return_indices: bool = False,
        ceil_mode: bool = False,
    ) -> None:
        super().__init__()
        self.kernel_size = kernel_size
        self.stride = kernel_size if stride is None else stride
        self.padding = padding
        self.dilation = dilation
        self.return_indices = return_indices
        self.ceil_mode = ceil_mode

    def _pool(self, pool: Callable[..., Any], input: Tensor) -> Any:
        window = (self.kernel_size, self.stride, self.padding, self.dilation)
        return pool(input, *window, self.ceil_mode, self.return_indices)

    def extra_repr(self) -> str:
        return settings(self, "kernel_size", "stride", "padding", "dilation", "ceil_mode")


class MaxPool1d(_MaxPoolNd):
    """The maximum of each window over ([batch,] channels, length).

    >>> tnn.MaxPool1d(2)(tcore.tensor([[1.0, 3.0, 4.0, 2.0]]))
    tensor([[3., 4.]])
    """

    def forward(self, input: Tensor) -> Any:
        return self._pool(F.max_pool1d, input)


class MaxPool2d(_MaxPoolNd):
    """The maximum of each window over ([batch,] channels, height, width).

    >>> tnn.MaxPool2d(2)(tcore.arange(8.0).view(1, 2, 4))
    tensor([[[5., 7.]]])
    """

    def forward(self, input: Tensor) -> Any:
        return self._pool(F.max_pool2d, input)


class MaxPool3d(_MaxPoolNd):
    """The maximum of each window over ([batch,] channels, depth, height, width).

    >>> tuple(tnn.MaxPool3d(2)(tcore.ones(1, 4, 4, 4)).shape)
    (1, 2, 2, 2)
    """

    def forward(self, input: Tensor) -> Any:
        return self._pool(F.max_pool3d, input)


class _AvgPoolNd(Module):
    def extra_repr(self) -> str:
        return settings(self, "kernel_size", "stride", "padding")


class AvgPool1d(_AvgPoolNd):
    """The mean of each window over ([batch,] channels, length).

    >>> tnn.AvgPool1d(2)(tcore.tensor([[1.0, 3.0, 4.0, 2.0]]))
    tensor([[2., 3.]])
    """

    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Sizes = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
    ) -> None:
        super().__init__()
        self.kernel_size = _single(kernel_size)
        self.stride = _single(kernel_size if stride is None else stride)
        self.padding = _single(padding)
        self.ceil_mode = ceil_mode
        self.count_include_pad = count_include_pad

    def forward(self, input: Tensor) -> Tensor:
        window = (self.kernel_size, self.stride, self.padding)
        return F.avg_pool1d(input, *window, self.ceil_mode, self.count_include_pad)


class _AvgPoolWithDivisor(_AvgPoolNd):
    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Sizes = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> None:
        super().__init__()
        self.kernel_size = kernel_size
        self.stride = kernel_size if stride is None else stride
        self.padding = padding
        self.ceil_mode = ceil_mode
        self.count_include_pad = count_include_pad
        self.divisor_override = divisor_override

    def _pool(self, pool: Callable[..., Tensor], input: Tensor) -> Tensor:
        window = (self.kernel_size, self.stride, self.padding)
        return pool(input, *window, self.ceil_mode, self.count_include_pad, self.divisor_override)


class AvgPool2d(_AvgPoolWithDivisor):
    """The mean of each window over ([batch,] channels, height, width).

    >>> tnn.AvgPool2d(2)(tcore.arange(8.0).view(1, 2, 4))
    tensor([[[2.5000, 4.5000]]])
    """

    def forward(self, input: Tensor) -> Tensor:
        return self._pool(F.avg_pool2d, input)


class AvgPool3d(_AvgPoolWithDivisor):
    """The mean of each window over ([batch,] channels, depth, height, width).

    >>> tuple(tnn.AvgPool3d(2)(tcore.ones(1, 4, 4, 4)).shape)
    (1, 2, 2, 2)
    """

    def forward(self, input: Tensor) -> Tensor:
        return self._pool(F.avg_pool3d, input)


class _AdaptiveAvgPoolNd(Module):
    def __init__(self, output_size: Any) -> None:
        super().__init__()
        self.output_size = output_size

    def extra_repr(self) -> str:
        return settings(self, "output_size")


class AdaptiveAvgPool1d(_AdaptiveAvgPoolNd):
    """Averages any length down to `output_size`.

    >>> tnn.AdaptiveAvgPool1d(1)(tcore.tensor([[1.0, 2.0, 6.0]]))
    tensor([[3.]])
    """

    def forward(self, input: Tensor) -> Tensor:
        return F.adaptive_avg_pool1d(input, self.output_size)


class AdaptiveAvgPool2d(_AdaptiveAvgPoolNd):
    """Averages any height and width down to `output_size`, where None keeps a dimension.

    >>> tuple(tnn.AdaptiveAvgPool2d((2, None))(tcore.ones(3, 7, 5)).shape)
    (3, 2, 5)
    """

    def forward(self, input: Tensor) -> Tensor:
        return F.adaptive_avg_pool2d(input, self.output_size)


class AdaptiveAvgPool3d(_AdaptiveAvgPoolNd):
    """Averages any volume down to `output_size`, where None keeps a dimension.

    >>> tuple(tnn.AdaptiveAvgPool3d(2)(tcore.ones(1, 5, 5, 5)).shape)
    (1, 2, 2, 2)
    """

    def forward(self, input: Tensor) -> Tensor:
        return F.adaptive_avg_pool3d(input, self.output_size)


class _AdaptiveMaxPoolNd(Module):
    def __init__(self, output_size: Any, return_indices: bool = False) -> None:
        super().__init__()
        self.output_size = output_size
        self.return_indices = return_indices

    def extra_repr(self) -> str:
        return settings(self, "output_size")


class AdaptiveMaxPool1d(_AdaptiveMaxPoolNd):
    """Max pooling of ([batch,] channels, length) down to `output_size`.

    >>> tuple(tnn.AdaptiveMaxPool1d(2)(tcore.ones(1, 5)).shape)
    (1, 2)
    """

    def forward(self, input: Tensor) -> Any:
        return F.adaptive_max_pool1d(input, self.output_size, self.return_indices)


class AdaptiveMaxPool2d(_AdaptiveMaxPoolNd):
    """Max pooling of ([batch,] channels, height, width) down to `output_size`.

    >>> tuple(tnn.AdaptiveMaxPool2d(2)(tcore.ones(1, 5, 5)).shape)
    (1, 2, 2)
    """

    def forward(self, input: Tensor) -> Any:
        return F.adaptive_max_pool2d(input, self.output_size, self.return_indices)


class AdaptiveMaxPool3d(_AdaptiveMaxPoolNd):
    """Max pooling of ([batch,] channels, depth, height, width) down to `output_size`.

    >>> tuple(tnn.AdaptiveMaxPool3d(2)(tcore.ones(1, 5, 5, 5)).shape)
    (1, 2, 2, 2)
    """

    def forward(self, input: Tensor) -> Any:
        return F.adaptive_max_pool3d(input, self.output_size, self.return_indices)


class _FractionalMaxPoolNd(Module):
    _rank: ClassVar[int]

    def __init__(
        self,
        kernel_size: Sizes,
        output_size: Sizes | None = None,
        output_ratio: float | Sequence[float] | None = None,
        return_indices: bool = False,
        _random_samples: Tensor | None = None,
    ) -> None:
        super().__init__()
        each, name = _ntuple(self._rank), type(self).__name__
        self.kernel_size = each(kernel_size)
        self.return_indices = return_indices
        self.register_buffer("_random_samples", _random_samples)
        self.output_size = None if output_size is None else each(output_size)
        self.output_ratio = None if output_ratio is None else each(output_ratio)
        if any(size <= 0 for size in self.kernel_size):
            raise ValueError(f"{name}: kernel_size must be positive, got {kernel_size}")
        in_range = all(0 < ratio < 1 for ratio in self.output_ratio or ())
        if (output_size is None) == (output_ratio is None) or not in_range:
            raise ValueError(
                f"{name}: needs either an output_size or an output_ratio between 0 and 1, "
                f"got {output_size=} and {output_ratio=}"
            )

    def _pool(self, pool: Callable[..., Any], input: Tensor) -> Any:
        sizes = (self.kernel_size, self.output_size, self.output_ratio)
        return pool(input, *sizes, self.return_indices, self._random_samples)


class FractionalMaxPool2d(_FractionalMaxPoolNd):
    """Max pooling of ([batch,] channels, height, width) over windows placed at random.

    >>> tuple(tnn.FractionalMaxPool2d(2, output_ratio=0.7)(tcore.ones(1, 10, 10)).shape)
    (1, 7, 7)
    """

    _rank = 2

    def forward(self, input: Tensor) -> Any:
        return self._pool(F.fractional_max_pool2d, input)


class FractionalMaxPool3d(_FractionalMaxPoolNd):
    """Max pooling of ([batch,] channels, depth, height, width) over windows placed at random.

    >>> tuple(tnn.FractionalMaxPool3d(2, output_ratio=0.7)(tcore.ones(1, 10, 10, 10)).shape)
    (1, 7, 7, 7)
    """

    _rank = 3

    def forward(self, input: Tensor) -> Any:
        return self._pool(F.fractional_max_pool3d, input)


class _LPPoolNd(Module):
    def __init__(
        self,
        norm_type: float,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        ceil_mode: bool = False,
    ) -> None:
        super().__init__()
        self.norm_type = norm_type
        self.kernel_size = kernel_size
        self.stride = stride
        self.ceil_mode = ceil_mode

    def _pool(self, pool: Callable[..., Tensor], input: Tensor) -> Tensor:
        return pool(input, float(self.norm_type), self.kernel_size, self.stride, self.ceil_mode)

    def extra_repr(self) -> str:
        return settings(self, "norm_type", "kernel_size", "stride", "ceil_mode")


class LPPool1d(_LPPoolNd):
    """(sum of x ** p) ** (1 / p) for each window over ([batch,] channels, length).

    >>> tnn.LPPool1d(1, 2)(tcore.ones(1, 2)).item()
    2.0
    """

    def forward(self, input: Tensor) -> Tensor:
        return self._pool(F.lp_pool1d, input)


class LPPool2d(_LPPoolNd):
    """(sum of x ** p) ** (1 / p) for each window over ([batch,] channels, height, width).

    >>> tnn.LPPool2d(1, 2)(tcore.ones(1, 2, 2)).item()
    4.0
    """

    def forward(self, input: Tensor) -> Tensor:
        return self._pool(F.lp_pool2d, input)


class LPPool3d(_LPPoolNd):
    """(sum of x ** p) ** (1 / p) for each window over ([batch,] channels, depth, height, width).

    >>> tnn.LPPool3d(1, 2)(tcore.ones(1, 2, 2, 2)).item()
    8.0
    """

    def forward(self, input: Tensor) -> Tensor:
        return self._pool(F.lp_pool3d, input)


class _MaxUnpoolNd(Module):
    _rank: ClassVar[int]

    def __init__(self, kernel_size: Sizes, stride: Sizes | None = None, padding: Sizes = 0) -> None:
        super().__init__()
        each = _ntuple(self._rank)
        self.kernel_size = each(kernel_size)
        self.stride = each(kernel_size if stride is None else stride)
        self.padding = each(padding)

    def forward(
        self, input: Tensor, indices: Tensor, output_size: Sequence[int] | None = None
    ) -> Tensor:
        unpool = (F.max_unpool1d, F.max_unpool2d, F.max_unpool3d)[self._rank - 1]
        return unpool(input, indices, self.kernel_size, self.stride, self.padding, output_size)

    def extra_repr(self) -> str:
        return settings(self, "kernel_size", "stride", "padding")


class MaxUnpool1d(_MaxUnpoolNd):
    """Puts the maxima of `MaxPool1d` back at their indices, with zeros everywhere else.

    >>> pooled = tnn.MaxPool1d(2, return_indices=True)(tcore.ones(1, 4))
    >>> tuple(tnn.MaxUnpool1d(2)(*pooled).shape)
    (1, 4)
    """

    _rank = 1


class MaxUnpool2d(_MaxUnpoolNd):
    """Puts the maxima of `MaxPool2d` back at their indices, with zeros everywhere else.

    >>> pooled = tnn.MaxPool2d(2, return_indices=True)(tcore.ones(1, 4, 4))
    >>> tuple(tnn.MaxUnpool2d(2)(*pooled).shape)
    (1, 4, 4)
    """

    _rank = 2


class MaxUnpool3d(_MaxUnpoolNd):
    """Puts the maxima of `MaxPool3d` back at their indices, with zeros everywhere else.

    >>> pooled = tnn.MaxPool3d(2, return_indices=True)(tcore.ones(1, 4, 4, 4))
    >>> tuple(tnn.MaxUnpool3d(2)(*pooled).shape)
    (1, 4, 4, 4)
    """

    _rank = 3
