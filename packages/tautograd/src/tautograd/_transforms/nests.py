"""Nests of tuples, lists and dicts."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable
from typing import Any

from tcore import Size, Tensor


def _is_node(nest: object) -> bool:
    return isinstance(nest, tuple | list | dict) and not isinstance(nest, Size)


def map_leaves(function: Callable[[Any], Any], nest: Any) -> Any:
    """The same nest, of the same classes, with `function` applied to each leaf."""
    if not _is_node(nest):
        return function(nest)
    if isinstance(nest, dict):
        mapped = copy.copy(nest)
        for key, item in nest.items():
            mapped[key] = map_leaves(function, item)
        return mapped
    items = [map_leaves(function, item) for item in nest]
    return getattr(type(nest), "_make", type(nest))(items)


def map_tensors(function: Callable[[Tensor], Any], nest: Any) -> Any:
    return map_leaves(lambda leaf: function(leaf) if isinstance(leaf, Tensor) else leaf, nest)


def leaves_of(nest: Any) -> list[Any]:
    if not _is_node(nest):
        return [nest]
    items = nest.values() if isinstance(nest, dict) else nest
    return [leaf for item in items for leaf in leaves_of(item)]


def tensors_of(nest: Any) -> list[Tensor]:
    return [leaf for leaf in leaves_of(nest) if isinstance(leaf, Tensor)]


def refilled(nest: Any, leaves: Iterable[Any]) -> Any:
    """The nest with other leaves."""
    remaining = iter(leaves)
    return map_leaves(lambda _: next(remaining), nest)


def aligned(nest: Any, model: Any, spread: bool = False) -> list[Any] | None:
    """An item of `nest` for each leaf of `model`, or None if their structures differ.

    With `spread`, a leaf stands for all that `model` has in its place.
    """
    if not _is_node(nest):
        return [nest] * len(leaves_of(model)) if spread or not _is_node(model) else None
    if not _is_node(model) or isinstance(nest, dict) != isinstance(model, dict):
        return None
    if len(nest) != len(model) or (isinstance(model, dict) and nest.keys() != model.keys()):
        return None
    found: list[Any] = []
    for key in model if isinstance(model, dict) else range(len(model)):
        part = aligned(nest[key], model[key], spread)
        if part is None:
            return None
        found += part
    return found


def describe(nest: Any) -> str:
    """Its structure, as in `(*, {'a': *})`."""
    return repr(map_leaves(lambda _: ..., nest)).replace("Ellipsis", "*")
