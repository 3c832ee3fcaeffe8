"""Scatters that reduce, their derivatives, and indexing by flat positions."""

from __future__ import annotations

import math

import tcore
from tcore import Tensor, ops
from tcore._composites.views import wrap_dim
from tcore._slabs import is_large_plain
from tcore._widening import wide

_REDUCTIONS = ("prod", "mean", "amax", "amin", "sum")
_SYNONYMS = {"max": "amax", "min": "amin"}


def _reduction(reduce: str, allowed: tuple[str, ...]) -> str:
    reduce = _SYNONYMS.get(reduce, reduce)
    if reduce not in allowed:
        raise RuntimeError(f"reduce must be one of {allowed}, not {reduce!r}")
    return reduce


def _dense_copy(input: Tensor) -> Tensor:
    return input.clone(memory_format=tcore.contiguous_format)


def _fold_into(
    target: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, include_self: bool
) -> Tensor:
    if not include_self and reduce in ("sum", "prod"):
        target.scatter_(dim, index, int(reduce == "prod"))
    elif not include_self:  # any of the values serves as the start of their extreme
        target.scatter_(dim, index, src)
    if reduce == "sum":
        return target.scatter_add_(dim, index, src)
    if reduce == "prod":
        return target.scatter_(dim, index, src, reduce="multiply")
    return ops._scatter_extreme_(target, dim, index, src, reduce == "amax")


def fold(
    input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, include_self: bool
) -> Tensor:
    dtype = input.dtype
    if dtype == src.dtype and not is_large_plain(input, src):  # whose kernel rounds once
        input, src = wide(input), wide(src)
    return _fold_into(_dense_copy(input), dim, index, src, reduce, include_self).to(dtype)


