"""The rules by the names of their ops.

A rule takes the builder and the op's arguments, with a `Sym` for each tensor and for each size that
can change. It serves the op's in-place and `out=` forms too, by returning the new value, and its
results are cast to the dtypes that the op gave. It must cover all the overloads of its name, or
raise `Unsupported`; a name with an overload, as "max.dim", takes precedence.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from tnn.jit._schema import Operator
from tnn.onnx._builder import Unsupported

Rule = Callable[..., Any]
_R = TypeVar("_R", bound=Rule)

RULES: dict[str, Rule] = {}
_NAMES: set[str] = set()


def rule(names: str) -> Callable[[_R], _R]:
    def register(function: _R) -> _R:
        for name in names.split():
            assert name not in RULES, name
            RULES[name] = function
            _NAMES.add(name.partition(".")[0])
        return function

    return register


def define(table: dict[str, Rule]) -> None:
    for names, function in table.items():
        rule(names)(function)


def has_rule(name: str) -> bool:
    return name in _NAMES or name.removesuffix("_") in _NAMES


def find(op: Operator) -> Rule:
    if op.name == "prim::function":
        raise Unsupported("its forward computes in Python")
    is_ours = "::" not in op.name
    name, _, overload = (op.dispatched.plain.full_name if is_ours else op.name).partition(".")
    for each in name, name.removesuffix("_"):
        if found := RULES.get(f"{each}.{overload or 'default'}", RULES.get(each)):
            return found
    raise Unsupported("there is no translation of it into ONNX's operators")
