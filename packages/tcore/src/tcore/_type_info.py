"""The numerical limits of each dtype."""

from __future__ import annotations

import math
from typing import NamedTuple

import tcore

__all__ = ["finfo", "iinfo"]


class _Format(NamedTuple):
    bits: int
    fraction_bits: int
    min_exponent: int  # of a normal number
    largest: float


_FORMATS = {
    "float8_e4m3fn": _Format(8, 3, -6, 448.0),
    "float8_e5m2": _Format(8, 2, -14, 57344.0),
    "float16": _Format(16, 10, -14, (2 - 2**-10) * 2.0**15),
    "bfloat16": _Format(16, 7, -126, (2 - 2**-7) * 2.0**127),
    "float32": _Format(32, 23, -126, (2 - 2**-23) * 2.0**127),
    "float64": _Format(64, 52, -1022, (2 - 2**-52) * 2.0**1023),
}
_REAL_PARTS = {"complex32": "float16", "complex64": "float32", "complex128": "float64"}
_PYTHON_TYPES = {bool: "bool", int: "int64", float: "float64", complex: "complex128"}


def _name_of(dtype: object, caller: str) -> str:
    if isinstance(dtype, tcore.dtype):
        return str(dtype).rpartition(".")[2]
    if isinstance(dtype, type) and dtype in _PYTHON_TYPES:
        return _PYTHON_TYPES[dtype]
    raise TypeError(f"{caller}: expected a dtype, got {dtype!r}")


class _Limits:
    dtype: str
    _SHOWN: tuple[str, ...]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Limits) and self.dtype == other.dtype

    def __repr__(self) -> str:
        figures = "".join(f"{name}={getattr(self, name):g}, " for name in self._SHOWN)
        return f"{type(self).__name__}({figures}dtype={self.dtype})"


class finfo(_Limits):
    """The limits of a floating-point dtype, of a complex one's parts, or of the default dtype.

    >>> tcore.finfo(tcore.float16).max
    65504.0
    """

    _SHOWN = ("resolution", "min", "max", "eps", "smallest_normal", "tiny")

    def __init__(self, type: tcore.dtype | type[complex] | None = None) -> None:
        name = _name_of(tcore.get_default_dtype() if type is None else type, "finfo")
        self.dtype = _REAL_PARTS.get(name, name)
        if self.dtype not in _FORMATS:
            raise TypeError(f"finfo: expected a floating-point dtype, got {name}; see iinfo")
        layout = _FORMATS[self.dtype]
        self.bits = layout.bits
        self.eps = 2.0**-layout.fraction_bits
        self.max = layout.largest
        self.min = -layout.largest
        self.smallest_normal = self.tiny = 2.0**layout.min_exponent
        self.resolution = 10.0 ** -int(layout.fraction_bits * math.log10(2))


class iinfo(_Limits):
    """The limits of an integer dtype.

    >>> tcore.iinfo(tcore.int8).min
    -128
    """

    _SHOWN = ("min", "max")

    def __init__(self, type: tcore.dtype | type[int]) -> None:
        self.dtype = _name_of(type, "iinfo")
        sign, is_integer, bits = self.dtype.partition("int")
        if not is_integer:
            raise TypeError(f"iinfo: expected an integer dtype, got {self.dtype}")
        self.bits = int(bits)
        self.min = 0 if sign == "u" else -(1 << (self.bits - 1))
        self.max = self.min + (1 << self.bits) - 1
