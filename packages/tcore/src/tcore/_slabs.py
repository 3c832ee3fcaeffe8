"""Taking a large tensor a slab at a time, so that a composite's temporaries stay small."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import tcore
from tcore import _C, Tensor

_LARGE = 1 << 19
_SLAB_COUNT = 32


def is_large_plain(first: Tensor, *others: Any) -> bool:
    """Whether `first` is large and on the CPU, in a call that nothing records or transforms."""
    if first.numel() < _LARGE or _C.is_transforming():
        return False
    return all(
        type(tensor) is Tensor
        and tensor.device.type == "cpu"
        and not (tensor.requires_grad and tcore.is_grad_enabled())
        and not _C.is_marked(tensor)
        for tensor in (first, *others)
        if isinstance(tensor, Tensor)
    )


def outermost_dim(tensor: Tensor, least: int) -> int:
    """The dimension with the largest stride of those with `least` positions, or the longest."""
    shape, strides = tensor.shape, tensor.stride()
    return max(range(tensor.ndim), key=lambda d: (min(shape[d], least), strides[d]))


def spans(size: int, count: int) -> Iterator[tuple[int, int]]:
    """The starts and lengths of up to `count` spans. Their buffers are alike, so one is reused."""
    step = -(-size // count)
    return ((start, min(step, size - start)) for start in range(0, size, step))


def reduce_by_slabs(
    input: Tensor,
    dims: Sequence[int],
    keepdim: bool,
    count: int,
    partial: Callable[..., Tensor],
    combine: Callable[[Tensor, Tensor], Tensor],
    *others: Tensor,
) -> Tensor:
    """`partial` reduces a slab over `dims` and keeps them. `combine` joins two such results.

    Any `others` have the shape of `input`, and `partial` gets their slabs too.
    """
    cut = outermost_dim(input, count)
    result: Tensor | None = None
    for start, length in spans(input.shape[cut], count):
        part = partial(*(tensor.narrow(cut, start, length) for tensor in (input, *others)))
        if cut in dims:
            result = part if result is None else combine(result, part)
            continue
        if result is None:
            result = part.new_empty([1 if d in dims else n for d, n in enumerate(input.shape)])
        result.narrow(cut, start, length).copy_(part)
    assert result is not None
    return (result if keepdim else result.squeeze(list(dims))).contiguous()


def fill_by_slabs(target: Tensor, dim: int, values: Callable[[int, int], Tensor]) -> Tensor:
    """Copy `values(start, length)` into each span of a dimension, in order."""
    for start, length in spans(target.shape[dim], _SLAB_COUNT):
        target.narrow(dim, start, length).copy_(values(start, length))
    return target


def tabulate(
    count: int,
    dtype: tcore.dtype,
    device: tcore.device | str | int | None,
    values: Callable[[int, int], Tensor],
) -> Tensor:
    """A vector, of which `values(start, length)` gives any part in a dtype that may be wider."""
    if count >= _LARGE and is_large_plain(result := tcore.empty(count, dtype=dtype, device=device)):
        return fill_by_slabs(result, 0, values)
    return values(0, count).to(dtype)
