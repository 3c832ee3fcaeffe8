"""The operators that a graph can hold, as their signatures describe them."""

from __future__ import annotations

import ast
import functools
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import tcore
from tcore import Tensor, transforms

REQUIRED: Any = object()

_SIGNATURE = re.compile(r"(\w+)(?:\.(\w+))?\((.*)\) -> (.*)")
_ARGUMENT = re.compile(
    r"\*|(?P<type>\w+\??)(?:\((?P<alias>\w!?)\))?(?P<list>\[\d*\])?(?P<optional>\?)?"
    r' (?P<name>\w+)(?:=(?P<default>\[.*?\]|".*?"|[^,]+))?'
)
_SYNONYMS = {
    **dict.fromkeys(["x", "a", "x1", "self"], "input"),
    **{"axis": "dim", "keepdims": "keepdim", "x2": "other"},
}


@dataclass(frozen=True)
class Argument:
    """`type` is that of one item: "Tensor", "int", ... `length` is None unless it is a list."""

    name: str
    type: str = "Any"
    length: int | None = None
    optional: bool = False
    default: Any = REQUIRED
    keyword_only: bool = False
    viewed: bool = False
    written: bool = False


@dataclass(frozen=True, eq=False)
class Operator:
    """One overload of the schema, or a primitive, whose name starts with "prim::"."""

    name: str
    overload: str
    signature: str
    arguments: tuple[Argument, ...]
    function: Callable[..., Any]
    #: "none", "one", "tuple", "list" (of any length) or "bool".
    returns: str = "one"

    @property
    def is_primitive(self) -> bool:
        return self.name.startswith("prim::")

    @property
    def is_custom(self) -> bool:
        """Whether it was defined with `tcore.library`."""
        return "::" in self.name and not self.is_primitive

    @property
    def full_name(self) -> str:
        return self.name if self.overload == "default" else f"{self.name}.{self.overload}"

    @functools.cached_property
    def positions(self) -> dict[str, int]:
        return {argument.name: i for i, argument in enumerate(self.arguments)}

    @functools.cached_property
    def is_composite(self) -> bool:
        """Whether it is made of other ops, and so could return one of its arguments."""
        return self.is_custom or not (self.is_primitive or self.dispatched.has_kernel)

    @property
    def dispatched(self) -> transforms.Op:
        return transforms.find_op(self.name, self.overload)

    def complete(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[Any, ...]:
        """All its arguments in order, from some by position and some by name."""
        rest = self.arguments[len(args) :]
        values = (*args, *(kwargs.get(argument.name, argument.default) for argument in rest))
        unknown = kwargs.keys() - {argument.name for argument in rest}
        if unknown or len(values) > len(self.arguments) or any(v is REQUIRED for v in values):
            raise TypeError(f"{self.name}: the arguments do not fit {self.signature}")
        return values

    def __reduce__(self) -> tuple[Any, ...]:
        return find, (self.full_name,)

    def __repr__(self) -> str:
        return self.full_name


def _parse_argument(match: re.Match[str], keyword_only: bool) -> Argument:
    kind, brackets, text = match["type"], match["list"], match["default"]
    length = int(brackets[1:-1] or 0) if brackets else None
    default = REQUIRED
    if text is not None:
        is_format = kind.startswith("MemoryFormat") and text != "None"
        default = getattr(tcore, text) if is_format else ast.literal_eval(text)
        if length is not None and default is not None:
            default = tuple(default) if isinstance(default, list) else (default,) * length
    optional = bool(match["optional"]) or (kind.endswith("?") and not brackets)
    kind = kind if brackets else kind.rstrip("?")
    alias = match["alias"] or ""
    viewed, written = len(alias) == 1, len(alias) == 2
    return Argument(match["name"], kind, length, optional, default, keyword_only, viewed, written)


@functools.cache
def from_signature(signature: str) -> Operator:
    """The overload that has this signature, which must come from tcore itself."""
    parts = _SIGNATURE.fullmatch(signature)
    assert parts, signature
    name, overload, listed, results = parts[1], parts[2] or "default", parts[3], parts[4]
    arguments, keyword_only = [], False
    for match in _ARGUMENT.finditer(listed):
        keyword_only |= match[0] == "*"
        if match[0] != "*":
            arguments.append(_parse_argument(match, keyword_only))
    returns = {"()": "none", "bool": "bool"}.get(results, "one")
    if returns == "one" and (results.startswith("(") or results.endswith("[]")):
        returns = "tuple" if results.startswith("(") else "list"
    function = getattr(getattr(tcore.ops, name), overload)
    return Operator(name, overload, signature, tuple(arguments), function, returns)


def from_library(op: Any) -> Operator:
    """The operator for an overload that was defined with `tcore.library`."""
    schema = op._schema
    arguments = tuple(
        Argument(each.name, keyword_only=each.kwarg_only, written=each.is_write)
        for each in schema.arguments
    )
    kinds = [result.type for result in schema.returns]
    if kinds != ["Tensor[]"] and not set(kinds) <= {"Tensor"}:
        raise NotImplementedError(f"trace: {schema.name} returns something other than tensors")
    returns = {(): "none", ("Tensor",): "one", ("Tensor[]",): "list"}.get(tuple(kinds), "tuple")
    overload = schema.overload_name or "default"
    return Operator(schema.name, overload, str(schema), arguments, op, returns)


def find(full_name: str) -> Operator:
    """The operator called `name`, `name.overload` or `namespace::name`. Raises KeyError."""
    if full_name.startswith("prim::"):
        from tnn.jit._primitives import PRIMITIVES  # which imports this module

        return PRIMITIVES[full_name]
    name, _, overload = full_name.partition(".")
    if custom := re.fullmatch(r"([^\W_]\w*|_[^\W_]\w*)::(\w+)", name):
        packet = getattr(getattr(tcore.library.ops, custom[1]), custom[2], None)
        known = isinstance(packet, tcore.library.OpOverloadPacket)
        if known and (overload or "default") in packet.overloads():  # type: ignore[union-attr]
            return from_library(getattr(packet, overload or "default"))
    packet = getattr(tcore.ops, name, None) if name.isidentifier() else None
    for signature in getattr(packet, "signatures", ()):
        operator = from_signature(signature)
        if (operator.name, operator.overload) == (name, overload or "default"):
            return operator
    raise KeyError(full_name)


def _is_integer(value: Any, lenient: bool) -> bool:
    if isinstance(value, Tensor):
        return lenient and not value.is_floating_point() and value.dtype != tcore.bool
    return isinstance(value, int) and (lenient or not isinstance(value, bool))


def _fits_item(kind: str, value: Any, lenient: bool) -> bool:
    is_tensor, is_number = isinstance(value, Tensor), isinstance(value, int | float | complex)
    match kind:
        case "Tensor":
            return is_tensor
        case "Tensor?":
            return is_tensor or value is None
        case "int":
            return _is_integer(value, lenient)
        case "Scalar" | "float":
            return is_number or (lenient and is_tensor and value.dim() == 0)
        case "bool":
            return isinstance(value, bool)
        case "str":
            return isinstance(value, str)
        case "Dtype":
            return isinstance(value, tcore.dtype | type)
        case "Device":
            return isinstance(value, tcore.device | str) or _is_integer(value, False)
        case "MemoryFormat":
            return isinstance(value, tcore.memory_format)
    return isinstance(value, tcore.Generator)


def _fits(argument: Argument, value: Any, lenient: bool) -> bool:
    if value is None:
        return argument.optional
    if argument.length is None:
        if lenient and argument.type == "Tensor" and isinstance(value, int | float | complex):
            return True
        return _fits_item(argument.type, value, lenient)
    if not isinstance(value, list | tuple):
        return bool(argument.length) and _is_integer(value, lenient)
    return all(_fits_item(argument.type, item, lenient) for item in value)


def accepts(argument: Argument, value: Any) -> bool:
    """Whether a value, in the form that a node holds, is of the argument's type."""
    return argument.type == "Any" or _fits(argument, value, lenient=True)


def _place(
    operator: Operator, args: Sequence[Any], kwargs: Mapping[str, Any], is_method: bool
) -> dict[int, Any] | None:
    given, rest = {}, list(args)
    if is_method and rest:
        given[operator.positions.get("input", 0)] = rest.pop(0)
    free = [i for i, a in enumerate(operator.arguments) if not a.keyword_only and i not in given]
    if len(free) == 1 and rest and not isinstance(rest[0], list | tuple | None):
        lone = operator.arguments[free[0]]
        rest = [rest] if lone.type == "int" and lone.length is not None else rest
    if len(rest) > len(free):
        return None
    given.update(zip(free, rest, strict=False))
    for name, value in kwargs.items():
        position = operator.positions.get(name, operator.positions.get(_SYNONYMS.get(name, "")))
        if position is not None and position not in given:
            given[position] = value
        elif name != "out" or value is not None:
            return None
    return given


def _normalised(argument: Argument, value: Any) -> Any:
    if value is None:
        return None
    if argument.length is not None:
        return tuple(value) if isinstance(value, list | tuple) else (value,) * argument.length
    if argument.type == "Device":
        return tcore.device(value)
    if isinstance(value, type):
        return tcore.empty(0, dtype=value).dtype  # type: ignore[call-overload]
    return value


def match(
    signatures: Sequence[str], args: Sequence[Any], kwargs: Mapping[str, Any], is_method: bool
) -> tuple[Operator, tuple[Any, ...]] | None:
    """The overload that tcore would choose, and all its arguments, with lists as tuples."""
    for lenient in (False, True):
        for operator in map(from_signature, signatures):
            given = _place(operator, args, kwargs, is_method)
            if given is not None and all(
                _fits(a, given[i], lenient) if i in given else a.default is not REQUIRED
                for i, a in enumerate(operator.arguments)
            ):
                arguments = enumerate(operator.arguments)
                return operator, tuple(
                    _normalised(a, given.get(i, a.default)) for i, a in arguments
                )
    return None
