"""What the schema says of an op, as far as transforms need it."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import tcore
from tcore import Tensor
from tcore.transforms import Op

# A formula of a tangent, the op's arguments and its result.
Formula = Callable[[Any, Sequence[Any], Any], Tensor]


@dataclass(frozen=True)
class Kind:
    """One row of the generated table. Arguments are named by position."""

    family: str  # pointwise, reduce, view, shape (no kernel), random or kernel
    needs_data: bool = False
    moving: Sequence[int] = ()  # the arguments that the results have a derivative in
    ignored: Sequence[int] = ()  # those in which it is zero; for any other it is unknown
    linear: bool = False  # in the moving arguments together
    saves_input: bool = False
    partials: Mapping[int, Formula] = field(default_factory=dict)
    holomorphic: bool = False  # whether the partials hold for complex tensors
    unfused: Formula | None = None  # the ops that a fused backward op stands for


@functools.cache
def kind_of(op: Op) -> Kind:
    row = importlib.import_module("tautograd._op_kinds").KINDS.get(op.plain.signature)
    if row is None:
        raise NotImplementedError(f"{op.name}: this tautograd cannot transform it: upgrade it")
    kind: Kind = row()
    return kind


def reshapes_in_place(op: Op) -> bool:
    """Whether it changes the shape or strides of its first argument, as `t_` does."""
    return bool(op.written) and kind_of(op).family == "shape"


def returns_alias(op: Op) -> bool:
    """Whether its results show the memory of its first argument, as a view or otherwise."""
    family = kind_of(op).family
    if family != "shape":
        return family == "view"
    return bool(op.tensors) and op.name != "empty_like" and "-> Tensor" in op.signature


def updated_statistics(op: Op, arguments: Sequence[Any]) -> tuple[int, ...]:
    """The arguments that a call writes although the signature, which is ATen's, does not say so."""
    if op.name != "native_batch_norm" or not arguments[5]:
        return ()
    return tuple(i for i in (3, 4) if arguments[i] is not None)


def is_inexact(item: object) -> bool:
    return isinstance(item, Tensor) and (item.is_floating_point() or item.is_complex())


# What generated formulas call where an operand may be a number.


def as_tensor(number: Any) -> Any:
    if number is None or isinstance(number, Tensor):
        return number
    wide = tcore.complex128 if isinstance(number, complex) else tcore.float64
    return tcore.scalar_tensor(number, dtype=tcore.bool if isinstance(number, bool) else wide)


def conjugate(value: Any) -> Any:
    return value.conj() if isinstance(value, Tensor) else value.conjugate()


def divide(a: complex, b: complex) -> Any:
    with np.errstate(all="ignore"):
        return np.divide(a, b).item()


def power(a: complex, b: complex) -> Any:
    with np.errstate(all="ignore"):
        return np.float_power(a, b).item()
