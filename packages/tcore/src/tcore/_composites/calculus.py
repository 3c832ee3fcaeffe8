"""Differences, derivatives and integrals of sampled functions."""

from __future__ import annotations

from collections.abc import Sequence

import tcore
from tcore import Tensor, ops
from tcore._composites.views import require_rank, wrap_dim, wrap_dims
from tcore._slabs import fill_by_slabs, is_large_plain, outermost_dim, spans
from tcore._widening import HALVES, Slabs, alike, slabbed, wide, widens_itself


def _neighbours(input: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    return ops.slice(input, dim, None, -1), ops.slice(input, dim, 1)


def _along(vector: Tensor, dim: int, rank: int) -> Tensor:
    return vector.view([vector.numel()] + [1] * (rank - 1 - dim))


def diff(input: Tensor, n: int, dim: int, prepend: Tensor | None, append: Tensor | None) -> Tensor:
    require_rank(input, 1)
    dim = wrap_dim(dim, input.ndim)
    if n < 0:
        raise RuntimeError(f"n must not be negative, but it is {n}")
    parts = [part for part in (prepend, input, append) if part is not None]
    if len({(part.ndim, part.shape[:dim], part.shape[dim + 1 :]) for part in parts}) > 1:
        shapes = [tuple(part.shape) for part in parts]
        raise RuntimeError(f"the shapes {shapes} may differ only in dimension {dim}")
    if n and len(parts) > 1:
        input = tcore.cat(parts, dim)
    if not n or not input.shape[dim]:
        return input.clone(memory_format=tcore.contiguous_format)
    for _ in range(min(n, input.shape[dim])):
        earlier, later = _neighbours(input, dim)
        input = later != earlier if input.dtype == tcore.bool else later - earlier
    return input


def _derivative(f: Tensor, spacing: Tensor | complex, dim: int, edge_order: int) -> Tensor:
    """From the parabola through each three neighbouring samples, in Newton's form."""
    if not isinstance(spacing, Tensor):
        inside = (ops.slice(f, dim, 2) - ops.slice(f, dim, None, -2)) / (2 * spacing)
        first = diff(f.narrow(dim, 0, 2), 1, dim, None, None) / spacing
        last = diff(f.narrow(dim, -2, 2), 1, dim, None, None) / spacing
    else:
        steps = _along(spacing.diff(), dim, f.ndim)
        slopes = f.diff(dim=dim) / steps
        (before, after), (left, right) = _neighbours(steps, 0), _neighbours(slopes, dim)
        inside = (left * after + right * before) / (before + after)
        first, last = slopes.narrow(dim, 0, 1), slopes.narrow(dim, -1, 1)
    if edge_order == 2:
        # A parabola's slope over an interval is the mean of its derivatives at the two ends.
        first, last = 2 * first - inside.narrow(dim, 0, 1), 2 * last - inside.narrow(dim, -1, 1)
    return tcore.cat([first, inside, last], dim)


def _half_derivative(f: Tensor, spacing: Tensor | complex, dim: int, edge_order: int) -> Tensor:
    """`_derivative` in float32, a slab at a time."""
    cut = outermost_dim(f, 32)

    def slab(start: int, length: int) -> Tensor:
        halo = 2 if cut == dim else 0  # the neighbours that the slab's ends depend on
        low, high = max(start - halo, 0), start + length + halo
        steps = spacing
        if isinstance(steps, Tensor):
            steps = wide(steps[low:high] if halo else steps)
        part = _derivative(wide(ops.slice(f, cut, low, high)), steps, dim, edge_order)
        return part.narrow(cut, start - low, length)

    return fill_by_slabs(tcore.empty_like(f), cut, slab)


def _any_derivative(f: Tensor, spacing: Tensor | complex, dim: int, edge_order: int) -> Tensor:
    is_half = f.dtype in HALVES
    keeps_dtype = is_half and tcore.result_type(f, spacing) == f.dtype
    if keeps_dtype and is_large_plain(f, spacing):
        return _half_derivative(f, spacing, dim, edge_order)
    steps = wide(spacing) if isinstance(spacing, Tensor) else spacing
    return _derivative(wide(f), steps, dim, edge_order)


@widens_itself
def gradient(
    input: Tensor,
    spacing: complex | Sequence[float] | Sequence[Tensor] | None,
    dim: Sequence[int] | None,
    edge_order: int,
) -> list[Tensor]:
    if input.dtype in (tcore.uint8, tcore.bool):
        raise RuntimeError(f"differences need a signed dtype, not {input.dtype}")
    dims = list(range(input.ndim)) if dim is None else wrap_dims(dim, input.ndim)
    if edge_order not in (1, 2):
        raise RuntimeError(f"edge_order must be 1 or 2, not {edge_order}")
    spacings: Sequence[Tensor | complex] = (
        spacing
        if isinstance(spacing, Sequence)
        else [1 if spacing is None else spacing] * len(dims)
    )
    if len(spacings) != len(dims):
        raise RuntimeError(f"spacing has {len(spacings)} entries for {len(dims)} dimensions")
    for d, entry in zip(dims, spacings, strict=True):
        size = input.size(d)
        if size <= edge_order:
            raise RuntimeError(
                f"edge_order={edge_order} needs {edge_order + 1} samples, "
                f"but dimension {d} has {size}"
            )
        if isinstance(entry, Tensor) and entry.shape != (size,):
            raise RuntimeError(
                f"the coordinates of dimension {d} must have shape ({size},), "
                f"not {tuple(entry.shape)}"
            )
    return [_any_derivative(input, s, d, edge_order) for d, s in zip(dims, spacings, strict=True)]


def _areas(y: Tensor, x: Tensor | complex, dim: int) -> Tensor:
    """Twice the area of each trapezoid."""
    if y.dtype == tcore.bool or (isinstance(x, Tensor) and x.dtype == tcore.bool):
        raise RuntimeError("cannot integrate bools; convert them to numbers first")
    size, dim = y.size(dim), wrap_dim(dim, y.ndim)
    left, right = _neighbours(wide(y), dim)
    if not isinstance(x, Tensor):
        if isinstance(x, bool | complex):
            raise RuntimeError(f"dx must be a real number, not {x}")
        sums = left + right
        return sums.mul_(float(x)) if sums.is_floating_point() else sums * float(x)
    if x.ndim == 1:
        if x.numel() != size:
            raise RuntimeError(f"x has {x.numel()} points, but y has {size} in dimension {dim}")
        x = _along(x, dim, y.ndim)
    x = x.view((1,) * (y.ndim - x.ndim) + tuple(x.shape))
    starts, ends = _neighbours(wide(x), dim)
    return (left + right) * (ends - starts)


def _lanes(y: Tensor, x: Tensor | complex, dim: int) -> Slabs | None:
    return alike(y, x, along=(dim,)) if isinstance(x, Tensor) and x.ndim != 1 else Slabs(1, (dim,))


@widens_itself
@slabbed(lambda y, x, dim: _lanes(y, x, dim) if isinstance(x, Tensor) else None)
def trapezoid(y: Tensor, x: Tensor | complex, dim: int) -> Tensor:
    if y.size(dim) == 0:
        return y.sum(dim, dtype=y.dtype)
    dim = wrap_dim(dim, y.ndim)
    if isinstance(x, Tensor) and x.shape == y.shape == (y.numel(),) and is_large_plain(y, x):
        pieces = [slice(start, start + n + 1) for start, n in spans(len(y) - 1, 16)]
        return tcore.stack([_areas(y[piece], x[piece], 0).sum() for piece in pieces]).sum() / 2
    if isinstance(x, Tensor) or y.shape[dim] < 3:
        return _areas(y, x, dim).sum(dim) / 2
    # Evenly spaced, each inner sample counts once and each end by half.
    ends = _areas(ops.slice(y, dim, step=y.shape[dim] - 1), x, dim).squeeze(dim)
    dtype = ends.dtype if y.is_floating_point() else None
    return ops.slice(y, dim, 1, -1).sum(dim, dtype=dtype) * x + ends / 2


@widens_itself
@slabbed(_lanes)
def cumulative_trapezoid(y: Tensor, x: Tensor | complex, dim: int) -> Tensor:
    return _areas(y, x, dim).cumsum(wrap_dim(dim, y.ndim)) / 2
