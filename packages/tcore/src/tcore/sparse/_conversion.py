"""The differentiable steps between layouts, and between a sparse tensor and its values.

The gradient of a sparse tensor has any layout, and stands for the dense array that it equals.
"""

from __future__ import annotations

from collections.abc import Sequence

import tcore
from tcore import Tensor, sparse_coo, sparse_csc, sparse_csr
from tcore._widening import HALVES
from tcore.sparse._pattern import Pattern
from tcore.sparse._recording import is_tracked, linear
from tcore.sparse._tensor import SparseTensor, unsupported, wrap

ASSEMBLED = "SparseFromValues"


def summed(values: Tensor, positions: Tensor, shape: Sequence[int]) -> Tensor:
    """Zeros of a shape, with the values added at their positions along the first dimension."""
    is_half = values.dtype in HALVES
    terms = values.float() if is_half else values
    return terms.new_zeros(shape).index_add_(0, positions, terms).to(values.dtype)


def attach(pattern: Pattern, values: Tensor) -> SparseTensor:
    """A sparse tensor whose gradient goes to `values`."""
    made = linear(ASSEMBLED, lambda v: wrap(pattern, v), (values, lambda g: sample(g, pattern)))
    assert isinstance(made, SparseTensor)
    return made


def values_of(x: SparseTensor) -> Tensor:
    """The values, with a gradient that goes to `x`."""
    pattern = x._pattern
    repeats = is_tracked(x) and pattern.in_order(pattern.layout)[0].nnz < pattern.nnz
    if repeats:
        raise RuntimeError("values: entries that share a place have no gradients of their own")
    return linear("Values", SparseTensor._values, (x, lambda grad: attach(pattern, grad)))


def coalesced(x: SparseTensor, layout: tcore.layout | None = None) -> SparseTensor:
    """With entries that share a place summed, in the order of a layout: by default its own."""
    own = x.layout
    pattern, ranks = x._pattern.in_order(layout or own)
    if pattern is x._pattern:
        return x

    def run(x: SparseTensor) -> Tensor:
        values = x._values()
        if ranks is None:
            return wrap(pattern, values.clone())
        return wrap(pattern, summed(values, ranks, (pattern.nnz, *values.shape[1:])))

    made = linear("Coalesce", run, (x, lambda grad: in_layout(grad, own)))
    assert isinstance(made, SparseTensor)
    return made


def in_layout(x: Tensor, layout: tcore.layout) -> Tensor:
    """A sparse tensor in a sparse layout. A dense one stays dense."""
    return coalesced(x, layout) if isinstance(x, SparseTensor) and x.layout is not layout else x


def entries(x: SparseTensor, distinct: bool = False) -> tuple[Pattern, Tensor]:
    """The pattern and the differentiable values. Linear ops need not ask for `distinct` ones."""
    if distinct or is_tracked(x):
        x = coalesced(x)
    return x._pattern, values_of(x)


def sample(x: Tensor, pattern: Pattern) -> Tensor:
    """What a tensor of any layout holds at each entry of a pattern."""
    if not isinstance(x, SparseTensor):
        if not pattern.sparse_dim:
            return x.expand(pattern.nnz, *x.shape).clone()
        return x[tuple(pattern.places())]
    if x.sparse_dim() != pattern.sparse_dim:
        unsupported("sparse_mask", "tensors with different numbers of sparse dimensions")
    if x._pattern is pattern and pattern.coalesced:
        return values_of(x)
    own, values = entries(coalesced(x, sparse_coo))
    if not own.nnz:
        return values.new_zeros(pattern.nnz, *values.shape[1:])
    positions, found = locate(own, pattern)
    return tcore.where(
        along(found, values), values.index_select(0, positions), values.new_zeros(())
    )


def locate(known: Pattern, wanted: Pattern) -> tuple[Tensor, Tensor]:
    """Where each wanted entry is in a coalesced COO pattern that is not empty, and if it is."""
    keys, sought = known.keys().contiguous(), wanted.keys().contiguous()
    positions = tcore.searchsorted(keys, sought).clamp_(max=known.nnz - 1)
    return positions, keys[positions] == sought


def along(vector: Tensor, values: Tensor) -> Tensor:
    """A number per entry, shaped to broadcast over the dense dimensions of `values`."""
    return vector.view(len(vector), *[1] * (values.ndim - 1))


def to_dense(x: SparseTensor, masked: bool = True) -> Tensor:
    pattern = x._pattern

    def run(x: SparseTensor) -> Tensor:
        return summed(x._values(), pattern.keys(), pattern.flat_shape).view(pattern.shape).detach()

    def rule(grad: Tensor) -> Tensor:
        if not masked:
            return grad.to_sparse(pattern.sparse_dim, layout=pattern.layout)
        distinct = pattern.in_order(pattern.layout)[0]
        return attach(distinct, sample(grad, distinct))

    return linear("ToDense", run, (x, rule))


def sparse_mask(x: Tensor, mask: Tensor) -> Tensor:
    if not isinstance(mask, SparseTensor):
        raise RuntimeError("sparse_mask: the mask must be a sparse tensor")
    if x.shape != mask.shape:
        raise RuntimeError(
            f"sparse_mask: the tensor has shape {list(x.shape)}, and the mask {list(mask.shape)}"
        )
    return attach(mask._pattern, sample(x, mask._pattern))


def to_sparse(
    x: Tensor,
    sparse_dim: int | None,
    layout: tcore.layout,
    blocksize: Sequence[int] | None,
    dense_dim: int | None,
) -> Tensor:
    if layout in (tcore.sparse_bsr, tcore.sparse_bsc):
        raise NotImplementedError(f"to_sparse: the layout {layout} is not implemented")
    if layout not in (sparse_coo, sparse_csr, sparse_csc) or blocksize is not None:
        raise RuntimeError(f"to_sparse: cannot convert to {layout} with blocksize={blocksize}")
    if dense_dim is not None:
        sparse_dim = x.ndim - dense_dim
    if isinstance(x, SparseTensor):
        if sparse_dim not in (None, x.sparse_dim()):
            raise RuntimeError(f"to_sparse: it already has {x.sparse_dim()} sparse dimensions")
        return in_layout(x, layout)
    count = x.ndim if sparse_dim is None else sparse_dim
    if not min(x.ndim, 1) <= count <= x.ndim:
        raise RuntimeError(f"to_sparse: {count} of {x.ndim} dimensions cannot be the sparse ones")
    if layout is not sparse_coo and count > 2:
        raise NotImplementedError(f"to_sparse: batches of {layout} matrices are not implemented")

    def run(x: Tensor) -> Tensor:
        filled = x if count == x.ndim else (x != 0).flatten(count).any(-1)
        pattern = Pattern.of(filled.nonzero().t().contiguous(), x.shape, True)
        return in_layout(wrap(pattern, sample(x, pattern)), layout)

    return linear("ToSparse", run, (x, lambda grad: grad.to_dense()))
