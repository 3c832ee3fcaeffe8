"""Views that are other views underneath, and the gradient of `as_strided`."""

from __future__ import annotations

from collections.abc import Sequence

from tcore import Tensor, ops


def wrap_dim(dim: int, rank: int) -> int:
    """Map [-rank, rank) to [0, rank). Rank 0 accepts -1 and 0."""
    bound = max(rank, 1)
    if not -bound <= dim < bound:
        raise IndexError(
            f"dimension {dim} is out of range: expected one from {-bound} to {bound - 1}"
        )
    return dim % bound


def wrap_dims(dims: Sequence[int], rank: int) -> list[int]:
    """`wrap_dim` of each, none of which may occur twice."""
    wrapped = [wrap_dim(dim, rank) for dim in dims]
    if len(set(wrapped)) < len(wrapped):
        raise RuntimeError(f"the dimensions must differ, but they are {tuple(dims)}")
    return wrapped


def require_rank(input: Tensor, least: int) -> None:
    if input.ndim < least:
        raise RuntimeError(
            f"expected {least} or more dimensions, but the shape is {tuple(input.shape)}"
        )


def hermitian(input: Tensor) -> Tensor:
    if input.ndim not in (0, 2):
        raise RuntimeError(f"expected a matrix, but the shape is {tuple(input.shape)}; use mH")
    return input.t().conj()


def broadcast_tensors(tensors: Sequence[Tensor]) -> tuple[Tensor, ...]:
    shape = [1] * max((tensor.ndim for tensor in tensors), default=0)
    for tensor in tensors:
        for dim, size in enumerate(tensor.shape, -tensor.ndim):
            if shape[dim] == 1:
                shape[dim] = size
    return tuple(t if list(t.shape) == shape else t.expand(shape) for t in tensors)


def meshgrid(tensors: Sequence[Tensor], indexing: str) -> tuple[Tensor, ...]:
    if indexing not in ("ij", "xy"):
        raise RuntimeError(f"indexing must be 'ij' or 'xy', not {indexing!r}")
    if not tensors or any(tensor.ndim > 1 for tensor in tensors):
        shapes = [tuple(tensor.shape) for tensor in tensors]
        raise RuntimeError(f"expected one or more vectors or scalars, but the shapes are {shapes}")
    kinds = [(tensor.dtype, tensor.device) for tensor in tensors]
    if len(set(kinds)) > 1:
        raise RuntimeError(f"the tensors must share a dtype and a device, but have {kinds}")
    dims = list(range(len(tensors)))
    if indexing == "xy":
        dims[:2] = reversed(dims[:2])
    shape = [tensors[dim].numel() for dim in dims]
    return tuple(
        tensor.view([size if other == dim else 1 for other, size in enumerate(shape)]).expand(shape)
        for tensor, dim in zip(tensors, dims, strict=True)
    )


def may_overlap(size: Sequence[int], stride: Sequence[int]) -> bool:
    reach = 0
    for step, length in sorted(zip(stride, size, strict=True)):
        if length > 1 and step <= reach:
            return True
        reach += step * (length - 1)
    return False


def as_strided_backward(
    grad: Tensor,
    input_size: Sequence[int],
    input_stride: Sequence[int],
    input_offset: int,
    stride: Sequence[int],
    storage_offset: int | None,
) -> Tensor:
    """Sum the gradient at each location, and share it among the input's elements there."""
    offset = input_offset if storage_offset is None else storage_offset
    # `sum` is more accurate than adding one element at a time.
    expanded = [dim for dim, step in enumerate(stride) if step == 0 and grad.shape[dim] > 1]
    if expanded:
        grad = grad.sum(expanded, keepdim=True)
    geometry = (input_size, input_stride, input_offset)
    sums: Tensor = ops.sum_strided(grad, stride, offset, *geometry)
    if sums.numel() and may_overlap(input_size, input_stride):
        ones = grad.new_ones(()).expand(input_size)
        sums = sums / ops.sum_strided(ones, input_stride, input_offset, *geometry)
    return sums


def narrow_from_tensor(input: Tensor, dim: int, start: Tensor, length: int) -> Tensor:
    if start.ndim or "int" not in str(start.dtype):
        raise RuntimeError(
            "the start must be an integer with no dimensions, but it has shape"
            f" {tuple(start.shape)} and {start.dtype}"
        )
    return input.narrow(dim, int(start), length)
