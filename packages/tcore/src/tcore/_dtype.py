"""The constants that describe a tensor: its dtype, layout and memory format."""

from __future__ import annotations

from typing import Self

from tcore import _C


class _Constant:
    """One of a fixed set of objects, each of which is the attribute of tcore with its name."""

    __slots__ = ("_name",)
    _name: str

    def __new__(cls, *args: object, **kwargs: object) -> Self:
        raise TypeError(f"cannot create a new {cls.__name__}")

    @classmethod
    def _define(cls, name: str) -> Self:
        constant = object.__new__(cls)
        constant._name = name
        return constant

    def __repr__(self) -> str:
        return f"{_C.display_name()}.{self._name}"

    def __reduce__(self) -> str:
        return self._name


class dtype(_Constant):
    """The type of a tensor's elements.

    >>> tcore.float32.itemsize, tcore.float32.is_floating_point
    (4, True)
    """

    __module__ = "tcore"
    __slots__ = ("is_complex", "is_floating_point", "is_signed", "itemsize")
    itemsize: int
    is_floating_point: bool
    is_complex: bool
    is_signed: bool

    def to_real(self) -> dtype:
        """The dtype of each part of a complex dtype; any other dtype itself."""
        return {complex32: float16, complex64: float32, complex128: float64}.get(self, self)

    def to_complex(self) -> dtype:
        """The complex dtype whose parts can hold this floating one."""
        if not (self.is_floating_point or self.is_complex) or self.itemsize == 1:
            raise RuntimeError(f"to_complex: {self} has no complex counterpart")
        return {float16: complex32, float64: complex128}.get(self.to_real(), complex64)


class layout(_Constant):
    """How a tensor's elements are stored: `strided`, or one of the sparse layouts."""

    __module__ = "tcore"
    __slots__ = ()


class memory_format(_Constant):
    """The order of a tensor's dimensions in memory."""

    __module__ = "tcore"
    __slots__ = ()


def describe(name: str, itemsize: int) -> dtype:
    made = dtype._define(name)
    made.itemsize = itemsize
    made.is_floating_point = "float" in name
    made.is_complex = "complex" in name
    made.is_signed = not name.startswith(("bool", "uint", "quint"))
    return made


# In the order of the C interface's enumerations.
DTYPES = (
    bool_ := describe("bool", 1),
    uint8 := describe("uint8", 1),
    int8 := describe("int8", 1),
    int16 := describe("int16", 2),
    int32 := describe("int32", 4),
    int64 := describe("int64", 8),
    float16 := describe("float16", 2),
    bfloat16 := describe("bfloat16", 2),
    float32 := describe("float32", 4),
    float64 := describe("float64", 8),
    complex64 := describe("complex64", 8),
    complex128 := describe("complex128", 16),
    uint16 := describe("uint16", 2),
    uint32 := describe("uint32", 4),
    uint64 := describe("uint64", 8),
    complex32 := describe("complex32", 4),
    float8_e4m3fn := describe("float8_e4m3fn", 1),
    float8_e5m2 := describe("float8_e5m2", 1),
)
# As in `FloatTensor` and `FloatStorage`.
_OLD = "Bool Byte Char Short Int Long Half BFloat16 Float Double ComplexFloat ComplexDouble"
_WITHOUT_CLASS = "UInt16 UInt32 UInt64 ComplexHalf Float8_e4m3fn Float8_e5m2"
OLD_PREFIXES = dict(zip(DTYPES, f"{_OLD} {_WITHOUT_CLASS}".split(), strict=True))
OLD_CLASS_NAMES = [prefix + kind for prefix in _OLD.split() for kind in ("Tensor", "Storage")]
MEMORY_FORMATS = (
    contiguous_format := memory_format._define("contiguous_format"),
    preserve_format := memory_format._define("preserve_format"),
    channels_last := memory_format._define("channels_last"),
    channels_last_3d := memory_format._define("channels_last_3d"),
)
strided = layout._define("strided")
sparse_coo = layout._define("sparse_coo")
sparse_csr = layout._define("sparse_csr")
sparse_csc = layout._define("sparse_csc")
# No tensor has these, but programs compare with them.
sparse_bsr = layout._define("sparse_bsr")
sparse_bsc = layout._define("sparse_bsc")
