"""Pooling that reduces to other ops: a sequence is pooled as an image of one row."""

from __future__ import annotations

import math
from collections.abc import Sequence

import tcore
from tcore import Tensor, ops
from tcore._composites.shuffles import has_channels_last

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
    if input.ndim == 4 and has_channels_last(input):
        return means.reshape(input.shape[0], 1, 1, input.shape[1]).permute(0, 3, 1, 2)
    return means


def adaptive_avg_pool1d(input: Tensor, output_size: Sizes) -> Tensor:
    return adaptive_avg_pool2d(_as_image(input), _pair("output_size", output_size)).squeeze(-2)


def adaptive_avg_pool3d(input: Tensor, output_size: Sizes) -> Tensor:
    if tuple(output_size) != (1, 1, 1) or input.ndim not in (4, 5):
        pooled: Tensor = ops._adaptive_avg_pool3d(input, output_size)
        return pooled
    means = input.mean((-3, -2, -1), keepdim=True)
    if input.ndim == 5 and has_channels_last(input):
        return means.reshape(input.shape[0], 1, 1, 1, input.shape[1]).movedim(-1, 1)
    return means


def max_pool3d_backward(
    grad_output: Tensor,
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None,
    padding: Sizes,
    dilation: Sizes,
    ceil_mode: bool,
    indices: Tensor,
) -> Tensor:
    outline = tcore.empty(input.shape, dtype=input.dtype, device="meta")
    shape = ops.max_pool3d(outline, kernel_size, stride, padding, dilation, ceil_mode).shape
    if grad_output.shape != shape:
        raise RuntimeError(
            f"the gradient must have the shape {tuple(shape)}, not {tuple(grad_output.shape)}"
        )
    gradient: Tensor = ops._max_pool_backward(grad_output, input, indices, 3)
    return gradient


def _check_sizes(rank: int, least: int, **lists: Sizes) -> None:
    for name, sizes in lists.items():
        if len(sizes) != rank or min(sizes) < least:
            raise RuntimeError(
                f"{name} must be {rank} integers of {least} or more, but it is {tuple(sizes)}"
            )


def _check_images(input: Tensor, rank: int) -> None:
    if input.ndim - rank not in (1, 2) or 0 in input.shape[-rank - 1 :]:
        raise RuntimeError(
            f"the input needs {rank + 1} dimensions that are not empty, after an optional batch, "
            f"but its shape is {tuple(input.shape)}"
        )


def _adaptive_max_pool(input: Tensor, rank: int, output_size: Sizes) -> tuple[Tensor, Tensor]:
    _check_sizes(rank, 0, output_size=output_size)
    values, indices = ops._adaptive_max_pool(input, output_size)
    return values, indices


def adaptive_max_pool1d(input: Tensor, output_size: Sizes) -> tuple[Tensor, Tensor]:
    values, indices = _adaptive_max_pool(_as_image(input), 2, _pair("output_size", output_size))
    return values.squeeze(-2), indices.squeeze(-2)


def adaptive_max_pool2d(input: Tensor, output_size: Sizes) -> tuple[Tensor, Tensor]:
    return _adaptive_max_pool(input, 2, output_size)


def adaptive_max_pool3d(input: Tensor, output_size: Sizes) -> tuple[Tensor, Tensor]:
    return _adaptive_max_pool(input, 3, output_size)


def _window_starts(samples: Tensor, last: int, count: int) -> Tensor:
    """Graham's pseudorandom sequence (2014): from 0 to `last`, in steps as even as can be."""
    ends = samples.new_full((*samples.shape[:-1], min(count, 1)), last, dtype=tcore.int64)
    if count < 2:
        return ends
    step = samples.new_full((), last) / (count - 1)
    numbers = tcore.arange(count - 1, dtype=samples.dtype, device=samples.device)
    return tcore.cat([((numbers + samples) * step).long() - (samples * step).long(), ends], -1)


