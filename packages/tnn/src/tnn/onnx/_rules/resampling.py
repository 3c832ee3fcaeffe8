"""Resizing, and sampling on a grid."""

from __future__ import annotations

import math
from typing import Any

import tcore
from tnn.onnx import _layout
from tnn.onnx._builder import Builder, Sym, Unsupported, fixed
from tnn.onnx._layout import along, arange, expand, flatten
from tnn.onnx._rules.table import rule


def _resize(x: Sym, sizes: list[Any], scales: list[float] | None, **options: Any) -> Sym:
    """By the scales if there are any, and otherwise to the sizes."""
    g, shape = x.g, [*x.sizes()[:2], *sizes]
    nothing = g.const([], tcore.float32) if g.opset < 13 else None
    if scales is None:
        return g.op("Resize", x, nothing, nothing, shape, shape=shape, **options)
    return g.op(
        "Resize", x, nothing, g.const([1, 1, *scales], tcore.float32), shape=shape, **options
    )


def _nearest(g: Builder, x: Sym, sizes: list[Any], scales: list[float], is_exact: bool) -> Sym:
    pairs = list(zip(x.sizes()[2:], sizes, strict=True))
    known = all(type(old) is type(new) is int for old, new in pairs)
    factors = scales or ([new / old for old, new in pairs] if known else [])
    if factors and all(factor in (1, 2, 4, 8, 16) for factor in factors):
        options = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        return _resize(x, sizes, factors, mode="nearest", **options)
    # Resize rounds otherwise, and so takes the neighbouring pixel now and then.
    for i, (old, new) in enumerate(pairs):
        step = g.const(old, tcore.float32) / g.const(new, tcore.float32)
        centres = arange(g, new).to(tcore.float32) + 0.5 * is_exact
        places = g.op("Floor", centres * (1 / scales[i] if scales else step)).to(tcore.int64)
        x = g.op("Gather", x, g.minimum(places, old - 1), axis=i + 2)
    return x


@rule("_resample")
def _resample(g: Builder, x: Sym, shape: Any, filter: str, align_corners: bool, scales: Any) -> Sym:
    sizes, scales = list(shape[2:]), fixed(scales, "scale_factor")
    if any(scales) and not all(scales):
        raise Unsupported("it needs a scale for every dimension, or for none")
    scales = scales if any(scales) else []
    if filter.startswith("nearest"):
        return _nearest(g, x, sizes, scales, filter == "nearest-exact")
    mode, _, antialias = filter.partition("-")
    if mode == "lanczos" or (antialias and align_corners):
        raise Unsupported(f"ONNX's Resize has no {filter} with align_corners={align_corners}")
    options: dict[str, Any] = {"antialias": 1, "exclude_outside": 1} if antialias else {}
    if mode == "cubic":
        options["cubic_coeff_a"] = -0.5 if antialias else -0.75
    options["coordinate_transformation_mode"] = "align_corners" if align_corners else "half_pixel"
    if align_corners or not scales:
        return _resize(x, sizes, None, mode=mode, **options)
    for old, new, scale in zip(x.sizes()[2:], sizes, scales, strict=True):
        if not float(scale * 64).is_integer():
            rounded = (g.const(old, tcore.float32) * scale).to(tcore.int64)
            g.require(g.equal(rounded, new), "a scale_factor gave the same size in float32")
    return _resize(x, sizes, scales, mode=mode, **options)


@rule("_resample_by")
def _resample_by(
    g: Builder, x: Sym, rank: int, sizes: Any, filter: str, align_corners: bool, scales: Any
) -> Sym:
    def scaled(size: Any, scale: float) -> Any:
        if float(scale).is_integer():
            return size * int(scale)
        if isinstance(size, Sym):
            return (size.to(tcore.float64) * scale).to(tcore.int64)
        return math.floor(size * scale)

    if sizes is None:
        sizes = list(map(scaled, x.sizes()[2:], fixed(scales, "scale_factor")))
    return _resample(g, x, [None, None, *sizes], filter, align_corners, scales or ())


@rule("grid_sampler grid_sampler_2d grid_sampler_3d")
def _grid_sample(
    g: Builder, x: Sym, grid: Sym, mode: int, padding: int, align_corners: bool
) -> Sym:
    if x.rank == 5 and g.opset < 20:
        raise Unsupported("it needs opset_version=20 or later, for volumes")
    prefix = "bi" * (g.opset < 20)
    return g.op(
        "GridSample",
        *(x, grid),
        mode=(f"{prefix}linear", "nearest", f"{prefix}cubic")[mode],
        padding_mode=("zeros", "border", "reflection")[padding],
        align_corners=int(align_corners),
    )


@rule("affine_grid_generator")
def _affine_grid(g: Builder, theta: Sym, shape: Any, align_corners: bool) -> Sym:
    sizes, coordinates = shape[2:], []
    for dim, size in enumerate(sizes):
        centred = (arange(g, size) * 2 - (size - 1)).to(theta.dtype)
        line = centred / g.const(g.maximum(size - 1, 1) if align_corners else size, theta.dtype)
        coordinates.append(expand(along(line, dim, len(sizes)), sizes))
    points = _layout.stack([*coordinates[::-1], _layout.full(g, sizes, 1, theta.dtype)], -1)
    return _layout.unflatten(flatten(points, 0, -2) @ _layout.transpose(theta), 1, sizes)
