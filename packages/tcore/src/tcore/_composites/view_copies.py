"""Copies of views, copies with a view replaced, and tensors given another's geometry."""

from __future__ import annotations

from collections.abc import Sequence

import tcore
from tcore import Tensor, ops
from tcore._composites.views import may_overlap

Outputs = Sequence[Tensor] | None


def narrow_copy(input: Tensor, dim: int, start: int, length: int) -> Tensor:
    if dim >= input.ndim:
        raise RuntimeError(f"a tensor of shape {tuple(input.shape)} has no dimension {dim}")
    return input.narrow(dim, start, length).clone(memory_format=tcore.contiguous_format)


def _copies(parts: Sequence[Tensor], out: Outputs) -> list[Tensor] | None:
    # Copying first also protects the input from an `out` that overlaps it.
    copies = [part.clone(memory_format=tcore.contiguous_format) for part in parts]
    if out is None:
        return copies
    if len(out) != len(copies):
        raise RuntimeError(f"out= needs {len(copies)} tensors, not {len(out)}")
    for copy, target in zip(copies, out, strict=True):
        if copy.dtype != target.dtype:
            raise RuntimeError(f"the tensors of out= must be {copy.dtype}, not {target.dtype}")
        if tcore.is_grad_enabled() and (copy.requires_grad or target.requires_grad):
            raise RuntimeError("out= cannot be differentiated, but an argument requires a gradient")
    for copy, target in zip(copies, out, strict=True):
        ops.alias_copy(copy, out=target)
    return None


def split_copy(
    input: Tensor, sizes: int | Sequence[int], dim: int, out: Outputs = None
) -> list[Tensor] | None:
    return _copies(input.split(sizes, dim), out)


def unbind_copy(input: Tensor, dim: int, out: Outputs = None) -> list[Tensor] | None:
    return _copies(input.unbind(dim), out)


def _replace(view: Tensor, src: Tensor) -> None:
    if view.shape != src.shape:
        raise RuntimeError(f"src must have shape {tuple(view.shape)}, not {tuple(src.shape)}")
    view.copy_(src)


def diagonal_scatter(input: Tensor, src: Tensor, offset: int, dim1: int, dim2: int) -> Tensor:
    result = input.clone()
    _replace(result.diagonal(offset, dim1, dim2), src)
    return result


def _extent(view: Tensor) -> int:
    """How many elements of its storage a view needs."""
    reach = sum((size - 1) * step for size, step in zip(view.shape, view.stride(), strict=True))
    return view.storage_offset() + reach + 1 if view.numel() else 0


def as_strided_scatter(
    input: Tensor, src: Tensor, size: Sequence[int], stride: Sequence[int], offset: int | None
) -> Tensor:
    if may_overlap(input.shape, input.stride()):
        input = input.clone()
    place = input.detach().as_strided(size, stride, offset)
    geometry = (input.shape, input.stride(), input.storage_offset())
    storage = input.new_zeros(max(_extent(input), _extent(place)))
    storage.as_strided(*geometry).copy_(input)
    _replace(storage.as_strided(size, stride, place.storage_offset()), src)
    return storage.as_strided(*geometry)


def resize_as_(input: Tensor, template: Tensor, format: tcore.memory_format | None) -> Tensor:
    if format == tcore.preserve_format:
        format = tcore.contiguous_format
        permuted = {4: tcore.channels_last, 5: tcore.channels_last_3d}.get(template.ndim, format)
        if not template.is_contiguous() and template.is_contiguous(memory_format=permuted):
            format = permuted
    return input.resize_(template.shape, memory_format=format)


def empty_permuted(
    size: Sequence[int],
    order: Sequence[int],
    dtype: tcore.dtype | None,
    device: tcore.device | None,
) -> Tensor:
    if sorted(order) != list(range(len(size))):
        raise RuntimeError(
            f"physical_layout must list each dimension of the size {size} once, "
            f"counted from 0, but it is {order}"
        )
    strides, step = [0] * len(size), 1
    for dim in reversed(order):
        strides[dim] = step
        step *= max(size[dim], 1)
    return ops.empty_strided(size, strides, dtype=dtype, device=device)
