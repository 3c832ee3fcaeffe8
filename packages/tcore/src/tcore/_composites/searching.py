"""The forms of searching that are built on the binary search and on `nonzero`."""

from __future__ import annotations

import tcore
from tcore import Tensor, ops


def _beside(number: complex, tensor: Tensor) -> Tensor:
    """A number as a tensor, in the dtype that it is compared with `tensor` in."""
    dtype = tcore.result_type(tensor, number)
    is_integer = type(number) is int and not (dtype.is_floating_point or dtype.is_complex)
    return tensor.new_full((), number, dtype=tcore.int64 if is_integer else dtype)


def searchsorted_number(
    sequence: Tensor,
    number: complex,
    out_int32: bool,
    right: bool,
    side: str | None,
    sorter: Tensor | None,
) -> Tensor:
    value = _beside(number, sequence)
    return ops.searchsorted.Tensor(
        sequence, value, out_int32=out_int32, right=right, side=side, sorter=sorter
    )


def bucketize(input: Tensor | complex, boundaries: Tensor, out_int32: bool, right: bool) -> Tensor:
    if boundaries.ndim != 1:
        raise RuntimeError(
            f"the boundaries must be a vector, not of shape {tuple(boundaries.shape)}"
        )
    return ops.searchsorted(boundaries, input, out_int32=out_int32, right=right)


def isin(
    elements: Tensor | complex, tests: Tensor | complex, assume_unique: bool, invert: bool
) -> Tensor:
    if not isinstance(elements, Tensor):
        assert isinstance(tests, Tensor)
        elements = _beside(elements, tests)
    if not isinstance(tests, Tensor):
        tests = _beside(tests, elements)
    for dtype in (elements.dtype, tests.dtype):
        if dtype == tcore.bool or dtype.is_complex:
            raise RuntimeError(f"needs integer or floating values, not {dtype}")
    if tests.ndim == 0:
        return (elements != tests if invert else elements == tests).contiguous()
    return ops._is_among(elements, tests.detach().reshape(-1).sort()[0], invert)


def nonzero_static(input: Tensor, size: int, fill_value: int) -> Tensor:
    if size < 0:
        raise RuntimeError(f"size must not be negative, but it is {size}")
    result = input.new_full((size, input.ndim), fill_value, dtype=tcore.int64)
    if not input.is_meta:
        found = input.nonzero()[:size]
        result[: len(found)] = found
    return result


def unravel_index(indices: Tensor, shape: tuple[int, ...]) -> tuple[Tensor, ...]:
    if indices.dtype == tcore.bool or indices.is_floating_point() or indices.is_complex():
        raise TypeError(f"the indices must be integers, not {indices.dtype}")
    if any(size < 0 for size in shape):
        raise ValueError(f"the shape {shape} must have no negative size")
    if not shape:
        return ()
    strides = [1]
    for size in shape[:0:-1]:
        strides.insert(0, strides[0] * size)
    steps, sizes = tcore.tensor([strides, shape], device=indices.device)
    return (indices.unsqueeze(-1) // steps % sizes).unbind(-1)
