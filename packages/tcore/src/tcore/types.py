"""Type aliases, for annotations.

>>> isinstance(2.5, tcore.types.Number)
True
"""

import os
from typing import IO, TypeAlias

from tcore import Size, TypedStorage, UntypedStorage, device, dtype, layout

__all__ = ["Device", "FileLike", "Number", "Storage"]

Number: TypeAlias = int | float | bool
Device: TypeAlias = device | str | int | None
FileLike: TypeAlias = str | os.PathLike[str] | IO[bytes]
Storage: TypeAlias = TypedStorage | UntypedStorage

# For class bodies, where a tensor's methods hide the usual names.
_bool, _int, _float, _complex = bool, int, float, complex
_device, _dtype, _layout = device, dtype, layout
_size: TypeAlias = Size | list[int] | tuple[int, ...]
