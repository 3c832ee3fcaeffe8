"""Pooling."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import tcore
from tcore import Tensor, ops
from tcore.overrides import composite
from tnn._tracing import is_tracing

__all__ = [
    "adaptive_avg_pool1d",
    "adaptive_avg_pool2d",
    "adaptive_avg_pool3d",
    "adaptive_max_pool1d",
    "adaptive_max_pool1d_with_indices",
    "adaptive_max_pool2d",
    "adaptive_max_pool2d_with_indices",
    "adaptive_max_pool3d",
    "adaptive_max_pool3d_with_indices",
    "avg_pool1d",
    "avg_pool2d",
    "avg_pool3d",
    "fractional_max_pool2d",
    "fractional_max_pool2d_with_indices",
    "fractional_max_pool3d",
    "fractional_max_pool3d_with_indices",
    "lp_pool1d",
    "lp_pool2d",
    "lp_pool3d",
    "max_pool1d",
    "max_pool1d_with_indices",
    "max_pool2d",
    "max_pool2d_with_indices",
    "max_pool3d",
    "max_pool3d_with_indices",
    "max_unpool1d",
    "max_unpool2d",
    "max_unpool3d",
]

Sizes = int | Sequence[int]
OutputSize = int | Sequence[int | None]
Ratios = float | Sequence[float]

avg_pool1d = ops.avg_pool1d
avg_pool2d = ops.avg_pool2d
avg_pool3d = ops.avg_pool3d
adaptive_avg_pool1d = ops.adaptive_avg_pool1d


@composite
def max_pool1d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The maximum of each window of the last dimension, and on request its position.

    >>> tnn.functional.max_pool1d(tcore.tensor([[1.0, 3.0, 4.0, 2.0]]), 2, return_indices=True)
    (tensor([[3., 4.]]), tensor([[1, 2]]))
    """
    window = (kernel_size, () if stride is None else stride, padding, dilation, ceil_mode)
    if return_indices:
        return tuple(ops.max_pool1d_with_indices(input, *window))
    return ops.max_pool1d(input, *window)


@composite
def max_pool2d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The maximum of each window of an image, and on request its flat position in the image.

    >>> tnn.functional.max_pool2d(tcore.arange(8.0).view(1, 2, 4), 2)
    tensor([[[5., 7.]]])
    """
    window = (kernel_size, () if stride is None else stride, padding, dilation, ceil_mode)
    if return_indices:
        return tuple(ops.max_pool2d_with_indices(input, *window))
    return ops.max_pool2d(input, *window)


@composite
def max_pool3d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The maximum of each window of a volume, and on request its flat position in the volume.

    >>> tnn.functional.max_pool3d(tcore.arange(8.0).view(1, 2, 2, 2), 2)
    tensor([[[[7.]]]])
    """
    window = (kernel_size, () if stride is None else stride, padding, dilation, ceil_mode)
    if return_indices:
        return tuple(ops.max_pool3d_with_indices(input, *window))
    return ops.max_pool3d(input, *window)


def _each(rank: int, value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, Sequence) else (value,) * rank


def _output_size(name: str, input: Tensor, output_size: OutputSize) -> Sizes:
    """`output_size` with the input's own size in place of each None."""
    if not isinstance(output_size, Sequence):
        return output_size
    if input.dim() <= len(output_size):
        raise ValueError(
            f"{name}: output_size {tuple(output_size)} needs an input with channels "
            f"before those dimensions, got shape {tuple(input.shape)}"
        )
    pairs = zip(output_size, input.shape[input.dim() - len(output_size) :], strict=True)
    return [old if new is None else new for new, old in pairs]


@composite
def adaptive_avg_pool2d(input: Tensor, output_size: OutputSize) -> Tensor:
    """Average an image down to `output_size`, where None keeps a dimension as it is.

    >>> tnn.functional.adaptive_avg_pool2d(tcore.arange(4.0).view(1, 2, 2), (None, 1)).tolist()
    [[[0.5], [2.5]]]
    """
    return ops.adaptive_avg_pool2d(input, _output_size("adaptive_avg_pool2d", input, output_size))


@composite
def adaptive_avg_pool3d(input: Tensor, output_size: OutputSize) -> Tensor:
    """Average a volume down to `output_size`, where None keeps a dimension as it is.

    >>> tnn.functional.adaptive_avg_pool3d(tcore.arange(8.0).view(1, 2, 2, 2), 1)
    tensor([[[[3.5000]]]])
    """
    return ops.adaptive_avg_pool3d(input, _output_size("adaptive_avg_pool3d", input, output_size))


@composite
def adaptive_max_pool1d(input: Tensor, output_size: Sizes, return_indices: bool = False) -> Any:
    """The maxima of `output_size` windows that cover a sequence, and on request their positions.

    >>> tnn.functional.adaptive_max_pool1d(tcore.tensor([[1.0, 7.0, 3.0, 4.0]]), 2)
    tensor([[7., 4.]])
    """
    pooled = ops.adaptive_max_pool1d(input, output_size)
    return pooled if return_indices else pooled[0]


