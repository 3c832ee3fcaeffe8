"""Forward-mode differentiation: a dual tensor carries a tangent through every op.

>>> with dual_level():
...     x = make_dual(tcore.tensor([1.0, 2.0]), tcore.tensor([1.0, 1.0]))
...     unpack_dual(x * x).tangent
tensor([2., 4.])
"""

from __future__ import annotations

from contextlib import ContextDecorator
from typing import NamedTuple

from tautograd._transforms.forward import ForwardLevel
from tautograd._transforms.kinds import is_inexact
from tautograd._transforms.levels import active_levels, current, thread
from tcore import Tensor

__all__ = [
    "UnpackedDualTensor",
    "dual_level",
    "enter_dual_level",
    "exit_dual_level",
    "make_dual",
    "unpack_dual",
]


class UnpackedDualTensor(NamedTuple):
    """What `unpack_dual` returns."""

    primal: Tensor
    tangent: Tensor | None


class _DualLevel(ForwardLevel):
    """A level that the user entered, unlike those of `func.jvp`."""


def enter_dual_level() -> int:
    """Start what `dual_level` starts, and return the number of the level."""
    if any(isinstance(level, _DualLevel) for level in active_levels()):
        raise RuntimeError("dual_level: levels do not nest: use func.jvp for higher derivatives")
    _DualLevel().__enter__()
    return 0


def exit_dual_level(*, level: int | None = None) -> None:
    """End the level that `enter_dual_level` started, which drops every tangent."""
    if level not in (None, 0) or not isinstance(thread.top, _DualLevel):
        raise RuntimeError("exit_dual_level: that is not the innermost level of this thread")
    thread.top.__exit__()


class dual_level(ContextDecorator):
    """The block in which this thread's tensors can have tangents.

    >>> with dual_level():
    ...     x = make_dual(tcore.ones(1), tcore.ones(1))
    >>> unpack_dual(x).tangent is None
    True
    """

    def __enter__(self) -> int:
        return enter_dual_level()

    def __exit__(self, *exception: object) -> None:
        exit_dual_level()


def _level(caller: str, number: int | None) -> ForwardLevel | None:
    level = next((level for level in active_levels() if isinstance(level, ForwardLevel)), None)
    if level is not None and number not in (None, 0):
        raise RuntimeError(f"{caller}: there is no level {number}; the only one is 0")
    if level is not None and level is not thread.top:
        raise NotImplementedError(
            f"{caller}: a transform lies between this call and its dual level: call it outside "
            "the transformed function, or use func.jvp"
        )
    return level


def make_dual(tensor: Tensor, tangent: Tensor, *, level: int | None = None) -> Tensor:
    """A view of `tensor` that has this tangent.

    >>> with dual_level():
    ...     unpack_dual(make_dual(tcore.zeros(1), tcore.ones(1)).exp() * 3).tangent
    tensor([3.])
    """
    found = _level("make_dual", level)
    if found is None:
        raise RuntimeError("make_dual: there is no level: call it inside `with dual_level():`")
    for name, item in (("tensor", tensor), ("tangent", tangent)):
        if not isinstance(item, Tensor):
            raise TypeError(f"make_dual: the {name} must be a tensor, not {type(item).__name__}")
        if not is_inexact(item):
            raise ValueError(f"make_dual: the {name} must be floating or complex, not {item.dtype}")
        if found.follows(item):
            raise RuntimeError(f"make_dual: the {name} has a tangent already: unpack it first")
    if tangent.shape != tensor.shape:
        raise RuntimeError(
            f"make_dual: the tangent has shape {tuple(tangent.shape)}, but the tensor has shape "
            f"{tuple(tensor.shape)}"
        )
    with found.aside():
        return found.alias_with(tensor, current(tangent))


def unpack_dual(tensor: Tensor, *, level: int | None = None) -> UnpackedDualTensor:
    """A view of `tensor` with no tangent, and its tangent or None.

    >>> unpack_dual(tcore.ones(1))
    UnpackedDualTensor(primal=tensor([1.]), tangent=None)
    """
    found = _level("unpack_dual", level)
    if not isinstance(tensor, Tensor):
        raise TypeError(f"unpack_dual: it takes a tensor, not {type(tensor).__name__}")
    if found is None:
        return UnpackedDualTensor(tensor, None)
    tensor = current(tensor)
    with found.aside():
        return UnpackedDualTensor(found.alias_with(tensor, None), found.tangent_of(tensor))
