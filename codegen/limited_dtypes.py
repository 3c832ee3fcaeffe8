"""Which ops take the limited dtypes, which have no kernels of their own.

Views take them all, and composites take what their parts do. Any other op refuses them unless it is
listed here, so a new kernel never meets one by accident. A listed kernel either moves elements by
their size, or reads and writes them through casts.
"""

from __future__ import annotations

from codegen.entry import Entry

_UNSIGNED = ("UInt16", "UInt32", "UInt64")
_FLOAT8 = ("Float8E4M3", "Float8E5M2")
_ALL = (*_UNSIGNED, "Complex32", *_FLOAT8)

_TAKEN_BY = {
    _ALL: """
        copy_ fill_ zero_ clone _to_copy zeros ones full zeros_like ones_like full_like eye
        cat stack flip roll tril triu constant_pad_nd _reshape_copy embedding nonzero
        index index_put_ index_select index_copy_ index_fill_ gather scatter_
        select_scatter slice_scatter diagonal_scatter select_backward slice_backward
        diagonal_backward any all eq ne mul where masked_fill isnan isinf isfinite
    """,
    _UNSIGNED: """
        bitwise_and bitwise_or bitwise_xor ceil floor round trunc nan_to_num isposinf isneginf
        sum prod cumsum cumprod
    """,
    ("UInt16", "UInt32"): "sort",
    ("Complex32",): "add sub rsub addcmul neg abs sgn isclose complex _conj_physical",
    _FLOAT8: "abs",
}


def _set(dtypes: list[str]) -> str:
    return " | ".join(f"set_of(Dtype::{name})" for name in dtypes) or "0"


def _taken(entry: Entry) -> list[str]:
    groups = [dtypes for dtypes, names in _TAKEN_BY.items() if entry.op.name in names.split()]
    return [name for dtypes in groups for name in dtypes]


def taken_by(entry: Entry) -> str:
    """In C++, the set of limited dtypes that a pointwise op's operands may promote to."""
    return _set(_taken(entry))


def refused_by(entry: Entry) -> str:
    """In C++, the set of dtypes that the dispatcher keeps from the entry's kernel."""
    if entry.pointwise or entry.view or (entry.shape and not entry.kernel):
        return "0"
    return _set([name for name in _ALL if name not in _taken(entry)])