@composite
def adaptive_max_pool2d(
    input: Tensor, output_size: OutputSize, return_indices: bool = False
) -> Any:
    """As `adaptive_max_pool1d`, for an image. None in `output_size` keeps a dimension.

    >>> tuple(tnn.functional.adaptive_max_pool2d(tcore.ones(1, 5, 5), 2).shape)
    (1, 2, 2)
    """
    pooled = ops.adaptive_max_pool2d(input, _output_size("adaptive_max_pool2d", input, output_size))
    return pooled if return_indices else pooled[0]


@composite
def adaptive_max_pool3d(
    input: Tensor, output_size: OutputSize, return_indices: bool = False
) -> Any:
    """As `adaptive_max_pool1d`, for a volume. None in `output_size` keeps a dimension.

    >>> tuple(tnn.functional.adaptive_max_pool3d(tcore.ones(1, 5, 5, 5), 2).shape)
    (1, 2, 2, 2)
    """
    pooled = ops.adaptive_max_pool3d(input, _output_size("adaptive_max_pool3d", input, output_size))
    return pooled if return_indices else pooled[0]


def _fractional_settings(
    rank: int,
    input: Tensor,
    output_size: Sizes | None,
    ratio: Ratios | None,
    samples: Tensor | None,
) -> tuple[Sizes, Tensor]:
    if output_size is None:
        if ratio is None or len(_each(rank, ratio)) != rank:
            raise ValueError(
                f"fractional_max_pool{rank}d: needs an output_size, or an output_ratio of one or "
                f"{rank} numbers, got {ratio}"
            )
        output_size = [int(input.size(i - rank) * r) for i, r in enumerate(_each(rank, ratio))]
    if samples is None:
        shape = (input.size(0) if input.dim() > rank + 1 else 1, input.size(-rank - 1), rank)
        samples = tcore.rand(shape, dtype=input.dtype, device=input.device)
    return output_size, samples


