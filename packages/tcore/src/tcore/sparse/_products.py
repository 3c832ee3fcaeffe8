"""Matrix products with a sparse factor."""

from __future__ import annotations

from typing import Any

import tcore
from tcore import Tensor, sparse_coo, sparse_csr
from tcore._widening import HALVES
from tcore.overrides import composite
from tcore.sparse._conversion import ASSEMBLED, attach, coalesced, entries
from tcore.sparse._pattern import Pattern, offsets_of
from tcore.sparse._rearranging import transposed
from tcore.sparse._recording import linear
from tcore.sparse._tensor import FUNCTIONS, SparseTensor, rule, unsupported

_BLOCK = 1 << 18  # elements gathered at a time, which bounds the memory that a product needs


def _blocks(width: int, *vectors: Tensor) -> Any:
    step = max(_BLOCK // max(width, 1), 1)
    return zip(*(vector.split(step) for vector in vectors), strict=True)


def _multiply(pattern: Pattern, values: Tensor, dense: Tensor) -> Tensor:
    height, width = pattern.shape[0], dense.shape[1]
    if values.dtype in HALVES:
        return _multiply(pattern, values.float(), dense.float()).to(values.dtype)
    dense = dense.contiguous()
    by_rows = pattern.layout is sparse_csr or (pattern.layout is sparse_coo and pattern.coalesced)
    if by_rows and values.is_floating_point() and pattern.nnz and width and not dense.is_meta:
        if pattern.layout is sparse_csr:
            offsets, columns = pattern.indices
        else:
            rows, columns = pattern.places()
            offsets = offsets_of(rows, height)
        # Each row is a weighted bag of the dense factor's rows.
        return tcore.ops.embedding_bag(dense, columns, offsets, False, 0, False, values, True)[0]
    result = dense.new_zeros(height, width)
    for rows, columns, factors in _blocks(width, *pattern.places(), values):
        result.index_add_(0, rows, dense.index_select(0, columns).mul_(factors.unsqueeze(1)))
    return result


def _sampled(pattern: Pattern, left: Tensor, right: Tensor) -> Tensor:
    """The entries of `left @ right.T` that a pattern has."""
    left, right = left.contiguous(), right.contiguous()
    blocks = _blocks(left.shape[1], *pattern.places())
    return tcore.cat(
        [(left.index_select(0, i) * right.index_select(0, j)).sum(1) for i, j in blocks]
    )


def _times_dense(pattern: Pattern, values: Tensor, dense: Tensor) -> Tensor:
    return linear(
        "SparseMm",
        lambda values, dense: _multiply(pattern, values, dense),
        (values, lambda grad, _, dense: _sampled(pattern, grad, dense.conj())),
        (dense, lambda grad, values, _: _times_dense(transposed(pattern), values.conj(), grad)),
    )


def _times_sparse(x: SparseTensor, y: SparseTensor) -> Tensor:
    (left, a), (right, b) = entries(x), entries(coalesced(y, sparse_csr))
    (rows, inner), (offsets, columns) = left.places(), (part.long() for part in right.indices)
    counts = offsets.diff()[inner]
    i = tcore.repeat_interleave(counts)  # each entry on the left, once per entry that it meets
    j = tcore.arange(len(i), device=i.device) + (offsets[inner] - counts.cumsum(0) + counts)[i]
    pattern = Pattern.of(tcore.stack([rows[i], columns[j]]), (x.shape[0], y.shape[1]))
    return coalesced(attach(pattern, a[i] * b[j]), x.layout)


def _check_factors(x: Tensor, y: Tensor) -> None:
    if (x.ndim, y.ndim) != (2, 2) or x.shape[1] != y.shape[0]:
        raise RuntimeError(f"shapes {list(x.shape)} and {list(y.shape)} cannot be multiplied")
    if x.dtype is not y.dtype or x.device != y.device:
        raise RuntimeError(f"the factors are {x.dtype} on {x.device} and {y.dtype} on {y.device}")
    if any(isinstance(z, SparseTensor) and z.dense_dim() for z in (x, y)):
        unsupported("mm", "a sparse matrix with a dense dimension")


@rule("mm")
def _product(x: Tensor, y: Tensor) -> Tensor:
    _check_factors(x, y)
    if isinstance(x, SparseTensor):
        return _times_sparse(x, y) if isinstance(y, SparseTensor) else _times_dense(*entries(x), y)
    if not isinstance(y, SparseTensor):
        return x @ y
    pattern, values = entries(y)
    return _times_dense(transposed(pattern), values, x.t()).t().contiguous()


def _plus(input: Tensor, product: Tensor, beta: complex, alpha: complex) -> Tensor:
    if tcore.broadcast_shapes(input.shape, product.shape) != product.shape:
        raise RuntimeError(f"shape {list(input.shape)} does not expand to {list(product.shape)}")
    product = product if alpha == 1 else product * alpha
    if not isinstance(input, SparseTensor):
        input = input.expand(product.shape)
    return product if beta == 0 else tcore.add(input if beta == 1 else input * beta, product)


@rule("addmm")
def _addmm(input: Tensor, x: Tensor, y: Tensor, beta: complex = 1, alpha: complex = 1) -> Tensor:
    return _plus(input, _product(x, y), beta, alpha)


@rule("mv")
def _mv(x: Tensor, y: Tensor) -> Tensor:
    if isinstance(y, SparseTensor):
        unsupported("mv", "a sparse vector")
    if y.ndim != 1:
        raise RuntimeError(f"expected a vector, not shape {list(y.shape)}")
    return _product(x, y.unsqueeze(1)).squeeze(1)


@rule("addmv")
def _addmv(input: Tensor, x: Tensor, y: Tensor, beta: complex = 1, alpha: complex = 1) -> Tensor:
    return _plus(input, _mv(x, y), beta, alpha)


@rule("bmm")
def _bmm(x: Tensor, y: Tensor) -> Tensor:
    if not isinstance(x, SparseTensor) or isinstance(y, SparseTensor) or x.dense_dim():
        unsupported("bmm", "sparse tensors, unless only the first is sparse")
    if (x.ndim, y.ndim) != (3, 3) or (x.shape[0], x.shape[2]) != y.shape[:2]:
        raise RuntimeError(f"shapes {list(x.shape)} and {list(y.shape)} cannot be multiplied")
    pattern, values = entries(x)
    (count, height, inner), (batch, rows, columns) = x.shape, pattern.places()
    places = tcore.stack([batch * height + rows, batch * inner + columns])
    diagonal = Pattern.of(places, (count * height, count * inner), pattern.coalesced)
    return _product(attach(diagonal, values), y.flatten(0, 1)).view(count, height, y.shape[2])


def _is_assembled(x: Tensor) -> bool:
    """Whether its gradient goes only to its values, so that the rest need not be computed."""
    node = x.grad_fn
    while node is not None and node.name() == "CoalesceBackward":
        node = node.next_functions[0][0]
    return node is not None and node.name() == f"{ASSEMBLED}Backward"


def _public_mm(input: Any = None, mat2: Any = None, *others: Any, **options: Any) -> Any:
    if others or options or not (isinstance(input, Tensor) and isinstance(mat2, Tensor)):
        return NotImplemented
    sparse = [x for x in (input, mat2) if isinstance(x, SparseTensor)]
    is_plain = input.dtype is mat2.dtype and not tcore.is_autocast_enabled(input.device.type)
    if len(sparse) == 2 or (is_plain and _is_assembled(sparse[0])):
        return mm(input, mat2)
    return NotImplemented


def _matmul(input: Any, other: Any) -> Any:
    if not (isinstance(input, Tensor) and isinstance(other, Tensor)):
        return NotImplemented
    x, y = input, other
    if any(isinstance(z, SparseTensor) and z.ndim != 2 for z in (x, y)):
        unsupported("matmul", "a sparse tensor that is not a matrix")
    if not (x.ndim and y.ndim):
        return NotImplemented
    if y.ndim == 1:
        return tcore.mm(x, y.unsqueeze(1)).squeeze(1)
    if y.ndim > 2:
        columns = y.movedim(-2, 0)
        return tcore.mm(x, columns.flatten(1)).unflatten(1, columns.shape[1:]).movedim(0, -2)
    if x.ndim != 2:
        return tcore.mm(x.unsqueeze(0).flatten(0, -2), y).view(*x.shape[:-1], y.shape[1])
    return tcore.mm(x, y)


@rule("linear", public=True)
def _linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    product = input @ weight.t()
    return product if bias is None else bias + product


FUNCTIONS.update(mm=_public_mm, matmul=_matmul)


@composite
def mm(sparse: Tensor, dense: Tensor, reduce: str = "sum") -> Tensor:
    """A matrix product. A sparse factor's gradient is sparse, with that factor's pattern.

    With `reduce`, a row's terms are combined by "mean", "amax" or "amin" in place of "sum".

    >>> tcore.sparse.mm(tcore.eye(2).to_sparse(), tcore.tensor([[1.0], [2.0]])).tolist()
    [[1.0], [2.0]]
    """
    if reduce == "sum":
        return _product(sparse, dense)
    reduce = {"max": "amax", "min": "amin"}.get(reduce, reduce)
    if reduce not in ("mean", "amax", "amin"):
        raise RuntimeError(f"reduce must be sum, mean, amax or amin, not {reduce!r}")
    if not isinstance(sparse, SparseTensor) or isinstance(dense, SparseTensor):
        raise RuntimeError("reduce needs a sparse matrix and then a dense one")
    _check_factors(sparse, dense)
    pattern, values = entries(sparse, distinct=True)
    rows, columns = pattern.places()
    if reduce == "mean":
        counts = tcore.bincount(rows, minlength=len(sparse)).clamp_(min=1)
        return _times_dense(pattern, values, dense) / counts.unsqueeze(1)
    terms = dense[columns] * values.unsqueeze(1)
    result, index = dense.new_zeros(len(sparse), dense.shape[1]), rows.unsqueeze(1).expand_as(terms)
    return result.scatter_reduce(0, index, terms, reduce, include_self=False)


@composite
def addmm(
    mat: Tensor, mat1: Tensor, mat2: Tensor, *, beta: complex = 1, alpha: complex = 1
) -> Tensor:
    """`beta * mat + alpha * sparse.mm(mat1, mat2)`.

    >>> tcore.sparse.addmm(tcore.ones(1, 1), tcore.eye(1).to_sparse(), tcore.ones(1, 1)).item()
    2.0
    """
    return _addmm(mat, mat1, mat2, beta, alpha)


@composite
def sampled_addmm(
    input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: complex = 1, alpha: complex = 1
) -> Tensor:
    """`beta * input + alpha * mat1 @ mat2`, computed only where `input` has entries.

    >>> mask, x = tcore.eye(2).to_sparse_csr(), tcore.ones(2, 2)
    >>> tcore.sparse.sampled_addmm(mask, x, x).values()
    tensor([3., 3.])
    """
    _check_factors(mat1, mat2)
    shape = mat1.shape[0], mat2.shape[1]
    if not isinstance(input, SparseTensor) or input.shape != shape or input.dense_dim():
        raise RuntimeError(f"the input must be a sparse matrix of shape {list(shape)}")
    pattern, values = entries(input, distinct=True)
    return attach(pattern, _plus(values, _sampled(pattern, mat1, mat2.t()), beta, alpha))
