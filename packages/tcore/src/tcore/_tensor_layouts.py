"""The methods of Tensor about sparse layouts. `tcore.sparse` overrides those that read parts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import tcore
from tcore._dtype import layout, sparse_coo, sparse_csc, sparse_csr
from tcore._tensor_storage import StorageMethods

if TYPE_CHECKING:
    from tcore import Tensor


def _of_sparse(name: str, doc: str) -> Callable[..., Any]:
    def method(self: Tensor) -> Any:
        raise RuntimeError(f"{name}: expected a sparse tensor, but its layout is {self.layout}")

    method.__name__, method.__doc__ = name, doc
    return method


class LayoutMethods(StorageMethods):
    __slots__ = ()

    coalesce = _of_sparse("coalesce", "A COO tensor with sorted entries, one at each place.")
    is_coalesced = _of_sparse("is_coalesced", "Whether a COO tensor is known to be coalesced.")
    indices = _of_sparse("indices", "The coordinates of a coalesced COO tensor's entries.")
    values = _of_sparse("values", "The values of a sparse tensor's entries, with a gradient.")
    crow_indices = _of_sparse("crow_indices", "Where each row of a CSR matrix starts.")
    col_indices = _of_sparse("col_indices", "The column of each entry of a CSR matrix.")
    ccol_indices = _of_sparse("ccol_indices", "Where each column of a CSC matrix starts.")
    row_indices = _of_sparse("row_indices", "The row of each entry of a CSC matrix.")
    _indices = _of_sparse("_indices", "`indices`, whether or not it is coalesced.")
    _values = _of_sparse("_values", "`values`, whether or not it is coalesced, with no gradient.")
    _nnz = _of_sparse("_nnz", "The number of entries that a sparse tensor stores.")

    def to_sparse(
        self,
        sparse_dim: int | None = None,
        *,
        layout: layout | None = None,
        blocksize: Sequence[int] | None = None,
        dense_dim: int | None = None,
    ) -> Tensor:
        """The tensor in a sparse layout, by default COO, without its zeros.

        >>> tcore.tensor([0, 7, 0]).to_sparse().indices()
        tensor([[1]])
        """
        convert = tcore.sparse._conversion.to_sparse
        return convert(self._tensor, sparse_dim, layout or sparse_coo, blocksize, dense_dim)

    def to_sparse_coo(self) -> Tensor:
        """`to_sparse`."""
        return self.to_sparse()

    def to_sparse_csr(self, dense_dim: int | None = None) -> Tensor:
        """The matrix, compressed by rows."""
        return self.to_sparse(layout=sparse_csr, dense_dim=dense_dim)

    def to_sparse_csc(self, dense_dim: int | None = None) -> Tensor:
        """The matrix, compressed by columns."""
        return self.to_sparse(layout=sparse_csc, dense_dim=dense_dim)

    def sparse_mask(self, mask: Tensor) -> Tensor:
        """A sparse tensor with the pattern of `mask` and this tensor's values.

        >>> tcore.tensor([1, 2]).sparse_mask(tcore.tensor([0, 9]).to_sparse()).to_dense()
        tensor([0, 2])
        """
        return tcore.sparse._conversion.sparse_mask(self._tensor, mask)
