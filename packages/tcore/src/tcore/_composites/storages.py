"""Ops that work from a tensor's strides."""

from __future__ import annotations

from tcore import Tensor


def is_set_to(input: Tensor, tensor: Tensor) -> bool:
    mine, theirs = (
        (x.untyped_storage()._cdata, x.storage_offset(), x.shape, x.stride())
        for x in (input, tensor)
    )
    return mine == theirs


def fill_diagonal(input: Tensor, fill_value: complex, wrap: bool) -> Tensor:
    if input.ndim < 2 or (input.ndim > 2 and len(set(input.shape)) > 1):
        raise RuntimeError(
            f"it takes a matrix, or more dimensions of one size, not shape {tuple(input.shape)}"
        )
    step = sum(input.stride())
    rows, columns = input.shape[:2]
    whole = (rows + 1) // (columns + 1) if wrap and rows > columns else 0
    period = (columns + 1) * input.stride(0)
    input.as_strided((whole, columns), (period, step)).fill_(fill_value)
    rest = max(min(rows - whole * (columns + 1), columns), 0)
    input.as_strided((rest,), (step,), input.storage_offset() + whole * period).fill_(fill_value)
    return input
