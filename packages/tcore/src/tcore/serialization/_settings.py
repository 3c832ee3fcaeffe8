"""The limits on what `load` reads, and its settings for the whole process."""

from __future__ import annotations

import enum
import mmap
import sys

MAX_PICKLE_BYTES = 2**30  # all but the tensors' data, unless the file is trusted
MAX_NESTING = 500
MAX_TUPLE_ITEMS = 10**8  # with shared tuples counted each time: that is the cost of one hash
MAX_HEADER_BYTES = 10**8  # of a safetensors file, whose specification has the same limit
MAX_EXPANSION, ALWAYS_EXPANDED_BYTES = 100, 2**28  # for an archive that someone has compressed


class SourceChangeWarning(Warning):
    """Never issued, since the source text in old checkpoints is not read. Programs filter it."""


class LoadEndianness(enum.Enum):
    """The byte order to assume for an archive that does not state its own."""

    NATIVE = 1
    LITTLE = 2
    BIG = 3


_endianness: LoadEndianness | None = None
_mmap_flags = mmap.MAP_PRIVATE


def get_default_load_endianness() -> LoadEndianness | None:
    """What `set_default_load_endianness` chose."""
    return _endianness


def set_default_load_endianness(endianness: LoadEndianness | None) -> None:
    """Choose the byte order of archives that do not state one. `None` means little-endian."""
    global _endianness
    if endianness is not None and not isinstance(endianness, LoadEndianness):
        raise TypeError(f"expected a LoadEndianness or None, not {endianness!r}")
    _endianness = endianness


def assumed_byteorder() -> str:
    if _endianness is LoadEndianness.NATIVE:
        return sys.byteorder
    return "big" if _endianness is LoadEndianness.BIG else "little"


def get_default_mmap_options() -> int:
    """What `set_default_mmap_options` chose."""
    return _mmap_flags


class set_default_mmap_options:
    """Choose whether writes to tensors from ``load(mmap=True)`` reach the file.

    They do with `mmap.MAP_SHARED`, and not with `mmap.MAP_PRIVATE`. In a `with` statement the
    choice lasts for the block.
    """

    def __init__(self, flags: int) -> None:
        global _mmap_flags
        if flags not in (mmap.MAP_PRIVATE, mmap.MAP_SHARED):
            raise ValueError(f"expected mmap.MAP_PRIVATE or mmap.MAP_SHARED, not {flags!r}")
        self._before, _mmap_flags = _mmap_flags, flags

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        global _mmap_flags
        _mmap_flags = self._before
