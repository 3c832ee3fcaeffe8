"""Copying a batch to page-locked memory, from which a GPU can read without waiting."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from tdata._utils.collate import like_mapping, like_sequence


def pin_memory(data: Any) -> Any:
    """Call `pin_memory()` on every tensor in a batch, and on whatever else has that method."""
    if hasattr(data, "pin_memory"):
        return data.pin_memory()
    if isinstance(data, Mapping):
        return like_mapping(data, {key: pin_memory(data[key]) for key in data})
    if isinstance(data, Sequence) and not isinstance(data, (str, bytes)):
        return like_sequence(data, [pin_memory(item) for item in data])
    return data
