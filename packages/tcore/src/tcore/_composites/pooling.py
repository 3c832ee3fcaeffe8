"""Pooling that reduces to other ops: a sequence is pooled as an image of one row."""

from __future__ import annotations

from collections.abc import Sequence

import tcore
from tcore import Tensor, ops

Sizes = Sequence[int]


def _as_image(input: Tensor) -> Tensor:
    if input.ndim not in (2, 3):
        raise RuntimeError(
            "the input must be (channels, length) or (batch, channels, length), "
            f"but its shape is {tuple(input.shape)}"
        )
    return input.unsqueeze(-2)


def _pair(name: str, sizes: Sizes, for_height: int = 1) -> tuple[int, int]:
    if len(sizes) != 1:
        raise RuntimeError(f"{name} must be one integer, but it is {tuple(sizes)}")
    return for_height, sizes[0]


def _windows(
    kernel_size: Sizes, stride: Sizes | None, padding: Sizes
) -> tuple[Sizes, Sizes, Sizes]:
    kernel = _pair("kernel_size", kernel_size)
    return kernel, _pair("stride", stride) if stride else kernel, _pair("padding", padding, 0)


def max_pool1d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None,
    padding: Sizes,
    dilation: Sizes,
    ceil_mode: bool,
) -> Tensor:
    windows = _windows(kernel_size, stride, padding)
    # PyTorch keeps the channels innermost only when it records a gradient.
    recorded = input.requires_grad and tcore.is_grad_enabled()
    image = _as_image(input if recorded else input.contiguous())
    pooled: Tensor = ops.max_pool2d(image, *windows, _pair("dilation", dilation), ceil_mode)
    return pooled.squeeze(-2)


def max_pool1d_with_indices(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None,
    padding: Sizes,
    dilation: Sizes,
    ceil_mode: bool,
) -> tuple[Tensor, Tensor]:
    windows = _windows(kernel_size, stride, padding)
    values, indices = ops.max_pool2d_with_indices(
        _as_image(input), *windows, _pair("dilation", dilation), ceil_mode
    )
    return values.squeeze(-2), indices.squeeze(-2)


def avg_pool1d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None,
    padding: Sizes,
    ceil_mode: bool,
    count_include_pad: bool,
) -> Tensor:
    windows = _windows(kernel_size, stride, padding)
    pooled: Tensor = ops.avg_pool2d(_as_image(input), *windows, ceil_mode, count_include_pad)
    return pooled.squeeze(-2)


def adaptive_avg_pool2d(input: Tensor, output_size: Sizes) -> Tensor:
    if tuple(output_size) != (1, 1):
        pooled: Tensor = ops._adaptive_avg_pool2d(input, output_size)
        return pooled
    means = input.mean((-2, -1), keepdim=True)
    if input.ndim == 4 and input.stride(1) < input.stride(3):  # the channels stay innermost
        return means.reshape(input.shape[0], 1, 1, input.shape[1]).permute(0, 3, 1, 2)
    return means


def adaptive_avg_pool1d(input: Tensor, output_size: Sizes) -> Tensor:
    return adaptive_avg_pool2d(_as_image(input), _pair("output_size", output_size)).squeeze(-2)
