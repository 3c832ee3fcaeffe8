"""Turning a list of samples into a batch."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping, MutableMapping, MutableSequence, Sequence
from typing import Any

import numpy as np

import tcore
from tcore import Tensor
from tdata._utils import worker

FunctionMap = dict[type | tuple[type, ...], Callable[..., Any]]

default_collate_err_msg_format = (
    "default_collate: a sample may hold tensors, arrays of numbers, numbers and strings, in any"
    " mappings and sequences, but this one holds {}; give the loader a collate_fn"
)

# From this size, copying samples one by one costs less than stacking them and copying the stack.
_ROW_BYTES = 4096


def _is_named_tuple(value: object) -> bool:
    return isinstance(value, tuple) and hasattr(value, "_fields")


def like_mapping(model: Mapping[Any, Any], items: dict[Any, Any]) -> Any:
    """`items` in the class of `model`, with its attributes, as far as that class allows."""
    kind: Any = type(model)
    if kind is dict:
        return items
    try:
        if not isinstance(model, MutableMapping):
            return kind(items)
        result = copy.copy(model)
        result.update(items)
    except TypeError:
        return items
    return result


def like_sequence(model: Sequence[Any], items: list[Any]) -> Any:
    """The same for a sequence, except that a plain tuple becomes a list, as in PyTorch."""
    kind: Any = type(model)
    if _is_named_tuple(model):
        return kind(*items)
    if kind is list or isinstance(model, tuple):
        return items
    try:
        if not isinstance(model, MutableSequence):
            return kind(items)
        result = copy.copy(model)
        for position, item in enumerate(items):
            result[position] = item
    except TypeError:
        return items
    return result


def map_leaves(function: Callable[[Any], Any], data: Any) -> Any:
    """Apply a function to everything in a nest of mappings and sequences."""
    if isinstance(data, Mapping):
        return like_mapping(data, {key: map_leaves(function, data[key]) for key in data})
    if isinstance(data, Sequence) and not isinstance(data, (str, bytes)):
        return like_sequence(data, [map_leaves(function, item) for item in data])
    return function(data)


def _convert(value: Any) -> Any:
    is_numeric = isinstance(value, (np.ndarray, np.generic)) and value.dtype.kind not in "SUO"
    return tcore.as_tensor(value) if is_numeric else value


def default_convert(data: Any) -> Any:
    """Turn the NumPy arrays in one sample into tensors: what a loader does without batching.

    >>> import numpy
    >>> tdata.default_convert({"x": numpy.arange(2), "n": 3})
    {'x': tensor([0, 1]), 'n': 3}
    """
    return map_leaves(_convert, data)


def collate(batch: Any, *, collate_fn_map: FunctionMap | None = None) -> Any:
    """Collate by the first sample's class: with its function in the map, or field by field."""
    first = batch[0]
    kind = type(first)
    if collate_fn_map:
        function = collate_fn_map.get(kind)
        if function is None:
            matches = (found for key, found in collate_fn_map.items() if isinstance(first, key))
            function = next(matches, None)
        if function is not None:
            return function(batch, collate_fn_map=collate_fn_map)
    if kind is dict or (kind is not tuple and isinstance(first, Mapping)):
        fields = {
            key: collate([sample[key] for sample in batch], collate_fn_map=collate_fn_map)
            for key in first
        }
        return like_mapping(first, fields)
    if kind is tuple or isinstance(first, Sequence):
        if len(lengths := set(map(len, batch))) > 1:
            raise RuntimeError(
                f"default_collate: the sequences in a batch need one length, not {sorted(lengths)};"
                " pad them in a collate_fn"
            )
        columns = zip(*batch, strict=True)
        return like_sequence(first, [collate(c, collate_fn_map=collate_fn_map) for c in columns])
    raise TypeError(default_collate_err_msg_format.format(kind))


def collate_tensor_fn(batch: Any, *, collate_fn_map: FunctionMap | None = None) -> Tensor:
    first = batch[0]
    if worker.new_shared is not None and _can_fill_rows(batch):
        result = worker.new_shared((len(batch), *first.shape), first.dtype)
        for row, sample in zip(result.unbind(0), batch, strict=True):
            row.copy_(sample)
        return result
    return tcore.stack(batch)


def _can_fill_rows(batch: Any) -> bool:
    first = batch[0]
    if first.nbytes < _ROW_BYTES or first.layout is not tcore.strided:
        return False
    shape, dtype, cpu = first.shape, first.dtype, tcore.device("cpu")
    return all(
        type(x) is Tensor
        and x.dtype is dtype
        and x.shape == shape
        and x.device == cpu
        and not x.requires_grad
        for x in batch
    )


def collate_numpy_array_fn(batch: Any, *, collate_fn_map: FunctionMap | None = None) -> Any:
    first = batch[0]
    if first.dtype.kind in "SUO":
        raise TypeError(default_collate_err_msg_format.format(f"an array of {first.dtype}"))
    shape, dtype = first.shape, first.dtype
    alike = all(type(x) is np.ndarray and x.shape == shape and x.dtype == dtype for x in batch)
    if not alike or (collate_fn_map or {}).get(Tensor) is not collate_tensor_fn:
        return collate([tcore.as_tensor(x) for x in batch], collate_fn_map=collate_fn_map)
    if worker.new_shared is None or first.nbytes < _ROW_BYTES:
        return tcore.as_tensor(np.array(batch, order="C"))
    kind = tcore.as_tensor(np.empty(0, dtype), device="cpu").dtype
    result = worker.new_shared((len(batch), *shape), kind)
    np.stack(batch, out=result.numpy())
    return result


def collate_numpy_scalar_fn(batch: Any, *, collate_fn_map: FunctionMap | None = None) -> Tensor:
    if len(set(map(type, batch))) == 1:
        return tcore.as_tensor(np.array(batch))
    return tcore.as_tensor(batch)


def collate_float_fn(batch: Any, *, collate_fn_map: FunctionMap | None = None) -> Tensor:
    return tcore.tensor(batch, dtype=tcore.float64)


def collate_int_fn(batch: Any, *, collate_fn_map: FunctionMap | None = None) -> Tensor:
    return tcore.tensor(batch)


def collate_str_fn(batch: Any, *, collate_fn_map: FunctionMap | None = None) -> Any:
    return batch


default_collate_fn_map: FunctionMap = {
    Tensor: collate_tensor_fn,
    np.ndarray: collate_numpy_array_fn,
    (np.bool_, np.number, np.object_): collate_numpy_scalar_fn,
    float: collate_float_fn,
    int: collate_int_fn,
    str: collate_str_fn,
    bytes: collate_str_fn,
}


def default_collate(batch: Any) -> Any:
    """Stack samples along a new first dimension, keeping their structure.

    >>> tdata.default_collate([{"x": (1, 0.5), "name": "a"}, {"x": (2, 1.5), "name": "b"}])
    {'x': [tensor([1, 2]), tensor([0.5000, 1.5000], dtype=tcore.float64)], 'name': ['a', 'b']}
    """
    return collate(batch, collate_fn_map=default_collate_fn_map)
