"""`x[index]` and `x[index] = value` as ops of the schema, in a form that holds at any size."""

from __future__ import annotations

import operator
from typing import Any

import tcore
from tcore import Tensor
from tnn.jit._recorder import Recorder, recording
from tnn.jit._sizes import plain


def _is_mask(tensor: Tensor) -> bool:
    return tensor.dtype in (tcore.bool, tcore.uint8)


def _dims_taken(item: Any) -> int:
    if item is None or item is ... or isinstance(item, bool):
        return 0
    return item.dim() if isinstance(item, Tensor) and _is_mask(item) else 1


def _integer(item: Any) -> Any:
    return item if item is None or isinstance(item, int | Tensor) else operator.index(item)


def _read(recorder: Recorder, item: Any) -> Any:
    if isinstance(item, slice):
        return slice(*map(_integer, (item.start, item.stop, item.step)))
    if isinstance(item, bool):
        return record_data(recorder, item, tcore.bool, tcore.device("cpu"))
    if isinstance(item, list | tuple | range) or hasattr(item, "__array_interface__"):
        with recording(None):
            example = tcore.tensor(plain(item))
        dtype = example.dtype if _is_mask(example) else tcore.int64
        return record_data(recorder, item, dtype, example.device)
    return item if item is ... else _integer(item)


def _has_traced(data: Any) -> bool:
    if isinstance(data, list | tuple):
        return any(map(_has_traced, data))
    return isinstance(data, Tensor) or plain(data) is not data


def record_data(recorder: Recorder, data: Any, dtype: tcore.dtype, device: tcore.device) -> Tensor:
    """`tcore.tensor(data)`: a constant, unless the data has sizes or tensors in it."""
    if _has_traced(data):
        result: Tensor = recorder.call("prim::tensor", data, dtype, device)
        return result
    with recording(None):
        return tcore.tensor(data, dtype=dtype, device=device)


def _items(index: Any) -> tuple[Any, ...]:
    if isinstance(index, list) and len(index) < 32:  # NumPy's old spelling of a tuple
        nested = (list, tuple, slice, Tensor, type(None), type(...))
        if any(isinstance(item, nested) or getattr(item, "ndim", 0) for item in index):
            return tuple(index)
    return index if isinstance(index, tuple) else (index,)


def _apply(recorder: Recorder, view: Tensor, index: Any) -> tuple[Tensor, list[Tensor | None]]:
    """The view that the basic items give, and the tensors that then index it."""
    items = [_read(recorder, item) for item in _items(index)]
    with recording(None):
        skipped = view.dim() - sum(map(_dims_taken, items))
    tensors: list[Tensor | None] = []
    dim = covered = 0
    for item in items:
        if item is ...:
            recorder.reads_ranks = True
            dim, skipped = dim + skipped, 0
        elif item is None:
            view, dim = recorder.call("unsqueeze", view, dim), dim + 1
        elif isinstance(item, slice):
            if any(part is not None for part in (item.start, item.stop, item.step)):
                step = 1 if item.step is None else item.step
                view = recorder.call("slice.Tensor", view, dim, item.start, item.stop, step)
            dim += 1
        elif not isinstance(item, Tensor) or (item.dim() == 0 and not _is_mask(item)):
            view = recorder.call("select.int", view, dim, item)
        else:
            if item.dim() == 0:
                view = recorder.call("unsqueeze", view, dim)
                item = recorder.call("unsqueeze", item, 0)
            tensors += [None] * (dim - covered) + [item]
            covered = dim = dim + _dims_taken(item)
    return view, tensors


def _check(source: Tensor, index: Any) -> None:
    """A bad index raises as it would outside a trace."""
    with recording(None), tcore.no_grad():
        source[plain(index)]


def record_get(recorder: Recorder, source: Tensor, index: Any) -> Any:
    _check(source, index)
    view, tensors = _apply(recorder, source, index)
    if tensors:
        return recorder.call("index.Tensor", view, tensors)
    return recorder.call("alias", view) if view is source else view


def record_set(recorder: Recorder, target: Tensor, index: Any, value: Any) -> None:
    _check(target, index)
    if not isinstance(value, Tensor | int | float | complex):
        raise TypeError(
            f"index assignment: the value must be a tensor or a number, not {type(value).__name__}"
        )
    view, tensors = _apply(recorder, target, index)
    if not isinstance(value, Tensor):
        if not tensors:
            recorder.call("fill_.Scalar", view, value)
            return
        value = recorder.call("new_full", view, (), value)
    with recording(None):
        rank = view[tuple(slice(None) if t is None else t for t in tensors)].dim()
    while value.dim() > rank and value.shape[0] == 1:
        value = recorder.call("squeeze.dim", value, 0)
    if tensors:
        recorder.call("index_put_", view, tensors, value)
    else:
        recorder.call("copy_", view, value)
