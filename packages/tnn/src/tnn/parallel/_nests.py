"""The tensors inside a module's arguments and results."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from tcore import Size, Tensor


def _items(nest: Any) -> Mapping[Any, Any] | None:
    """What a container holds, by key, or None for anything else."""
    if isinstance(nest, Mapping):
        return nest
    if isinstance(nest, (tuple, list)) and not isinstance(nest, Size):
        return dict(enumerate(nest))
    if dataclasses.is_dataclass(nest) and not isinstance(nest, type):
        return {field.name: getattr(nest, field.name, None) for field in dataclasses.fields(nest)}
    return None


def _refilled(nest: Any, items: dict[Any, Any]) -> Any:
    if isinstance(nest, (tuple, list)):
        return getattr(type(nest), "_make", type(nest))(list(items.values()))
    if isinstance(nest, Mapping) and not hasattr(nest, "__setitem__"):
        return items
    result: Any = copy.copy(nest)
    for key, item in items.items():
        if isinstance(nest, Mapping):
            result[key] = item
        else:
            object.__setattr__(result, key, item)  # the dataclass may be frozen
    return result


def tensors_in(nest: Any) -> Iterator[Tensor]:
    if isinstance(nest, Tensor):
        yield nest
    else:
        for item in (_items(nest) or {}).values():
            yield from tensors_in(item)


def map_tensors(function: Callable[[Tensor], Any], nest: Any) -> Any:
    """The nest with each tensor replaced. Containers in which nothing changes are kept."""
    if isinstance(nest, Tensor):
        return function(nest)
    items = _items(nest) or {}
    mapped = {key: map_tensors(function, item) for key, item in items.items()}
    return nest if all(mapped[key] is items[key] for key in items) else _refilled(nest, mapped)


def merged(op: str, function: Callable[[Sequence[Tensor]], Tensor], nests: Sequence[Any]) -> Any:
    """One nest in which each tensor is `function` of the tensors at that place in all of them."""
    first = nests[0]
    if all(nest is None for nest in nests):
        return None
    if all(isinstance(nest, Tensor) for nest in nests):
        return function(nests)
    tables = [table for nest in nests if (table := _items(nest)) is not None]
    if len(tables) < len(nests):
        kinds = [type(nest).__name__ for nest in nests]
        raise TypeError(f"{op}: can merge tensors, None and containers of them, got {kinds}")
    if any(table.keys() != tables[0].keys() for table in tables):
        keys = [list(table) for table in tables]
        raise ValueError(f"{op}: the results must have the same items, got {keys}")
    return _refilled(first, {k: merged(op, function, [t[k] for t in tables]) for k in tables[0]})
