"""Convolution layers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from tcore import Parameter, Tensor
from tnn import functional as F
from tnn.modules._layer import Device, DType, empty_parameter, optional_parameter, reset_by_fan_in
from tnn.modules.lazy import LazyModuleMixin
from tnn.modules.module import Module
from tnn.modules.utils import _ntuple, _reverse_repeat_tuple
from tnn.parameter import UninitializedParameter

__all__ = [
    "Conv1d",
    "Conv2d",
    "Conv3d",
    "ConvTranspose1d",
    "ConvTranspose2d",
    "ConvTranspose3d",
    "LazyConv1d",
    "LazyConv2d",
    "LazyConv3d",
    "LazyConvTranspose1d",
    "LazyConvTranspose2d",
    "LazyConvTranspose3d",
]

Sizes = int | Sequence[int]

_PADDING_MODES = ("zeros", "reflect", "replicate", "circular")


def _check_groups(name: str, in_channels: int, out_channels: int, groups: int) -> None:
    if groups <= 0 or in_channels % groups or out_channels % groups:
        raise ValueError(
            f"{name}: groups must be positive and divide {in_channels=} and {out_channels=}, "
            f"got {groups}"
        )


class _ConvNd(Module):
    _rank: ClassVar[int]
    bias: Parameter | None

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: tuple[int, ...],
        stride: tuple[int, ...],
        padding: str | tuple[int, ...],
        dilation: tuple[int, ...],
        transposed: bool,
        output_padding: tuple[int, ...],
        groups: int,
        bias: bool,
        padding_mode: str,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__()
        name = type(self).__name__
        _check_groups(name, in_channels, out_channels, groups)
        if padding_mode not in _PADDING_MODES:
            raise ValueError(
                f"{name}: padding_mode must be in {_PADDING_MODES}, got {padding_mode!r}"
            )
        self.in_channels = in_channels
        self.out_channels = out_channels
        self.kernel_size = kernel_size
        self.stride = stride
        self.padding = padding
        self.dilation = dilation
        self.transposed = transposed
        self.output_padding = output_padding
        self.groups = groups
        self.padding_mode = padding_mode
        self._reversed_padding_repeated_twice = self._explicit_padding()
        self.weight = empty_parameter(self._weight_shape(), device, dtype)
        self.register_parameter("bias", optional_parameter(bias, (out_channels,), device, dtype))
        self.reset_parameters()

    def _weight_shape(self) -> tuple[int, ...]:
        if self.transposed:
            return (self.in_channels, self.out_channels // self.groups, *self.kernel_size)
        return (self.out_channels, self.in_channels // self.groups, *self.kernel_size)

    def _explicit_padding(self) -> Sequence[int]:
        """The padding as `F.pad` takes it: before and after each dimension, the last first."""
        if not isinstance(self.padding, str):
            return _reverse_repeat_tuple(self.padding, 2)
        if self.padding == "valid":
            return [0, 0] * len(self.kernel_size)
        if self.padding != "same" or any(step != 1 for step in self.stride):
            raise ValueError(
                f"{type(self).__name__}: padding must be sizes, 'valid', or 'same' with stride 1, "
                f"got {self.padding!r} with stride {self.stride}"
            )
        totals = [d * (k - 1) for d, k in zip(self.dilation, self.kernel_size, strict=False)]
        return [side for total in reversed(totals) for side in (total // 2, total - total // 2)]

    def reset_parameters(self) -> None:
        reset_by_fan_in(self.weight, self.bias)

    def _convolve(
        self, convolve: Callable[..., Tensor], input: Tensor, weight: Tensor, bias: Tensor | None
    ) -> Tensor:
        if self.padding_mode == "zeros":
            return convolve(
                input, weight, bias, self.stride, self.padding, self.dilation, self.groups
            )
        padded = F.pad(input, self._reversed_padding_repeated_twice, self.padding_mode)
        return convolve(padded, weight, bias, self.stride, 0, self.dilation, self.groups)

    def forward(self, input: Tensor) -> Tensor:
        output: Tensor = self._conv_forward(input, self.weight, self.bias)
        return output

    def extra_repr(self) -> str:
        rank = len(self.kernel_size)
        values = vars(self) | {"bias": self.bias is not None}
        defaults = {
            "kernel_size": None,
            "stride": None,
            "padding": (0,) * rank,
            "dilation": (1,) * rank,
            "output_padding": (0,) * rank,
            "groups": 1,
            "bias": True,
            "padding_mode": "zeros",
        }
        shown = [f"{name}={values[name]}" for name in defaults if values[name] != defaults[name]]
        return ", ".join([str(self.in_channels), str(self.out_channels), *shown])


class _DirectConvNd(_ConvNd):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: str | Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        each = _ntuple(self._rank)
        super().__init__(
            in_channels,
            out_channels,
            each(kernel_size),
            each(stride),
            padding if isinstance(padding, str) else each(padding),
            each(dilation),
            False,
            each(0),
            groups,
            bias,
            padding_mode,
            device,
            dtype,
        )


class Conv1d(_DirectConvNd):
    """Cross-correlation over ([batch,] channels, length).

    >>> tuple(tnn.Conv1d(2, 4, 3)(tcore.ones(1, 2, 8)).shape)
    (1, 4, 6)
    """

    _rank = 1

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        return self._convolve(F.conv1d, input, weight, bias)


class Conv2d(_DirectConvNd):
    """Cross-correlation over ([batch,] channels, height, width).

    `padding` is a size, "valid" or "same". `padding_mode` is "zeros", "reflect", "replicate" or
    "circular". With `groups`, each group of outputs sees only its own group of inputs.

    >>> tuple(tnn.Conv2d(3, 8, 3, stride=2, padding=1)(tcore.ones(1, 3, 8, 8)).shape)
    (1, 8, 4, 4)
    """

    _rank = 2

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        return self._convolve(F.conv2d, input, weight, bias)


class Conv3d(_DirectConvNd):
    """Cross-correlation over ([batch,] channels, depth, height, width).

    >>> tuple(tnn.Conv3d(1, 2, 2)(tcore.ones(1, 3, 3, 3)).shape)
    (2, 2, 2, 2)
    """

    _rank = 3

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        return self._convolve(F.conv3d, input, weight, bias)


class _ConvTransposeNd(_ConvNd):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes = 0,
        output_padding: Sizes = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Sizes = 1,
        padding_mode: str = "zeros",
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        if padding_mode != "zeros":
            raise ValueError(
                f"{type(self).__name__}: padding_mode must be 'zeros', got {padding_mode!r}"
            )
        each = _ntuple(self._rank)
        window = (each(kernel_size), each(stride), each(padding), each(dilation))
        rest = (True, each(output_padding), groups, bias, padding_mode, device, dtype)
        settings = (in_channels, out_channels, *window, *rest)
        super().__init__(*settings)

    def _output_padding(
        self,
        input: Tensor,
        output_size: Sequence[int] | None,
        stride: Sequence[int],
        padding: Sequence[int],
        kernel_size: Sequence[int],
        num_spatial_dims: int,
        dilation: Sequence[int] | None = None,
    ) -> Sequence[int]:
        """What to add at the far ends, so that the result has `output_size`."""
        if output_size is None:
            return self.output_padding
        rank = num_spatial_dims
        wanted = output_size[-rank:] if len(output_size) == input.dim() else output_size
        spans = [(kernel_size[i] - 1) * (dilation[i] if dilation else 1) + 1 for i in range(rank)]
        least = [
            (input.size(i - rank) - 1) * stride[i] - 2 * padding[i] + spans[i] for i in range(rank)
        ]
        most = [size + stride[i] - 1 for i, size in enumerate(least)]
        if len(wanted) != rank or not all(least[i] <= wanted[i] <= most[i] for i in range(rank)):
            raise ValueError(
                f"{type(self).__name__}: for an input of shape {tuple(input.shape)}, output_size "
                f"must be from {tuple(least)} to {tuple(most)}, got {tuple(output_size)}"
            )
        return [size - low for size, low in zip(wanted, least, strict=True)]

    def forward(self, input: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        convolve = (F.conv_transpose1d, F.conv_transpose2d, F.conv_transpose3d)[self._rank - 1]
        steps: tuple[Any, Any] = (self.stride, self.padding)
        extra = self._output_padding(
            input, output_size, *steps, self.kernel_size, self._rank, self.dilation
        )
        return convolve(input, self.weight, self.bias, *steps, extra, self.groups, self.dilation)


class ConvTranspose1d(_ConvTransposeNd):
    """The adjoint of `Conv1d`. With a stride, a call may choose its `output_size`.

    >>> tuple(tnn.ConvTranspose1d(1, 3, 2, stride=2)(tcore.ones(1, 4), [9]).shape)
    (3, 9)
    """

    _rank = 1


class ConvTranspose2d(_ConvTransposeNd):
    """The adjoint of `Conv2d`. With a stride, a call may choose its `output_size`.

    >>> tuple(tnn.ConvTranspose2d(1, 3, 2, stride=2)(tcore.ones(1, 4, 4), [9, 9]).shape)
    (3, 9, 9)
    """

    _rank = 2


class ConvTranspose3d(_ConvTransposeNd):
    """The adjoint of `Conv3d`. With a stride, a call may choose its `output_size`.

    >>> tuple(tnn.ConvTranspose3d(1, 3, 2, stride=2)(tcore.ones(1, 4, 4, 4), [9, 9, 9]).shape)
    (3, 9, 9, 9)
    """

    _rank = 3


class _LazyConvXdMixin(LazyModuleMixin):
    weight: Parameter
    bias: Parameter | None

    def _defer(self: Any, out_channels: int, bias: bool, device: Device, dtype: DType) -> None:
        self.out_channels = out_channels
        self.weight = UninitializedParameter(device=device, dtype=dtype)
        if bias:
            self.bias = UninitializedParameter(device=device, dtype=dtype)

    def reset_parameters(self: Any) -> None:
        if not self.has_uninitialized_params() and self.in_channels:
            reset_by_fan_in(self.weight, self.bias)

    def initialize_parameters(self: Any, input: Tensor, *args: Any, **kwargs: Any) -> None:
        name, rank = type(self).__name__, self._rank
        if input.dim() - rank not in (1, 2):
            raise RuntimeError(
                f"{name}: needs {rank + 1} dimensions, or {rank + 2} with a batch, "
                f"got shape {tuple(input.shape)}"
            )
        if not self.has_uninitialized_params():  # a state dict has given the shapes
            whole, split = self.weight.shape[:2]
            self.in_channels = whole if self.transposed else split * self.groups
            return
        self.in_channels = input.shape[-rank - 1]
        _check_groups(name, self.in_channels, self.out_channels, self.groups)
        self.weight.materialize(self._weight_shape())
        if self.bias is not None:
            self.bias.materialize((self.out_channels,))
        self.reset_parameters()


class _LazyDirectConv(_LazyConvXdMixin):
    def __init__(
        self,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: str | Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__(0, 0, kernel_size, stride, padding, dilation, groups, False, padding_mode)
        self._defer(out_channels, bias, device, dtype)


class _LazyConvTranspose(_LazyConvXdMixin):
    def __init__(
        self,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes = 0,
        output_padding: Sizes = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Sizes = 1,
        padding_mode: str = "zeros",
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        window = (kernel_size, stride, padding, output_padding)
        super().__init__(0, 0, *window, groups, False, dilation, padding_mode)
        self._defer(out_channels, bias, device, dtype)


class LazyConv1d(_LazyDirectConv, Conv1d):
    """A `Conv1d` that takes `in_channels` from its first input.

    >>> tuple(tnn.LazyConv1d(5, 3)(tcore.ones(1, 4)).shape)
    (5, 2)
    """

    cls_to_become = Conv1d


class LazyConv2d(_LazyDirectConv, Conv2d):
    """A `Conv2d` that takes `in_channels` from its first input.

    >>> tuple(tnn.LazyConv2d(5, 3)(tcore.ones(1, 4, 4)).shape)
    (5, 2, 2)
    """

    cls_to_become = Conv2d


class LazyConv3d(_LazyDirectConv, Conv3d):
    """A `Conv3d` that takes `in_channels` from its first input.

    >>> tuple(tnn.LazyConv3d(5, 3)(tcore.ones(1, 4, 4, 4)).shape)
    (5, 2, 2, 2)
    """

    cls_to_become = Conv3d


class LazyConvTranspose1d(_LazyConvTranspose, ConvTranspose1d):
    """A `ConvTranspose1d` that takes `in_channels` from its first input.

    >>> tuple(tnn.LazyConvTranspose1d(5, 3)(tcore.ones(1, 4)).shape)
    (5, 6)
    """

    cls_to_become = ConvTranspose1d


class LazyConvTranspose2d(_LazyConvTranspose, ConvTranspose2d):
    """A `ConvTranspose2d` that takes `in_channels` from its first input.

    >>> tuple(tnn.LazyConvTranspose2d(5, 3)(tcore.ones(1, 4, 4)).shape)
    (5, 6, 6)
    """

    cls_to_become = ConvTranspose2d


class LazyConvTranspose3d(_LazyConvTranspose, ConvTranspose3d):
    """A `ConvTranspose3d` that takes `in_channels` from its first input.

    >>> tuple(tnn.LazyConvTranspose3d(5, 3)(tcore.ones(1, 4, 4, 4)).shape)
    (5, 6, 6, 6)
    """

    cls_to_become = ConvTranspose3d
