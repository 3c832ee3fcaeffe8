"""Stepping only the rows that a sparse gradient has."""

from __future__ import annotations

from collections.abc import Callable

from tcore import Tensor


def update_rows(update: Callable[..., None], grad: Tensor, *tensors: Tensor) -> None:
    """Call `update(values, *rows)` on copies of those rows of the tensors, and write them back."""
    grad = grad.to_sparse_coo().coalesce()
    places, values = tuple(grad.indices()), grad.values()
    if not len(values):
        return
    rows = [tensor[places] if places else tensor[None] for tensor in tensors]
    update(values, *rows)
    for tensor, changed in zip(tensors, rows, strict=True):
        tensor[places] = changed if places else changed[0]
