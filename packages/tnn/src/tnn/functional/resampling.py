"""Resizing and warping images."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from typing import Any

from tcore import Tensor, ops
from tcore.overrides import composite

__all__ = [
    "GRID_SAMPLE_INTERPOLATION_MODES",
    "GRID_SAMPLE_PADDING_MODES",
    "affine_grid",
    "grid_sample",
    "interpolate",
    "upsample",
    "upsample_bilinear",
    "upsample_nearest",
]

Sizes = int | Sequence[int]
Factors = float | Sequence[float]

GRID_SAMPLE_INTERPOLATION_MODES = {"bilinear": 0, "nearest": 1, "bicubic": 2}
GRID_SAMPLE_PADDING_MODES = {"zeros": 0, "border": 1, "reflection": 2}

# The op for each mode and number of resized dimensions.
_RESIZES = {
    **{("nearest", rank): f"upsample_nearest{rank}d" for rank in (1, 2, 3)},
    **{("nearest-exact", rank): f"_upsample_nearest_exact{rank}d" for rank in (1, 2, 3)},
    **{("area", rank): f"adaptive_avg_pool{rank}d" for rank in (1, 2, 3)},
    ("linear", 1): "upsample_linear1d",
    ("bilinear", 2): "upsample_bilinear2d",
    ("trilinear", 3): "upsample_trilinear3d",
    ("bicubic", 2): "upsample_bicubic2d",
    ("lanczos", 2): "_upsample_lanczos2d_aa",
}
_ANTIALIASED = {
    ("bilinear", 2): "_upsample_bilinear2d_aa",
    ("bicubic", 2): "_upsample_bicubic2d_aa",
    ("lanczos", 2): "_upsample_lanczos2d_aa",
}
_WITHOUT_CORNERS = ("nearest", "nearest-exact", "area")


def _for_each_dimension(name: str, value: Any, input: Tensor) -> Any:
    rank = input.dim() - 2
    if not isinstance(value, (list, tuple)):
        return None if value is None else [value] * rank
    if len(value) != rank:
        raise ValueError(
            f"interpolate: {name} {tuple(value)} needs an item for each dimension after the batch "
            f"and the channels of {tuple(input.shape)}"
        )
    return value


def _resize_op(input: Tensor, mode: str, align_corners: bool | None, antialias: bool) -> Any:
    key = (mode, input.dim() - 2)
    if align_corners is not None and mode in _WITHOUT_CORNERS:
        raise ValueError(f"interpolate: the mode {mode!r} takes no {align_corners=}")
    if antialias and key not in _ANTIALIASED:
        raise ValueError(
            "interpolate: antialias needs 4 dimensions and bilinear, bicubic or lanczos, "
            f"got {mode!r} for the shape {tuple(input.shape)}"
        )
    if key not in _RESIZES:
        known = [name for name, rank in _RESIZES if rank == key[1]] or "3, 4 or 5 dimensions"
        raise NotImplementedError(
            f"interpolate: there is no mode {mode!r} for the shape {tuple(input.shape)}; "
            f"use {known}"
        )
    if mode == "lanczos" and (align_corners or not antialias):
        raise ValueError(
            "interpolate: lanczos needs antialias=True and corners that are not aligned, "
            f"got {antialias=} and {align_corners=}"
        )
    return getattr(ops, (_ANTIALIASED if antialias else _RESIZES)[key])


@composite
def interpolate(
    input: Tensor,
    size: Sizes | None = None,
    scale_factor: Factors | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """Resize the dimensions after the batch and the channels, to `size` or by `scale_factor`.

    `mode` is nearest, nearest-exact, area, linear, bilinear, trilinear, bicubic or lanczos.
    `align_corners` matches the centres of the end pixels instead of their outer edges.
    `recompute_scale_factor` places samples by the rounded sizes instead of by the factor.

    >>> tnn.functional.interpolate(tcore.tensor([[[0.0, 4.0]]]), scale_factor=2, mode="linear")
    tensor([[[0., 1., 3., 4.]]])
    """
    if (size is None) == (scale_factor is None) or (recompute_scale_factor and size is not None):
        raise ValueError(
            "interpolate: give either a size, or a scale_factor that may be recomputed, "
            f"got {size=}, {scale_factor=} and {recompute_scale_factor=}"
        )
    sizes = _for_each_dimension("size", size, input)
    factors = _for_each_dimension("scale_factor", scale_factor, input)
    resize = _resize_op(input, mode, align_corners, antialias)
    if factors is not None and (recompute_scale_factor or mode == "area"):
        pairs = zip(input.shape[2:], factors, strict=True)
        sizes, factors = [math.trunc(old * factor) for old, factor in pairs], None
    corners = () if mode in _WITHOUT_CORNERS else (bool(align_corners),)
    result: Tensor = (
        resize(input, sizes) if mode == "area" else resize.vec(input, sizes, *corners, factors)
    )
    return result


def _warn_of_older_name(name: str) -> None:
    warnings.warn(f"{name} is deprecated: call interpolate", stacklevel=3)


def upsample(
    input: Tensor,
    size: Sizes | None = None,
    scale_factor: Factors | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
) -> Tensor:
    """A deprecated name for `interpolate`."""
    _warn_of_older_name("upsample")
    return interpolate(input, size, scale_factor, mode, align_corners)


def upsample_nearest(
    input: Tensor, size: Sizes | None = None, scale_factor: Factors | None = None
) -> Tensor:
    """A deprecated name for `interpolate` in its default mode."""
    _warn_of_older_name("upsample_nearest")
    return interpolate(input, size, scale_factor)


def upsample_bilinear(
    input: Tensor, size: Sizes | None = None, scale_factor: Factors | None = None
) -> Tensor:
    """A deprecated name for bilinear `interpolate` with aligned corners."""
    _warn_of_older_name("upsample_bilinear")
    return interpolate(input, size, scale_factor, "bilinear", True)


def _aligns(name: str, align_corners: bool | None) -> bool:
    if align_corners is None:
        warnings.warn(
            f"{name}: align_corners was not given, so it is False; "
            "code written before PyTorch 1.3 expects True",
            stacklevel=3,
        )
    return bool(align_corners)


@composite
def grid_sample(
    input: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = None,
) -> Tensor:
    """Sample images or volumes at the points of `grid`, whose last dimension is (x, y[, z]).

    The input spans -1 to 1. Beyond it lie zeros, its border or its reflection, by `padding_mode`.
    `mode` is bilinear, nearest or, for images, bicubic.

    >>> image, point = tcore.tensor([[[[0.0, 4.0]]]]), tcore.tensor([[[[0.5, 0.0]]]])
    >>> tnn.functional.grid_sample(image, point, align_corners=True)
    tensor([[[[3.]]]])
    """
    modes, paddings = GRID_SAMPLE_INTERPOLATION_MODES, GRID_SAMPLE_PADDING_MODES
    if mode not in modes or padding_mode not in paddings:
        raise ValueError(
            f"grid_sample: mode must be in {tuple(modes)} and padding_mode in {tuple(paddings)}, "
            f"got {mode!r} and {padding_mode!r}"
        )
    aligns = _aligns("grid_sample", align_corners)
    return ops.grid_sampler(input, grid, modes[mode], paddings[padding_mode], aligns)


@composite
def affine_grid(theta: Tensor, size: Sequence[int], align_corners: bool | None = None) -> Tensor:
    """A grid for `grid_sample`, from (N, 2, 3) or (N, 3, 4) matrices and the output's shape.

    >>> tnn.functional.affine_grid(tcore.eye(2, 3)[None], (1, 1, 1, 2), False).tolist()
    [[[[-0.5, 0.0], [0.5, 0.0]]]]
    """
    aligns, rank = _aligns("affine_grid", align_corners), len(size) - 2
    if rank not in (2, 3):
        raise NotImplementedError(f"affine_grid: size needs 4 or 5 items, got {tuple(size)}")
    is_empty = any(length <= 0 for length in size)
    if not theta.is_floating_point() or theta.shape[1:] != (rank, rank + 1) or is_empty:
        raise ValueError(
            f"affine_grid: needs floating-point matrices of shape (N, {rank}, {rank + 1}) and "
            f"positive sizes, got {theta.dtype} of shape {tuple(theta.shape)} and {tuple(size)}"
        )
    if aligns and 1 in size[2:]:
        warnings.warn(
            f"affine_grid: {tuple(size)} has a side of one pixel, with no corners to align; "
            "its coordinate is 0",
            stacklevel=2,
        )
    return ops.affine_grid_generator(theta, size, aligns)
