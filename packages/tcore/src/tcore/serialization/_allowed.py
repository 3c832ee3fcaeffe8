"""The classes and functions that the user lets a checkpoint call."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

from tcore.serialization import _names

Entry: TypeAlias = Callable[..., Any] | tuple[Callable[..., Any], str]
_entries: list[Entry] = []  # with repeats, so that blocks can nest and overlap


def _checked(entries: Iterable[Entry]) -> list[Entry]:
    listed = list(entries)
    for entry in listed:
        is_pair = isinstance(entry, tuple) and len(entry) == 2 and isinstance(entry[1], str)
        if not (is_pair or hasattr(entry, "__qualname__")):
            raise TypeError(
                "safe_globals: expected a class, a function, or a pair of one and its name in the"
                f" file, not {entry!r}"
            )
    return listed


def add_safe_globals(safe_globals: Iterable[Entry]) -> None:
    """Let `load` use these classes and functions. A pair gives one's name in the file too."""
    _entries.extend(_checked(safe_globals))


def get_safe_globals() -> list[Entry]:
    """What has been allowed, beyond the tensors and containers that always are."""
    return list(dict.fromkeys(_entries))


def clear_safe_globals() -> None:
    """Withdraw all that has been allowed."""
    _entries.clear()


@contextlib.contextmanager
def safe_globals(safe_globals: Iterable[Entry]) -> Iterator[None]:
    """`add_safe_globals`, for the length of a block.

    >>> import argparse, io
    >>> tcore.save(argparse.Namespace(lr=0.1), file := io.BytesIO())
    >>> with tcore.serialization.safe_globals([argparse.Namespace]):
    ...     tcore.load(io.BytesIO(file.getvalue()))
    Namespace(lr=0.1)
    """
    added = _checked(safe_globals)
    _entries.extend(added)
    try:
        yield
    finally:
        for entry in added:
            with contextlib.suppress(ValueError):  # cleared meanwhile
                _entries.remove(entry)


def find(name: str) -> Any:
    """The allowed object that a file means by a dotted name, or None. It imports nothing."""
    namesake = None
    for entry in reversed(_entries.copy()):
        if isinstance(entry, tuple):
            if entry[1] == name:
                return entry[0]
            continue
        stored = _names.stored_name(entry)
        if name in (stored, f"{entry.__module__}.{entry.__qualname__}"):
            return entry
        # PyTorch may keep one of our classes in another module than we do.
        if stored and name.startswith("torch.") and name.endswith(f".{entry.__qualname__}"):
            namesake = entry
    return namesake
