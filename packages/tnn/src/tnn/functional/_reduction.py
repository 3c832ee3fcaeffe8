"""How a loss is reduced: the `reduction` argument, and the two older flags."""

from __future__ import annotations

import warnings

from tcore import Tensor

NONE, MEAN, SUM = range(3)
_REDUCTION_CODES = {"none": NONE, "mean": MEAN, "sum": SUM}


def reduction_name(size_average: bool | None, reduce: bool | None, reduction: str) -> str:
    """Settle the reduction: the two older flags win where either is given."""
    if size_average is None and reduce is None:
        return reduction
    averaged, reduced = (flag is None or flag for flag in (size_average, reduce))
    reduction = ("mean" if averaged else "sum") if reduced else "none"
    warnings.warn(f"size_average and reduce are deprecated: pass {reduction=}", stacklevel=4)
    return reduction


def reduction_code(op: str, size_average: bool | None, reduce: bool | None, reduction: str) -> int:
    code = _REDUCTION_CODES.get(reduction_name(size_average, reduce, reduction))
    if code is None:
        raise ValueError(f"{op}: reduction must be 'none', 'mean' or 'sum', got {reduction!r}")
    return code


def reduced(losses: Tensor, code: int) -> Tensor:
    if code == NONE:
        return losses
    return losses.mean() if code == MEAN else losses.sum()
