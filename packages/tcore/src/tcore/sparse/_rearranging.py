"""Moving, selecting and joining the entries of sparse tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tcore
from tcore import Tensor, sparse_coo, sparse_csc, sparse_csr
from tcore.sparse._conversion import attach, entries, in_layout
from tcore.sparse._pattern import Pattern
from tcore.sparse._tensor import FUNCTIONS, SparseTensor, rule, unsupported, wrap


def wrap_dim(dim: int, rank: int) -> int:
    if not -max(rank, 1) <= dim < max(rank, 1):
        raise IndexError(f"dimension {dim} is out of range for {rank} dimensions")
    return dim % max(rank, 1)


def _with(items: Sequence[Any], position: int, *others: Any) -> list[Any]:
    return [*items[:position], *others, *items[position + 1 :]]


def transposed(pattern: Pattern) -> Pattern:
    """Of a matrix. The entries keep their order, so CSR becomes CSC."""
    shape = pattern.shape[1], pattern.shape[0], *pattern.shape[2:]
    if pattern.layout is sparse_coo:
        return Pattern.of(pattern.places().flip(0), shape)
    other = sparse_csc if pattern.layout is sparse_csr else sparse_csr
    return pattern._replace(layout=other, shape=shape)


@rule("permute")
def _permute(x: SparseTensor, dims: Sequence[int]) -> Tensor:
    order, count, pattern = [wrap_dim(dim, x.ndim) for dim in dims], x.sparse_dim(), x._pattern
    if sorted(order) != list(range(x.ndim)):
        raise RuntimeError(f"{list(dims)} is no order of {x.ndim} dimensions")
    if any(dim >= count for dim in order[:count]):
        raise RuntimeError("a sparse dimension cannot change places with a dense one")
    values = x._values().permute(0, *(dim - count + 1 for dim in order[count:]))
    if order[:count] != list(range(count)):
        is_matrix = count == 2
        pattern = transposed(pattern) if is_matrix else Pattern.of(x._indices()[order[:count]], ())
    pattern = pattern._replace(shape=tuple(x.shape[dim] for dim in order))
    return wrap(pattern, values.clone() if x.is_sparse else values)


@rule("permute_backward")
def _permute_backward(grad: SparseTensor, dims: Sequence[int]) -> Tensor:
    return _permute(grad, sorted(range(grad.ndim), key=lambda i: dims[i] % grad.ndim))


@rule("transpose")
def _transpose(x: SparseTensor, dim0: int, dim1: int) -> Tensor:
    order, i, j = list(range(x.ndim)), wrap_dim(dim0, x.ndim), wrap_dim(dim1, x.ndim)
    if order:
        order[i], order[j] = j, i
    return _permute(x, order)


@rule("t")
def _t(x: SparseTensor) -> Tensor:
    if x.ndim > 2:
        raise RuntimeError(f"expected at most 2 dimensions, not {x.ndim}")
    return _transpose(x, 0, -1)


@rule("unsqueeze", public=True)
def _unsqueeze(input: SparseTensor, dim: int) -> Tensor:
    if not input.is_sparse:
        unsupported("unsqueeze", f"{input.layout} tensors")
    dim, (pattern, values) = wrap_dim(dim, input.ndim + 1), entries(input)
    places, shape = pattern.places(), (*input.shape[:dim], 1, *input.shape[dim:])
    if dim > len(places):
        values = values.unsqueeze(dim - len(places) + 1)
    else:
        places = tcore.cat([places[:dim], places.new_zeros(1, pattern.nnz), places[dim:]])
    return attach(Pattern.of(places, shape, pattern.coalesced and input.is_sparse), values.clone())


@rule("select", public=True)
def _select(input: SparseTensor, dim: int, index: int) -> Tensor:
    dim, (pattern, values) = wrap_dim(dim, input.ndim), entries(input)
    if not input.ndim or not -input.shape[dim] <= index < input.shape[dim]:
        raise IndexError(
            f"index {index} is out of range for dimension {dim} of {list(input.shape)}"
        )
    count, shape = pattern.sparse_dim, tuple(_with(input.shape, dim))
    if dim >= count:
        return attach(pattern._replace(shape=shape), values.select(dim - count + 1, index))
    places = pattern.places()
    kept = places[dim] == index % input.shape[dim]
    if count == 1:
        return values[kept].sum(0, dtype=values.dtype)
    places = places[_with(range(count), dim)][:, kept]
    return attach(Pattern.of(places, shape, pattern.coalesced), values[kept])


@rule("index_select", public=True)
def _index_select(input: Tensor, dim: int, index: Tensor) -> Tensor:
    if not isinstance(input, SparseTensor) or isinstance(index, SparseTensor):
        unsupported("index_select", "a sparse index")
    if index.ndim != 1 or index.dtype not in (tcore.int32, tcore.int64) or not input.ndim:
        raise IndexError("index_select: the index must be a vector of integers")
    dim, (pattern, values) = wrap_dim(dim, input.ndim), entries(input)
    size, count = input.shape[dim], pattern.sparse_dim
    if ((index < -size) | (index >= size)).any():
        raise IndexError(f"index_select: an index is out of range for a dimension of size {size}")
    index, shape = index.long() % max(size, 1), tuple(_with(input.shape, dim, len(index)))
    if dim >= count:
        return attach(pattern._replace(shape=shape), values.index_select(dim - count + 1, index))
    places = pattern.places()
    lines, order = places[dim].sort(stable=True)
    starts = tcore.searchsorted(lines, index)
    counts = tcore.searchsorted(lines, index, right=True) - starts
    slots = tcore.repeat_interleave(counts)
    steps = tcore.arange(len(slots), device=slots.device)
    taken = order[steps + (starts - counts.cumsum(0) + counts)[slots]]
    places = places[:, taken]
    places[dim] = slots
    return in_layout(attach(Pattern.of(places, shape), values[taken]), input.layout)


@rule("narrow_copy", public=True)
def _narrow_copy(input: SparseTensor, dim: int, start: int, length: int) -> Tensor:
    positions = tcore.arange(input.shape[dim], device=input.device)
    return _index_select(input, dim, positions.narrow(0, start, length))


@rule("cat", "concat", public=True)
def _cat(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    sparse = [x for x in tensors if isinstance(x, SparseTensor) and x.is_sparse]
    if len(sparse) < len(tensors):
        unsupported("cat", "sparse tensors, unless all are COO")
    first = sparse[0]
    dim, count = wrap_dim(dim, first.ndim), first.sparse_dim()
    if any(
        (_with(x.shape, dim), x.sparse_dim()) != (_with(first.shape, dim), count) for x in sparse
    ):
        raise RuntimeError(f"cat: the shapes {[list(x.shape) for x in sparse]} do not fit together")
    total, start = sum(x.shape[dim] for x in sparse), 0
    all_places, all_values = [], []
    for x in sparse:
        pattern, values = entries(x)
        places, end = pattern.places().clone(), start + x.shape[dim]
        if dim < count:
            places[dim] += start
        else:
            values = tcore.constant_pad_nd(
                values, [0, 0] * (x.ndim - 1 - dim) + [start, total - end]
            )
        all_places.append(places)
        all_values.append(values)
        start = end
    pattern = Pattern.of(tcore.cat(all_places, 1), _with(first.shape, dim, total))
    return attach(pattern, tcore.cat(all_values))


def _stack(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    return _cat([x.unsqueeze(dim) for x in tensors], dim)


def _getitem(x: Tensor, key: Any) -> Tensor:
    """Integers and whole slices, which PyTorch's sparse tensors also stop at."""
    dim = 0
    for item in key if isinstance(key, tuple) else (key,):
        if isinstance(item, slice) and item == slice(None):
            dim += 1
        elif isinstance(item, int) and not isinstance(item, bool):
            x = x.select(dim, item)
        else:
            unsupported("indexing", "sparse tensors, other than by integers and `:`")
    return x


FUNCTIONS.update(
    stack=_stack,
    __getitem__=_getitem,
    unbind=lambda input, dim=0: tuple(input.select(dim, i) for i in range(input.shape[dim])),
)
