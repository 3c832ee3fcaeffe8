"""Finding the sibling packages, which announce themselves through entry points."""

from __future__ import annotations

import functools
import importlib
from types import ModuleType


@functools.cache
def find(name: str) -> ModuleType | None:
    """Import a sibling, or return None if it is not installed."""
    from importlib.metadata import entry_points  # slow to import, and rarely needed

    for entry in entry_points(group="tcore.packages", name=name):
        return importlib.import_module(entry.module)
    return None


def require(name: str, feature: str) -> ModuleType:
    """Import a sibling, or say that `feature` needs it."""
    if (package := find(name)) is None:
        find.cache_clear()  # it may be installed before the next try
        importlib.invalidate_caches()
        raise ModuleNotFoundError(
            f"{feature} needs the {name} package, which is not installed."
            f" Install it from a checkout of the project: pip install ./packages/{name}",
            name=name,
        )
    return package