def _fractional_max_pool(
    input: Tensor, kernel: Sizes, output_size: Sizes, samples: Tensor, order: Sizes
) -> tuple[Tensor, Tensor]:
    """`order` gives, for each pooled dimension, which of a channel's samples places its windows."""
    rank = len(order)
    _check_sizes(rank, 1, kernel_size=kernel)
    _check_sizes(rank, 0, output_size=output_size)
    _check_images(input, rank)
    if not input.is_floating_point():
        raise NotImplementedError(f"the input must be floating point, but it is {input.dtype}")
    leading, sizes = input.shape[:-rank], input.shape[-rank:]
    room = [size - width + (rank == 2) for size, width in zip(sizes, kernel, strict=True)]
    if any(wanted > most for wanted, most in zip(output_size, room, strict=True)):
        raise RuntimeError(
            f"an input of {tuple(sizes)} has room for {tuple(room)} windows of {tuple(kernel)}, "
            f"but output_size is {tuple(output_size)}"
        )
    batch, channels = math.prod(leading[:-1]), leading[-1]
    fits = samples.shape[1:] == (channels, rank) and samples.shape[0] >= batch
    if not fits or samples.dtype != input.dtype:
        raise RuntimeError(
            f"the random samples must be {input.dtype} of shape {(batch, channels, rank)}, "
            f"but they are {samples.dtype} of shape {tuple(samples.shape)}"
        )
    # Find the maximum of the window at every position, and keep those that the samples choose.
    pool = ops.max_pool2d_with_indices if rank == 2 else ops.max_pool3d_with_indices
    indices = pool(input.detach().contiguous(), kernel, 1)[1]
    for axis, count in enumerate(output_size):
        dim, own = axis - rank, samples.detach()[:batch, :, order[axis], None]
        starts = _window_starts(own, indices.shape[dim] - 1, count)
        starts = starts.view(*leading, *(count if i == axis else 1 for i in range(rank)))
        shape = list(indices.shape)
        shape[dim] = count
        indices = indices.gather(dim, starts.expand(shape))
    return input.flatten(-rank).gather(-1, indices.flatten(-rank)).view(indices.shape), indices


def fractional_max_pool2d(
    input: Tensor, kernel_size: Sizes, output_size: Sizes, random_samples: Tensor
) -> tuple[Tensor, Tensor]:
    return _fractional_max_pool(input, kernel_size, output_size, random_samples, (1, 0))


def fractional_max_pool3d(
    input: Tensor, kernel_size: Sizes, output_size: Sizes, random_samples: Tensor
) -> tuple[Tensor, Tensor]:
    return _fractional_max_pool(input, kernel_size, output_size, random_samples, (0, 1, 2))


def _max_unpool(input: Tensor, indices: Tensor, rank: int, output_size: Sizes) -> Tensor:
    _check_sizes(rank, 0, output_size=output_size)
    _check_images(input, rank)
    if indices.dtype != tcore.int64 or indices.shape != input.shape:
        raise RuntimeError(
            f"indices must be int64 of the input's shape {tuple(input.shape)}, "
            f"but they are {indices.dtype} of shape {tuple(indices.shape)}"
        )
    planes = input.new_zeros((*input.shape[:-rank], math.prod(output_size)))
    planes.scatter_(-1, indices.flatten(-rank), input.flatten(-rank))
    return planes.view(*input.shape[:-rank], *output_size)


def max_unpool2d(input: Tensor, indices: Tensor, output_size: Sizes) -> Tensor:
    images = _max_unpool(input, indices, 2, output_size)
    if input.ndim == 4 and has_channels_last(input):
        return images.contiguous(memory_format=tcore.channels_last)
    return images


def max_unpool3d(
    input: Tensor, indices: Tensor, output_size: Sizes, stride: Sizes, padding: Sizes
) -> Tensor:
    _check_sizes(3, 1, stride=stride)
    _check_sizes(3, 0, padding=padding)
    return _max_unpool(input, indices, 3, output_size)
