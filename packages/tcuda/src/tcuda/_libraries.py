"""Finding NVIDIA's libraries, which come in its wheels."""

from __future__ import annotations

import ctypes
import functools
from importlib import metadata
from pathlib import Path


@functools.cache
def find(wheel: str, pattern: str) -> Path | None:
    """The file of an installed wheel whose name matches, or None."""
    try:
        files = metadata.files(wheel) or []
    except metadata.PackageNotFoundError:
        return None
    return next((Path(file.locate()) for file in files if file.match(pattern)), None)


def load(wheel: str, pattern: str) -> ctypes.CDLL:
    """Load a library of a wheel, or say how to install that."""
    if (path := find(wheel, pattern)) is None:
        raise RuntimeError(f"tcuda needs {pattern}, which is not installed: pip install {wheel}")
    return ctypes.CDLL(str(path))


def version(wheel: str) -> str | None:
    """The version of a wheel, or None if it is not installed."""
    try:
        return metadata.version(wheel)
    except metadata.PackageNotFoundError:
        return None
