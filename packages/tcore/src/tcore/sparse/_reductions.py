"""Sums, norms and softmax over the entries of sparse tensors."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import tcore
from tcore import Tensor
from tcore.overrides import composite
from tcore.sparse._conversion import along, attach, coalesced, entries, in_layout, summed
from tcore.sparse._pattern import Pattern, group, keys_of
from tcore.sparse._rearranging import wrap_dim
from tcore.sparse._tensor import FUNCTIONS, SparseTensor, rule, unsupported

Dims = int | Sequence[int] | None


def _sparse(x: Tensor) -> SparseTensor:
    if not isinstance(x, SparseTensor):
        raise RuntimeError("expected a sparse tensor")
    return x


def _dims(dim: Dims, rank: int) -> list[int]:
    given = [dim] if isinstance(dim, int) else dim or range(rank)
    dims = sorted(wrap_dim(each, rank) for each in given)
    if len(set(dims)) < len(dims):
        raise RuntimeError(f"a dimension is repeated in {list(given)}")
    return dims[:rank]


def _sum(x: SparseTensor, dims: list[int], keepdim: bool, dtype: tcore.dtype | None) -> Tensor:
    """A COO tensor, which may have no sparse dimension left."""
    pattern, values = entries(x, distinct=x.dtype is tcore.bool or dtype is not None)
    count, places = pattern.sparse_dim, pattern.places()
    inner = [dim - count + 1 for dim in dims if dim >= count]
    # The extra dimension gives a sum over no other its usual dtype.
    values = values.unsqueeze(-1).sum([*inner, -1], keepdim, dtype=dtype)
    if keepdim:
        values, places = values.squeeze(-1), places.clone()
        places[[dim for dim in dims if dim < count]] = 0
        shape = [1 if dim in dims else size for dim, size in enumerate(x.shape)]
    else:
        places = places[[dim for dim in range(count) if dim not in dims]]
        shape = [size for dim, size in enumerate(x.shape) if dim not in dims]
    if not len(places):
        values, places = values.sum(0, True, dtype=values.dtype), places.new_empty(0, 1)
    return coalesced(attach(Pattern.of(places, shape), values))


@composite
def sum(input: Tensor, dim: Dims = None, dtype: tcore.dtype | None = None) -> Tensor:
    """A sum, which is dense if it leaves no sparse dimension. Its gradient is sparse.

    >>> tcore.sparse.sum(tcore.eye(2).to_sparse(), 1).to_dense()
    tensor([1., 1.])
    """
    total = _sum(_sparse(input), _dims(dim, input.ndim), False, dtype)
    return total if total.sparse_dim() else total.values()[0]


@rule("sum")
def _sum_kernel(
    x: SparseTensor, dim: Dims = None, keepdim: bool = False, dtype: tcore.dtype | None = None
) -> Tensor:
    if dim is None and not keepdim:
        return sum(x, None, dtype)
    total = _sum(x, _dims(dim, x.ndim), keepdim, dtype)
    return in_layout(total, x.layout) if keepdim else total


def _public_sum(input: SparseTensor, dim: Dims = None, *args: Any, **options: Any) -> Any:
    """The schema's gradient of a partial sum takes only a dense gradient."""
    if dim is None or options.keys() - {"keepdim", "dtype"}:
        return NotImplemented
    return _sum_kernel(input, dim, *args, **options)


def _norm(
    input: SparseTensor, p: Any = 2, dim: Dims = None, keepdim: bool = False, **options: Any
) -> Tensor:
    p = options.pop("ord", p)
    whole = len(_dims(dim, input.ndim)) == input.ndim
    if not whole or keepdim or p == "nuc" or (p not in (None, "fro") and p < 0):
        unsupported("norm", "sparse tensors, other than a p-norm of all the elements")
    values = entries(input, distinct=True)[1]
    values = values.flatten() if values.numel() else values.new_zeros(1)
    return tcore.linalg.vector_norm(values, 2 if p in (None, "fro") else p, **options)


FUNCTIONS.update({"sum": _public_sum, "norm": _norm, "tcore.linalg.vector_norm": _norm})


@rule("any")
def _any(x: SparseTensor, *dims: Any) -> Tensor:
    if dims:
        unsupported("any", "sparse tensors along a dimension")
    return entries(x, distinct=True)[1].any()


def _softmax(x: Tensor, dim: int, dtype: tcore.dtype | None, log: bool) -> Tensor:
    pattern, values = entries(_sparse(x if dtype is None else x.to(dtype)), distinct=True)
    if not values.is_floating_point():
        raise NotImplementedError(f"not implemented for {values.dtype}")
    dim, count = wrap_dim(dim, x.ndim), pattern.sparse_dim
    if dim >= count:
        return attach(pattern, (values.log_softmax if log else values.softmax)(dim - count + 1))
    others = [each for each in range(count) if each != dim]
    kept, lines = group(keys_of(pattern.places()[others], [x.shape[each] for each in others]))
    shape = len(kept), *values.shape[1:]
    index = along(lines, values).expand_as(values)
    peaks = values.new_full(shape, -math.inf).scatter_reduce_(0, index, values.detach(), "amax")
    shifted = values - peaks[lines]
    powers = shifted.exp()
    totals = summed(powers, lines, shape)[lines]
    return attach(pattern, shifted - totals.log() if log else powers / totals)


@composite
def softmax(input: Tensor, dim: int, *, dtype: tcore.dtype | None = None) -> Tensor:
    """Softmax over the entries along a dimension: places with none count as minus infinity.

    >>> tcore.sparse.softmax(tcore.ones(2, 2).tril().to_sparse(), 1).to_dense().tolist()
    [[1.0, 0.0], [0.5, 0.5]]
    """
    return _softmax(input, dim, dtype, log=False)


@composite
def log_softmax(input: Tensor, dim: int, *, dtype: tcore.dtype | None = None) -> Tensor:
    """The logarithm of each entry of `sparse.softmax`."""
    return _softmax(input, dim, dtype, log=True)
