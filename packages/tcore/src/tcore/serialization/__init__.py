"""Checkpoints in PyTorch's formats: `save`, `load`, and what `load` is allowed to build."""

from tcore.serialization._allowed import (
    add_safe_globals,
    clear_safe_globals,
    get_safe_globals,
    safe_globals,
)
from tcore.serialization._atomic import replacing
from tcore.serialization._load import get_unsafe_globals_in_checkpoint, load
from tcore.serialization._records import MAP_LOCATION, default_restore_location, location_tag
from tcore.serialization._save import DEFAULT_PROTOCOL, FileLike, save
from tcore.serialization._settings import (
    LoadEndianness,
    SourceChangeWarning,
    get_default_load_endianness,
    get_default_mmap_options,
    set_default_load_endianness,
    set_default_mmap_options,
)

__all__ = [
    "DEFAULT_PROTOCOL",
    "MAP_LOCATION",
    "FileLike",
    "LoadEndianness",
    "SourceChangeWarning",
    "add_safe_globals",
    "clear_safe_globals",
    "default_restore_location",
    "get_default_load_endianness",
    "get_default_mmap_options",
    "get_safe_globals",
    "get_unsafe_globals_in_checkpoint",
    "load",
    "location_tag",
    "replacing",
    "safe_globals",
    "save",
    "set_default_load_endianness",
    "set_default_mmap_options",
]
