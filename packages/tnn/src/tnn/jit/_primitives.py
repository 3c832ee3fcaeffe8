"""The operators of a graph that are not in the schema: sizes, their arithmetic, and guards."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import tcore
from tcore import Tensor
from tnn.jit._schema import Argument, Operator

#: Python's spelling of those that have one.
SIGNS = {
    **{"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%"},
    **{"pow": "**", "and_": "&", "or_": "|", "xor": "^", "lshift": "<<", "rshift": ">>"},
    **{"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="},
}


class GuardError(RuntimeError):
    """A graph was given sizes at which the traced code would have done something else."""


def _size(input: Tensor, dim: int) -> int:
    return input.size(dim)


def _numel(input: Tensor) -> int:
    return input.numel()


def _dim(input: Tensor) -> int:
    return input.dim()


def _stride(input: Tensor, dim: int) -> int:
    return input.stride(dim)


def _storage_offset(input: Tensor) -> int:
    return input.storage_offset()


def _tensor(data: Any, dtype: tcore.dtype, device: tcore.device) -> Tensor:
    return tcore.tensor(data, dtype=dtype, device=device)


def _requires_grad(input: Tensor) -> Tensor:
    return input.requires_grad_()


def _guard(value: float, expected: float, reason: str) -> None:
    if value != expected:
        raise GuardError(
            f"the graph holds only for inputs like its example: {reason}, which was {expected} "
            f"and is now {value}. Trace again with these sizes, or keep the size in the record: "
            "use no int(), range() or `if` on it"
        )


def _apply(function: Any, args: tuple[Any, ...]) -> tuple[Any, ...]:
    results = function.apply(*args)
    return results if isinstance(results, tuple) else (results,)


def _define(name: str, function: Callable[..., Any], listed: str, returns: str = "one") -> Operator:
    arguments = tuple(Argument(each) for each in listed.split(", "))
    return Operator(
        f"prim::{name}", "default", f"prim::{name}({listed})", arguments, function, returns
    )


PRIMITIVES = {
    primitive.name: primitive
    for primitive in (
        *(_define(name, getattr(operator, name), "a, b") for name in SIGNS),
        _define("neg", operator.neg, "a"),
        _define("abs", abs, "a"),
        _define("round", round, "a"),
        *(_define(name, getattr(math, name), "a") for name in ("floor", "ceil", "trunc")),
        _define("size", _size, "input, dim"),
        _define("numel", _numel, "input"),
        _define("dim", _dim, "input"),
        _define("stride", _stride, "input, dim"),
        _define("storage_offset", _storage_offset, "input"),
        _define("tensor", _tensor, "data, dtype, device"),
        _define("requires_grad", _requires_grad, "input"),
        _define("guard", _guard, "value, expected, reason", "none"),
        _define("function", _apply, "function, args", "list"),
    )
}


def operands_fit(op: Operator, args: tuple[Any, ...]) -> bool:
    """Whether a file may apply a primitive to these: Python's operators take much else too."""
    number = int | float
    kinds: dict[str, Any] = {
        **{"a": number, "b": number, "value": number, "expected": number, "reason": str},
        **{"input": Tensor, "dim": int | Tensor, "dtype": tcore.dtype, "device": tcore.device},
        "data": tuple | number | Tensor,
    }
    pairs = zip(op.positions, args, strict=True)
    return all(isinstance(given, kinds.get(name, ())) for name, given in pairs)
