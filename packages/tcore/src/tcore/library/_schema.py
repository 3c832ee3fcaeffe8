"""The signature of a custom op: its text, how annotations give it, and binding a call to it."""

from __future__ import annotations

import ast
import dataclasses
import inspect
import numbers
import re
import types
import typing
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import tcore
from tcore import Tensor

_CLASSES: dict[str, Any] = {
    "Tensor": Tensor,
    **dict.fromkeys(["int", "SymInt"], numbers.Integral),
    **dict.fromkeys(["float", "SymFloat"], numbers.Real),
    **dict.fromkeys(["bool", "SymBool"], int),
    "Scalar": numbers.Number,
    "complex": numbers.Complex,
    "str": str,
    "ScalarType": tcore.dtype,
    "Device": (tcore.device, str),
    "Layout": tcore.layout,
    "MemoryFormat": tcore.memory_format,
    "Generator": tcore.Generator,
    "Any": object,
}
_CONVERSIONS: dict[str, Any] = {"int": int, "float": float, "bool": bool, "Device": tcore.device}
_ANNOTATIONS: dict[Any, str] = {
    Tensor: "Tensor",
    int: "SymInt",
    float: "float",
    bool: "bool",
    str: "str",
    tcore.dtype: "ScalarType",
    tcore.device: "Device",
}
_SCHEMA = re.compile(r"(?:(\w+)::)?(\w+)(?:\.(\w+))?\s*\((.*)\)\s*->\s*(.+)", re.DOTALL)
_ITEM = re.compile(r"(\w+)(\(.*?\))?((?:\?|\[\d*\])*)(?:\s+(\w+)\s*(?:=\s*(.+))?)?", re.DOTALL)
_REQUIRED: Any = inspect.Parameter.empty


@dataclasses.dataclass(frozen=True)
class Argument:
    """An argument or a result. `type` has no alias mark: `Tensor?[]`."""

    name: str
    type: str
    is_write: bool = False
    kwarg_only: bool = False
    default_value: Any = _REQUIRED

    def has_default_value(self) -> bool:
        return self.default_value is not _REQUIRED


def _fit(kind: str, value: Any) -> Any:
    """The value as a kernel gets it. Raises TypeError if it is not of that type."""
    if kind.endswith("?"):
        return None if value is None else _fit(kind[:-1], value)
    if kind.endswith("]"):
        item, _, length = kind[:-1].rpartition("[")
        if isinstance(value, (list, tuple)):
            return [_fit(item, each) for each in value]
        if length:
            return [_fit(item, value)] * int(length)
    elif isinstance(value, _CLASSES[kind]):
        convert = _CONVERSIONS.get(kind.removeprefix("Sym").lower(), _CONVERSIONS.get(kind))
        return convert(value) if convert else value
    raise TypeError


def _split(text: str) -> Iterator[str]:
    """The parts between the commas that are outside brackets and quotes."""
    depth, start = 0, 0
    for token in re.finditer(r""""[^"]*"|'[^']*'|[][(),]""", text + ","):
        depth += (token[0] in ("(", "[")) - (token[0] in (")", "]"))
        if token[0] == "," and not depth:
            if part := text[start : token.start()].strip():
                yield part
            start = token.end()


def _parse_item(text: str, kwarg_only: bool = False) -> Argument:
    match = _ITEM.fullmatch(text)
    if not match or match[1] not in _CLASSES:
        raise RuntimeError(f"define: cannot read {text!r}; the types are {', '.join(_CLASSES)}")
    kind, default = match[1] + match[3], _REQUIRED
    if written := match[5]:
        try:
            named = written.isidentifier() and written not in ("None", "True", "False")
            default = _fit(kind, getattr(tcore, written) if named else ast.literal_eval(written))
        except (AttributeError, SyntaxError, TypeError, ValueError):
            raise RuntimeError(f"define: the default in {text!r} is not a {kind}") from None
    return Argument(match[4] or "", kind, "!" in (match[2] or ""), kwarg_only, default)


