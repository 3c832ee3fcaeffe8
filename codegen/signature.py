"""Parse signatures such as `tril(Tensor input, int diagonal=0) -> Tensor`."""

from __future__ import annotations

import ast
import keyword
import re
from dataclasses import dataclass

MOST_ARGUMENTS = 24
MOST_RESULTS = 6
DTYPES = (
    *("bool", "uint8", "int8", "int16", "int32", "int64"),
    *("float16", "bfloat16", "float32", "float64", "complex64", "complex128"),
    *("uint16", "uint32", "uint64", "complex32", "float8_e4m3fn", "float8_e5m2"),
)
MEMORY_FORMATS = ("contiguous_format", "preserve_format", "channels_last", "channels_last_3d")

# The Python types that a default of each base type may have.
_DEFAULT_TYPES: dict[str, tuple[type, ...]] = {
    "Tensor": (),
    "Scalar": (bool, int, float),
    "int": (int,),
    "float": (int, float),
    "bool": (bool,),
    "str": (str,),
    "Dtype": (),
    "Device": (),
    "MemoryFormat": (),
    "Generator": (),
}
_NAMED_DEFAULTS = {"Dtype": DTYPES, "MemoryFormat": MEMORY_FORMATS}
_SIGNATURE = re.compile(r"(\w+)(?:\.(\w+))?\((.*)\) -> (.+)")
_TYPE = re.compile(r"(\w+)(?:\((\w!?)\))?(\?(?=\[))?(?:\[(\d*)\])?(\?)?")
_COMMA = re.compile(r",\s*(?![^\[]*\])")


class SchemaError(Exception):
    """An entry of the schema is wrong."""


@dataclass(frozen=True)
class Type:
    base: str
    alias: str = ""  # "a" when a result is a view of it, "a!" when it is written
    is_list: bool = False
    length: int = 0  # of `int[2]`
    optional: bool = False
    optional_items: bool = False

    @property
    def written(self) -> bool:
        return self.alias.endswith("!")

    def __str__(self) -> str:
        alias = f"({self.alias})" if self.alias else ""
        items = f"{'?' * self.optional_items}[{self.length or ''}]" if self.is_list else ""
        return f"{self.base}{alias}{items}{'?' * self.optional}"


@dataclass(frozen=True)
class Argument:
    name: str
    type: Type
    default: str | None = None  # as written
    keyword_only: bool = False

    @property
    def default_value(self) -> object:
        """The default in Python: the name of a dtype or memory format, a list for a list."""
        if self.default is None or self.default in _NAMED_DEFAULTS.get(self.type.base, ()):
            return self.default
        value = ast.literal_eval(self.default)
        if self.type.is_list and isinstance(value, int):
            return [value] * self.type.length
        return value

    def __str__(self) -> str:
        return f"{self.type} {self.name}" + ("" if self.default is None else f"={self.default}")


@dataclass(frozen=True)
class Result:
    name: str  # empty when unnamed
    type: Type

    def __str__(self) -> str:
        return f"{self.type} {self.name}".strip()


@dataclass(frozen=True)
class Signature:
    name: str
    overload: str
    arguments: tuple[Argument, ...]
    results: tuple[Result, ...]

    @property
    def full_name(self) -> str:
        return self.name if self.overload == "default" else f"{self.name}.{self.overload}"

    @property
    def symbol(self) -> str:
        """An identifier that no other overload has, and that is no keyword."""
        return f"{self.name}_{self.overload}"

    def __str__(self) -> str:
        arguments = [str(argument) for argument in self.arguments]
        positional = sum(not argument.keyword_only for argument in self.arguments)
        if positional < len(arguments):
            arguments.insert(positional, "*")
        results = ", ".join(map(str, self.results))
        results = results if len(self.results) == 1 else f"({results})"
        return f"{self.full_name}({', '.join(arguments)}) -> {results}"


def _parse_type(text: str) -> Type:
    match = _TYPE.fullmatch(text)
    if not match or match[1] not in _DEFAULT_TYPES:
        raise SchemaError(f"unknown type {text!r}; the types are {', '.join(_DEFAULT_TYPES)}")
    base, alias, optional_items, length, optional = match.groups()
    is_list = length is not None
    if is_list and base not in ("Tensor", "int", "float", "bool"):
        raise SchemaError(f"there are no lists of {base}")
    if (alias or optional_items) and base != "Tensor":
        raise SchemaError(f"in {text!r}, only tensors can alias or be optional items")
    return Type(base, alias or "", is_list, int(length or 0), bool(optional), bool(optional_items))


def _default_fits(argument: Argument) -> bool:
    try:
        value = argument.default_value
    except (ValueError, SyntaxError):
        return False
    if value is None:
        return argument.type.optional
    if argument.type.base in _NAMED_DEFAULTS:
        return argument.default in _NAMED_DEFAULTS[argument.type.base]
    items = value if isinstance(value, list) else [value]
    allowed = _DEFAULT_TYPES[argument.type.base]
    return isinstance(value, list) == argument.type.is_list and all(
        isinstance(item, allowed) for item in items
    )


def _parse_argument(text: str, keyword_only: bool) -> Argument:
    declaration, has_default, default = text.partition("=")
    kind, _, name = declaration.partition(" ")
    if not name.isidentifier():
        raise SchemaError(f"the argument {text!r} needs a type and then a name")
    argument = Argument(name, _parse_type(kind), default if has_default else None, keyword_only)
    if has_default and not _default_fits(argument):
        raise SchemaError(f"the default of {text!r} is not of its type")
    return argument


def parse_signature(text: str) -> Signature:
    match = _SIGNATURE.fullmatch(" ".join(text.split()))
    if not match:
        raise SchemaError(f"{text!r} is not of the form `name.overload(arguments) -> results`")
    name, overload, listed, returned = match.groups()
    parts = [part for part in _COMMA.split(listed.strip()) if part]
    star = parts.index("*") if "*" in parts else len(parts)
    arguments = [_parse_argument(p, i > star) for i, p in enumerate(parts) if i != star]
    outputs = _COMMA.split(returned[1:-1]) if returned.startswith("(") else [returned]
    pairs = (output.partition(" ") for output in outputs if output)
    results = [Result(label, _parse_type(kind)) for kind, _, label in pairs]
    if len({argument.name for argument in arguments}) < len(arguments):
        raise SchemaError("two arguments have one name")
    if len(arguments) >= MOST_ARGUMENTS or len(results) > MOST_RESULTS:
        raise SchemaError(f"the limit is {MOST_ARGUMENTS - 1} arguments and {MOST_RESULTS} results")
    return Signature(name, overload or "default", tuple(arguments), tuple(results))


def python_name(name: str) -> str:
    """A spelling that Python accepts for an argument: `from` is a keyword."""
    return f"{name}_" if keyword.iskeyword(name) else name
