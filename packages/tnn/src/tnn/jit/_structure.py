"""Nested tuples, lists and dicts of tensors, as a layout and a flat list."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from tcore import Tensor


@dataclass(frozen=True)
class Layout:
    """`kind` is "leaf", "constant", "tuple", "list" or "dict"."""

    kind: str
    items: tuple[Layout, ...] = ()
    #: Of a dict, or the fields of a named tuple.
    keys: tuple[Any, ...] = ()
    #: The constant, or the class of the container.
    value: Any = None


LEAF = Layout("leaf")


def is_tensor(item: object) -> bool:
    return isinstance(item, Tensor)


def flatten(item: Any, leaves: list[Any], is_leaf: Callable[[Any], bool] = is_tensor) -> Layout:
    """Append the leaves of `item`, and return where they go."""
    if is_leaf(item):
        leaves.append(item)
        return LEAF
    if isinstance(item, Mapping):
        items = tuple(flatten(each, leaves, is_leaf) for each in item.values())
        return Layout("dict", items, tuple(item.keys()), type(item))
    if isinstance(item, tuple | list):
        items = tuple(flatten(each, leaves, is_leaf) for each in item)
        fields = tuple(getattr(item, "_fields", ()))
        return Layout("tuple" if isinstance(item, tuple) else "list", items, fields, type(item))
    return Layout("constant", value=item)


def rebuild(layout: Layout, leaves: Iterator[Any]) -> Any:
    if layout.kind == "leaf":
        return next(leaves)
    if layout.kind == "constant":
        return layout.value
    items = [rebuild(each, leaves) for each in layout.items]
    if layout.kind == "dict":
        named = dict(zip(layout.keys, items, strict=True))
        if hasattr(layout.value, "__dataclass_fields__"):  # as the outputs of transformers
            return layout.value(**named)
        return named if hasattr(layout.value, "default_factory") else layout.value(named)
    return getattr(layout.value, "_make", layout.value)(items)


def map_tensors(change: Callable[[Tensor], Any], item: Any) -> Any:
    leaves: list[Tensor] = []
    return rebuild(flatten(item, leaves), map(change, leaves))


def constants_in(layout: Layout) -> Iterator[Any]:
    if layout.kind == "constant":
        yield layout.value
    for item in layout.items:
        yield from constants_in(item)


def leaf_names(layout: Layout, name: str) -> Iterator[str]:
    if layout.kind == "leaf":
        yield name
    for key, item in zip(layout.keys or range(len(layout.items)), layout.items, strict=True):
        yield from leaf_names(item, f"{name}_{key}")


def gather(layout: Layout, item: Any, leaves: list[Any], name: str) -> None:
    """`flatten` for an argument, which must be laid out as the example was."""
    if layout.kind == "leaf":
        if not isinstance(item, Tensor):
            raise RuntimeError(f"{name} was traced as a tensor, but is a {type(item).__name__}")
        leaves.append(item)
    elif layout.kind == "constant":
        if isinstance(item, Tensor) or not (item is layout.value or item == layout.value):
            raise RuntimeError(
                f"{name} was {layout.value!r} when traced, and so is part of the graph, but is now "
                f"{item!r}; trace again, or pass a tensor both times"
            )
    elif layout.kind == "dict":
        if not isinstance(item, Mapping) or set(item) != set(layout.keys):
            got = list(item) if isinstance(item, Mapping) else type(item).__name__
            raise RuntimeError(f"{name} was traced as a dict of {list(layout.keys)}, got {got}")
        for key, each in zip(layout.keys, layout.items, strict=True):
            gather(each, item[key], leaves, f"{name}[{key!r}]")
    elif not isinstance(item, tuple | list) or len(item) != len(layout.items):
        got = f"{len(item)} items" if isinstance(item, tuple | list) else type(item).__name__
        raise RuntimeError(f"{name} was traced with {len(layout.items)} items, got {got}")
    else:
        for i, each in enumerate(layout.items):
            gather(each, item[i], leaves, f"{name}[{i}]")