class Schema:
    """`namespace::name.overload(arguments) -> results`, in PyTorch's notation."""

    def __init__(self, namespace: str, text: str) -> None:
        match = _SCHEMA.fullmatch(text.strip())
        if not match or match[1] not in (None, namespace):
            raise RuntimeError(
                f"define: expected a schema of the namespace {namespace}, such as"
                f" 'scale(Tensor x, float factor=1.0) -> Tensor', not {text!r}"
            )
        self.name, self.overload_name = f"{namespace}::{match[2]}", match[3] or ""
        self._text = f"{namespace}::{text.strip().removeprefix(f'{namespace}::')}"
        items = list(_split(match[4]))
        star = items.index("*") if "*" in items else len(items)
        self.arguments = [_parse_item(x, i > star) for i, x in enumerate(items) if i != star]
        results = match[5][1:-1] if match[5].startswith("(") else match[5]
        self.returns = [_parse_item(item) for item in _split(results)]
        self.is_mutable = any(argument.is_write for argument in self.arguments)
        self._names = [argument.name for argument in self.arguments]
        self._positional = star
        if "" in self._names or len(set(self._names)) < len(self._names):
            raise RuntimeError(f"define: each argument of {text!r} needs a name of its own")

    def __repr__(self) -> str:
        return self._text

    def bind(
        self, args: Sequence[Any], kwargs: dict[str, Any]
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """Every positional argument and every keyword-only one, checked, defaults included."""
        if len(args) > self._positional:
            raise self._mismatch(f"got {len(args)} positional arguments")
        for name in kwargs:
            if name not in self._names[len(args) :]:
                raise self._mismatch(f"got an unknown or repeated argument {name!r}")
        values = []
        for i, each in enumerate(self.arguments):
            value = args[i] if i < len(args) else kwargs.get(each.name, each.default_value)
            if value is _REQUIRED:
                raise self._mismatch(f"the argument {each.name!r} is missing")
            try:
                values.append(_fit(each.type, value))
            except TypeError:
                raise self._mismatch(f"{each.name!r} is a {type(value).__name__}") from None
        split = self._positional
        return tuple(values[:split]), dict(zip(self._names[split:], values[split:], strict=True))

    def check_result(self, result: Any) -> Any:
        """What a kernel returned, once it is known to fit."""
        try:
            if len(self.returns) == 1:
                return _fit(self.returns[0].type, result)
            if not self.returns and result is None:
                return None
            if isinstance(result, (tuple, list)):
                pairs = zip(self.returns, result, strict=True)
                return tuple(_fit(each.type, value) for each, value in pairs)
        except (TypeError, ValueError):
            pass
        raise self._mismatch(f"its kernel returned a {type(result).__name__} that does not fit")

    def _mismatch(self, cause: str) -> RuntimeError:
        return RuntimeError(f"{self.name}: {cause}; the schema is {self}")


def _type_text(annotation: Any, place: str) -> str:
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (list, Sequence) and parts:
        return _type_text(parts[0], place) + "[]"
    if origin in (typing.Union, types.UnionType):
        kinds = set(parts) - {types.NoneType}
        mark = "?" if types.NoneType in parts else ""
        if len(kinds) == 1:
            return _type_text(kinds.pop(), place) + mark
        if kinds <= {int, float, bool}:
            return "Scalar" + mark
    if origin is None and annotation in _ANNOTATIONS:
        return _ANNOTATIONS[annotation]
    raise ValueError(
        f"infer_schema: {place} must be annotated as Tensor, int, float, bool, str, dtype or"
        f" device, or a list or an optional of those, not {annotation or 'nothing'}"
    )


def _default_text(value: Any) -> str:
    if isinstance(value, tcore.dtype):
        return str(value).partition(".")[2]
    if isinstance(value, (str, tcore.device)):
        return '"' + str(value).replace("\\", r"\\").replace('"', r"\x22") + '"'
    return repr(value)


def infer_schema(
    prototype_function: Callable[..., Any],
    /,
    *,
    mutates_args: str | Iterable[str],
    op_name: str | None = None,
) -> str:
    """The schema that a function's annotations give.

    >>> def scale(x: tcore.Tensor, factor: float = 2.0) -> None: ...
    >>> tcore.library.infer_schema(scale, mutates_args=["x"])
    '(Tensor(a0!) x, float factor=2.0) -> ()'
    """
    hints = typing.get_type_hints(prototype_function)
    parameters = inspect.signature(prototype_function).parameters
    written = set(parameters if mutates_args == "unknown" else mutates_args)
    items: list[str] = []
    for i, (name, parameter) in enumerate(parameters.items()):
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise ValueError(f"infer_schema: {parameter} must be an ordinary or keyword argument")
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in items:
            items.append("*")
        kind = _type_text(hints.get(name), f"the argument {name!r}")
        if name in written and kind.startswith("Tensor"):
            kind = kind.replace("Tensor", f"Tensor(a{i}!)")
            written.remove(name)
        default = "" if parameter.default is _REQUIRED else f"={_default_text(parameter.default)}"
        items.append(f"{kind} {name}{default}")
    if written and mutates_args != "unknown":
        raise ValueError(f"infer_schema: mutates_args has {sorted(written)}, which are no tensors")
    result = hints.get("return")
    if result is types.NoneType or typing.get_origin(result) is tuple:
        returns = f"({', '.join(_type_text(x, 'a result') for x in typing.get_args(result))})"
    else:
        returns = _type_text(result, "the result")
    return f"{op_name or ''}({', '.join(items)}) -> {returns}"