@composite
def fractional_max_pool2d(
    input: Tensor,
    kernel_size: Sizes,
    output_size: Sizes | None = None,
    output_ratio: Ratios | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> Any:
    """Max pooling over windows placed at random, down to `output_size` or by `output_ratio`.

    >>> tuple(tnn.functional.fractional_max_pool2d(tcore.ones(1, 10, 10), 2, 7).shape)
    (1, 7, 7)
    """
    settings = _fractional_settings(2, input, output_size, output_ratio, _random_samples)
    pooled = ops.fractional_max_pool2d(input, kernel_size, *settings)
    return pooled if return_indices else pooled[0]


@composite
def fractional_max_pool3d(
    input: Tensor,
    kernel_size: Sizes,
    output_size: Sizes | None = None,
    output_ratio: Ratios | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> Any:
    """As `fractional_max_pool2d`, for a volume.

    >>> tuple(tnn.functional.fractional_max_pool3d(tcore.ones(1, 10, 10, 10), 2, 7).shape)
    (1, 7, 7, 7)
    """
    settings = _fractional_settings(3, input, output_size, output_ratio, _random_samples)
    pooled = ops.fractional_max_pool3d(input, kernel_size, *settings)
    return pooled if return_indices else pooled[0]


def _with_indices(pool: Callable[..., Any], position: int) -> Callable[..., tuple[Tensor, Tensor]]:
    """`pool` with its argument `return_indices`, which is at `position`, always true."""

    def pool_with_indices(*args: Any, **kwargs: Any) -> Any:
        if len(args) > position:
            return pool(*args[:position], True, *args[position + 1 :], **kwargs)
        return pool(*args, **kwargs | {"return_indices": True})

    pool_with_indices.__name__ = pool_with_indices.__qualname__ = f"{pool.__name__}_with_indices"
    pool_with_indices.__doc__ = f"`{pool.__name__}`, always with the positions of the maxima."
    return pool_with_indices


max_pool1d_with_indices = _with_indices(max_pool1d, 6)
max_pool2d_with_indices = _with_indices(max_pool2d, 6)
max_pool3d_with_indices = _with_indices(max_pool3d, 6)
adaptive_max_pool1d_with_indices = _with_indices(adaptive_max_pool1d, 2)
adaptive_max_pool2d_with_indices = _with_indices(adaptive_max_pool2d, 2)
adaptive_max_pool3d_with_indices = _with_indices(adaptive_max_pool3d, 2)
fractional_max_pool2d_with_indices = _with_indices(fractional_max_pool2d, 4)
fractional_max_pool3d_with_indices = _with_indices(fractional_max_pool3d, 4)


def _lp_pool(
    rank: int, input: Tensor, p: float, kernel_size: Sizes, stride: Sizes | None, ceil_mode: bool
) -> Tensor:
    window = (kernel_size, () if stride is None else stride, 0)
    if math.isinf(p):
        sign, pool = math.copysign(1, p), getattr(ops, f"max_pool{rank}d")
        extremes: Tensor = pool(input.abs() * sign, *window, 1, ceil_mode)
        return extremes * sign
    means: Tensor = getattr(ops, f"avg_pool{rank}d")(input.pow(p), *window, ceil_mode)
    # The root has no slope at zero, where this gives the gradient 0 instead of NaN.
    area: int = math.prod(_each(rank, kernel_size))
    return (means.sign() * means.abs().relu() * area).pow(1.0 / p)


@composite
def lp_pool1d(
    input: Tensor,
    norm_type: float,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    ceil_mode: bool = False,
) -> Tensor:
    """The root of each window's sum of powers, (sum of x ** p) ** (1 / p).

    >>> tnn.functional.lp_pool1d(tcore.tensor([[3.0, 4.0]]), 2, 2)
    tensor([[5.]])
    """
    return _lp_pool(1, input, norm_type, kernel_size, stride, ceil_mode)


@composite
def lp_pool2d(
    input: Tensor,
    norm_type: float,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    ceil_mode: bool = False,
) -> Tensor:
    """As `lp_pool1d`, over ([batch,] channels, height, width).

    >>> tnn.functional.lp_pool2d(tcore.ones(1, 2, 2), 2, 2)
    tensor([[[2.]]])
    """
    return _lp_pool(2, input, norm_type, kernel_size, stride, ceil_mode)


@composite
def lp_pool3d(
    input: Tensor,
    norm_type: float,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    ceil_mode: bool = False,
) -> Tensor:
    """As `lp_pool1d`, over ([batch,] channels, depth, height, width).

    >>> tnn.functional.lp_pool3d(tcore.ones(1, 2, 2, 2), 1, 2)
    tensor([[[[8.]]]])
    """
    return _lp_pool(3, input, norm_type, kernel_size, stride, ceil_mode)


def _unpooled_size(
    rank: int,
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None,
    padding: Sizes,
    output_size: Sequence[int] | None,
) -> list[int]:
    name = f"max_unpool{rank}d"
    kernel, pads = _each(rank, kernel_size), _each(rank, padding)
    steps = kernel if stride is None else _each(rank, stride)
    if min(len(kernel), len(steps), len(pads)) < rank:
        raise IndexError(f"{name}: needs {rank} sizes in each of {kernel=}, {stride=}, {padding=}")
    usual = [(input.size(i - rank) - 1) * steps[i] + kernel[i] - 2 * pads[i] for i in range(rank)]
    sizes = usual if output_size is None else list(output_size)
    sizes = sizes[2:] if len(sizes) == rank + 2 else sizes
    if len(sizes) == rank and is_tracing():  # comparing them would tie the graph to the example
        return sizes
    if len(sizes) != rank or min(sizes) < 0:
        raise ValueError(f"{name}: needs {rank} output sizes of 0 or more, got {tuple(sizes)}")
    if output_size is not None and any(abs(sizes[i] - usual[i]) >= steps[i] for i in range(rank)):
        raise ValueError(
            f"{name}: output_size {tuple(sizes)} must differ from {tuple(usual)} by less than the "
            f"stride {steps}"
        )
    return sizes


@composite
def max_unpool1d(
    input: Tensor,
    indices: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    """Put maxima back at the `indices` that pooling gave, with zeros everywhere else.

    >>> tnn.functional.max_unpool1d(tcore.tensor([[3.0, 4.0]]), tcore.tensor([[1, 2]]), 2)
    tensor([[0., 3., 4., 0.]])
    """
    size = _unpooled_size(1, input, kernel_size, stride, padding, output_size)
    return ops.max_unpool2d(input.unsqueeze(-1), indices.unsqueeze(-1), [*size, 1]).squeeze(-1)


@composite
def max_unpool2d(
    input: Tensor,
    indices: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    """As `max_unpool1d`, over ([batch,] channels, height, width).

    >>> pooled = tnn.functional.max_pool2d(tcore.ones(1, 4, 4), 2, return_indices=True)
    >>> tuple(tnn.functional.max_unpool2d(*pooled, 2).shape)
    (1, 4, 4)
    """
    size = _unpooled_size(2, input, kernel_size, stride, padding, output_size)
    return ops.max_unpool2d(input, indices, size)


@composite
def max_unpool3d(
    input: Tensor,
    indices: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    """As `max_unpool1d`, over ([batch,] channels, depth, height, width).

    >>> pooled = tnn.functional.max_pool3d(tcore.ones(1, 4, 4, 4), 2, return_indices=True)
    >>> tuple(tnn.functional.max_unpool3d(*pooled, 2).shape)
    (1, 4, 4, 4)
    """
    size = _unpooled_size(3, input, kernel_size, stride, padding, output_size)
    return ops.max_unpool3d(
        input, indices, size, kernel_size if stride is None else stride, padding
    )
