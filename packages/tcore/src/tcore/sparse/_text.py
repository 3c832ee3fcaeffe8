"""Printing sparse tensors."""

from __future__ import annotations

import tcore
from tcore import Tensor, _printing
from tcore.sparse._tensor import SparseTensor

_INDEX_NAMES = {
    tcore.sparse_coo: ("indices",),
    tcore.sparse_csr: ("crow_indices", "col_indices"),
    tcore.sparse_csc: ("ccol_indices", "row_indices"),
}
_INDENT = len("tensor(")


def _part(name: str, part: Tensor) -> str:
    start = f"{name}=tensor("
    size = "" if part.numel() and not part.is_meta else f", size={tuple(part.shape)}"
    return f"{start}{_printing._contents(part, _INDENT + len(start))}{size})"


def format_sparse(x: SparseTensor) -> str:
    names, parts = (*_INDEX_NAMES[x.layout], "values"), (*x._pattern.indices, x._values())
    text = "tensor(" + f",\n{' ' * _INDENT}".join(map(_part, names, parts))
    notes = [f"size={tuple(x.shape)}", f"nnz={x._nnz()}"]
    others = [note for note in _printing._notes(x) if not note.startswith("size=")]
    for note in others:
        notes.insert(0 if note.startswith("device=") else len(notes), note)
    notes.insert(len(notes) - x.requires_grad, f"layout={x.layout}")
    text = _printing.with_notes(text, notes, _INDENT, new_line=x.is_sparse)
    return f"Parameter containing:\n{text}" if isinstance(x, tcore.Parameter) else text
