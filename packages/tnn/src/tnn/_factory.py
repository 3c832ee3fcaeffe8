"""Passing a layer's `device` and `dtype` on to the tensors that it makes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any


def factory_kwargs(kwargs: Mapping[str, Any] | None) -> dict[str, Any]:
    """Merge `device`, `dtype` and `memory_format` with those under the key "factory_kwargs".

    >>> tnn.factory_kwargs({"device": "cpu", "factory_kwargs": {"dtype": None}})
    {'dtype': None, 'device': 'cpu'}
    """
    given = dict(kwargs or {})
    nested = dict(given.pop("factory_kwargs", {}))
    if unknown := given.keys() - {"device", "dtype", "memory_format"}:
        raise TypeError(f"factory_kwargs: takes device, dtype and memory_format, got {unknown}")
    if twice := given.keys() & nested.keys():
        raise TypeError(f"factory_kwargs: {twice} given both directly and in factory_kwargs")
    return nested | given