def _mean(input: Tensor, dim: int, index: Tensor, src: Tensor, include_self: bool) -> Tensor:
    if input.dtype == tcore.bool:
        raise NotImplementedError("bool tensors have no mean: convert with .float()")
    total = _fold_into(_dense_copy(input), dim, index, src, "sum", include_self)
    # Where the index is expanded, the counts are the same all along.
    for d in range(index.ndim if index.ndim == input.ndim else 0):
        if index.stride(d) == 0 and index.shape[d] == input.shape[d] > 1 and d != dim % index.ndim:
            index, input = index.narrow(d, 0, 1), input.narrow(d, 0, 1)
    is_short = is_large_plain(input) and index.numel() < 2**31 - 1
    dtype = tcore.int32 if is_short else tcore.int64
    counts = input.new_full(input.shape, int(include_self), dtype=dtype)
    counts.scatter_(dim, index, 1, reduce="add").clamp_min_(1)
    if total.is_floating_point() or total.is_complex():
        return total.div_(counts)
    return total.floor_divide_(counts) if is_short else (total // counts).to(total.dtype)


def scatter_reduce(
    input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, include_self: bool
) -> Tensor:
    reduce = _reduction(reduce, _REDUCTIONS)
    if reduce == "mean":
        return _mean(input, dim, index, src, include_self)
    if reduce == "sum":
        return _fold_into(_dense_copy(input), dim, index, src, reduce, include_self)
    return ops._scatter_fold(input, dim, index, src, reduce, include_self)


def scatter_reduce_(
    input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, include_self: bool
) -> Tensor:
    reduce = _reduction(reduce, _REDUCTIONS)
    if reduce == "sum" and include_self:
        return input.scatter_add_(dim, index, src)
    # The derivative needs the values that are about to be overwritten, and `src` may be some.
    recorded = tcore.is_grad_enabled() and (input.requires_grad or src.requires_grad)
    before, src = (input.clone(), src.clone()) if recorded else (input, src)
    return input.copy_(scatter_reduce(before, dim, index, src, reduce, include_self))


def _product_gradients(
    grad: Tensor, own: Tensor, dim: int, index: Tensor, values: Tensor
) -> tuple[Tensor, Tensor]:
    """Each factor's derivative is the product of the others.

    That is the product of those that are not zero, by division, times that of the zeros. A lone
    zero stays in the product as a variable, which makes the second derivative right as well.
    """
    own_is_zero, is_zero = own == 0, values == 0
    own_safe, safe = own.masked_fill(own_is_zero, 1), values.masked_fill(is_zero, 1)
    own_zeros, zeros = own.masked_fill(~own_is_zero, 0), values.masked_fill(~is_zero, 0)
    product = ops._scatter_fold(own_safe, dim, index, safe, "prod", True)
    zero_count = own_is_zero.long().scatter_add(dim, index, is_zero.long())
    zero_sum = own_zeros.scatter_add(dim, index, zeros)

    def others(rest: Tensor, other_zeros: Tensor, their_sum: Tensor) -> Tensor:
        return (
            rest * their_sum.masked_fill(other_zeros > 1, 0).masked_fill(other_zeros == 0, 1)
        ).conj()

    def met(x: Tensor) -> Tensor:
        return x.gather(dim, index)

    return (
        grad * others(product / own_safe, zero_count - own_is_zero.long(), zero_sum - own_zeros),
        met(grad)
        * others(met(product) / safe, met(zero_count) - is_zero.long(), met(zero_sum) - zeros),
    )


def fold_backward(
    grad: Tensor,
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor,
    reduce: str,
    include_self: bool,
    result: Tensor,
) -> tuple[Tensor, Tensor]:
    if index.numel() == 0:
        return grad, tcore.zeros_like(src)
    if index.ndim != src.ndim:
        index = index.view((1,) * src.ndim)
    values = src[tuple(slice(size) for size in index.shape)]
    if reduce == "prod":
        own = input if include_self else input.scatter(dim, index, 1)
        to_input, to_values = _product_gradients(grad, own, dim, index, values)
        to_input = to_input if include_self else to_input.scatter(dim, index, 0)
    else:  # ties share the gradient
        own_wins, wins = input == result, values == result.gather(dim, index)
        own_wins = own_wins if include_self else own_wins.scatter(dim, index, False)
        share = grad / own_wins.to(grad.dtype).scatter_add(dim, index, wins.to(grad.dtype))
        to_input, to_values = share * own_wins, share.gather(dim, index) * wins
    if values.shape == src.shape:
        return to_input, to_values
    missing = [size - used for size, used in zip(src.shape, values.shape, strict=True)]
    return to_input, tcore.constant_pad_nd(to_values, [w for n in missing[::-1] for w in (0, n)])


def _spread(input: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    """A vector of positions along a dimension, as an index for each element of the source."""
    dim = wrap_dim(dim, input.ndim)
    if index.ndim > 1:
        raise IndexError(f"the index must be a vector, but its shape is {tuple(index.shape)}")
    if index.dtype not in (tcore.int64, tcore.int32):
        raise RuntimeError(f"the index must be int64 or int32, not {index.dtype}")
    shape = list(input.shape or (1,))
    size, shape[dim] = shape[dim], index.numel()
    if list(source.shape or (1,)) != shape:
        raise RuntimeError(
            f"for {index.numel()} indices along dimension {dim} of {tuple(input.shape)} the "
            f"source must have shape {tuple(shape)}, not {tuple(source.shape)}"
        )
    if index.numel() and not index.is_meta:
        for extreme in (int(index.min()), int(index.max())):
            if not 0 <= extreme < size:
                raise IndexError(f"index {extreme} is out of range for a dimension of size {size}")
    return index.reshape((index.numel(), *[1] * (len(shape) - 1 - dim))).expand(shape)


def index_reduce(
    input: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, include_self: bool
) -> Tensor:
    reduce = _reduction(reduce, _REDUCTIONS[:-1])
    spread = _spread(input, dim, index, source)
    return scatter_reduce(input, dim, spread, source, reduce, include_self)


def index_reduce_(
    input: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, include_self: bool
) -> Tensor:
    reduce = _reduction(reduce, _REDUCTIONS[:-1])
    spread = _spread(input, dim, index, source)
    return scatter_reduce_(input, dim, spread, source, reduce, include_self)


def _check_source(input: Tensor, source: Tensor) -> None:
    if source.dtype != input.dtype:
        raise RuntimeError(
            f"the tensor is {input.dtype}, so the source must be too, but it is {source.dtype}"
        )


def masked_scatter_(input: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    if mask.dtype != tcore.bool:
        raise RuntimeError(f"the mask must be bool, not {mask.dtype}")
    _check_source(input, source)
    mask = mask.expand(input.shape)
    if mask.is_meta:  # there is nothing to count, but the result still depends on the source
        return input.masked_fill_(mask, source.sum())
    count = int(mask.sum())
    if count > source.numel():
        raise RuntimeError(f"the mask picks {count} elements, but the source has {source.numel()}")
    return input.index_put_((mask,), source.reshape(-1)[:count])


def masked_scatter(input: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    return masked_scatter_(_dense_copy(tcore.broadcast_tensors(input, mask)[0]), mask, source)


def _located(input: Tensor, index: Tensor) -> tuple[Tensor, tuple[Tensor, ...]]:
    """A view of `input`, and the indices into it of the elements at flat positions."""
    if index.dtype != tcore.int64:
        raise RuntimeError(f"the index must be int64, not {index.dtype}")
    if input.is_contiguous():
        return input.view(-1), (index,)
    # The first coordinate is not wrapped, so that a position out of range is an error.
    inner = input.shape[1:]
    return input, (index // math.prod(inner), *ops.unravel_index(index, inner))


def take(input: Tensor, index: Tensor) -> Tensor:
    if input.numel() <= 8 * index.numel():  # a copy costs less than unravelling the positions
        input = input.contiguous()
    taken: Tensor = ops.index(*_located(input, index))
    return taken.contiguous()


def put_(input: Tensor, index: Tensor, source: Tensor, accumulate: bool) -> Tensor:
    # As in `take`, a copy costs less than unravelling the positions.
    if (
        not input.is_contiguous()
        and is_large_plain(index, input, source)
        and input.numel() <= 8 * index.numel()
    ):
        return input.copy_(put_(input.contiguous(), index, source, accumulate))
    target, coordinates = _located(input, index)
    _check_source(input, source)
    if source.numel() != index.numel():
        raise IndexError(f"{index.numel()} indices need as many values, not {source.numel()}")
    target.index_put_(coordinates, source.reshape(index.shape), accumulate)
    return input
