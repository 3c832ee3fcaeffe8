"""The constants and the layouts of a graph as JSON, both ways. docs/graphs.md has the format."""

from __future__ import annotations

import collections
import math
from collections.abc import Callable
from typing import Any

import tcore
from tnn.jit._graph import Value
from tnn.jit._structure import LEAF, Layout

FORMAT, VERSION = "tnn.jit", 1
_NAMED = {"dtype": tcore.dtype, "memory_format": tcore.memory_format}


def expect(item: Any, *kinds: type) -> Any:
    if type(item) not in kinds:
        wanted = " or ".join(kind.__name__ for kind in kinds)
        raise ValueError(f"expected {wanted}, got {repr(item)[:60]}")
    return item


def encode(item: Any, number_of: Callable[[Value], int] | None = None) -> Any:
    """Raises TypeError for what a file cannot hold."""
    if isinstance(item, Value) and number_of:
        return {"value": number_of(item)}
    if isinstance(item, tuple):
        return [encode(each, number_of) for each in item]
    if isinstance(item, float) and not math.isfinite(item):
        return {"float": str(item)}
    if item is None or isinstance(item, int | float | str):
        return item
    if isinstance(item, complex):
        return {"complex": encode((item.real, item.imag))}
    if isinstance(item, tcore.device):
        return {"device": str(item)}
    for tag, kind in _NAMED.items():
        if isinstance(item, kind):
            return {tag: str(item).partition(".")[2]}
    raise TypeError(f"a {type(item).__name__} cannot be saved")


def decode(item: Any, value_at: Callable[[Any], Value] | None = None) -> Any:
    """Raises ValueError and its kin for what `encode` would not have written."""
    if isinstance(item, list):
        return tuple(decode(each, value_at) for each in item)
    if not isinstance(item, dict):
        return item
    [(tag, content)] = item.items()
    if tag == "value" and value_at:
        return value_at(content)
    if tag == "float":
        return float(expect(content, str))
    if tag == "complex":
        return complex(*decode(expect(content, list)))
    if tag == "device":
        return tcore.device(expect(content, str))
    if tag in _NAMED and isinstance(named := vars(tcore).get(content), _NAMED[tag]):
        return named
    raise ValueError(f"{repr(item)[:60]} is no known constant")


def encode_layout(layout: Layout) -> Any:
    if layout.kind == "leaf":
        return "leaf"
    if layout.kind == "constant":
        return {"constant": encode(layout.value)}
    entry = {layout.kind: [encode_layout(item) for item in layout.items]}
    return entry | {"keys": encode(layout.keys)} if layout.keys else entry


def decode_layout(entry: Any) -> Layout:
    if entry == "leaf":
        return LEAF
    keys = decode(expect(expect(entry, dict).get("keys", []), list))
    [kind] = entry.keys() - {"keys"}
    if kind == "constant":
        return Layout(kind, value=decode(entry[kind]))
    container: Any = {"tuple": tuple, "list": list, "dict": dict}[kind]
    items = tuple(map(decode_layout, expect(entry[kind], list)))
    if (keys or kind == "dict") and len(set(keys)) != len(items):
        raise ValueError(f"a {kind} of {len(items)} items has the keys {repr(keys)[:60]}")
    if keys and kind == "tuple":
        return Layout(kind, items, keys, collections.namedtuple("Result", keys, rename=True))
    return Layout(kind, items, keys, container)
