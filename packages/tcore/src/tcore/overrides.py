"""`__torch_function__`: seeing or replacing public calls, from a subclass or from a mode."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self, TypeVar, cast

from tcore import _C, _override_dispatch

__all__ = [
    "DisableTorchFunction",
    "DisableTorchFunctionSubclass",
    "TorchFunctionMode",
    "cast_composite",
    "composite",
    "handle_torch_function",
    "has_torch_function",
    "has_torch_function_unary",
    "has_torch_function_variadic",
    "is_tensor_like",
    "overridable",
]

Wrapped = TypeVar("Wrapped", bound=Callable[..., Any])


def _wrap(
    function: Wrapped, names_errors: bool, casting: Callable[..., Any] | None = None
) -> Wrapped:
    wrapper = _C.wrap_function(function, casting or function, function.__name__, names_errors)
    return cast(Wrapped, functools.update_wrapper(wrapper, function))


def overridable(function: Wrapped) -> Wrapped:
    """Decorate a function so that modes and subclasses see its call, and not those it makes."""
    return _wrap(function, names_errors=False)


def composite(function: Wrapped) -> Wrapped:
    """`overridable`, for a function made of ops: their errors then carry its name.

    >>> @tcore.overrides.composite
    ... def first(x):
    ...     return x.select(0, 0)
    >>> first(tcore.ones(0))
    Traceback (most recent call last):
    IndexError: first: ...
    """
    return _wrap(function, names_errors=True)


def cast_composite(*, cpu: str = "none", cuda: str = "none") -> Callable[[Wrapped], Wrapped]:
    """`composite`, with a rule of the schema's `autocast` key for each type of device.

    A plain `composite` has the rule "inner": each op inside it follows its own.

    >>> @tcore.overrides.cast_composite(cpu="float32")
    ... def gram(x):
    ...     return x @ x.T
    >>> with tcore.autocast("cpu"):
    ...     gram(tcore.ones(1, 1, dtype=tcore.bfloat16)).dtype
    tcore.float32
    """
    if not {cpu, cuda} <= {"none", "lower", "float32", "widest", "inner", "refuse"}:
        raise ValueError(f"cast_composite: {cpu!r} or {cuda!r} is not a rule of autocast")

    def decorate(function: Wrapped) -> Wrapped:
        def casting(*args: Any, **kwargs: Any) -> Any:
            from tcore.amp._casting import call_by_rule

            return call_by_rule(function, cpu, cuda, args, kwargs)

        return _wrap(function, True, casting)

    return decorate


def has_torch_function(relevant_args: Iterable[object]) -> bool:
    """Whether a mode, or the class of one of these values, would take over a call."""
    return _C.is_overridden(tuple(relevant_args))


def has_torch_function_variadic(*values: object) -> bool:
    """`has_torch_function` of the arguments."""
    return _C.is_overridden(values)


has_torch_function_unary = has_torch_function_variadic


def handle_torch_function(
    public_api: Callable[..., Any], relevant_args: Iterable[object], *args: Any, **kwargs: Any
) -> Any:
    """Hand a call to whoever made `has_torch_function(relevant_args)` true."""
    return _override_dispatch.call_function(public_api, args, kwargs, relevant_args)


def is_tensor_like(inp: object) -> bool:
    """Whether ops accept it as a tensor: it is one, or it defines `__torch_function__`."""
    return hasattr(type(inp), "__torch_function__")


class TorchFunctionMode:
    """Sees every public call that this thread makes inside `with mode:`.

    >>> class Names(tcore.overrides.TorchFunctionMode):
    ...     def __torch_function__(self, function, types, args=(), kwargs=None):
    ...         print(function.__name__)
    ...         return function(*args, **(kwargs or {}))
    >>> with Names():
    ...     x = tcore.ones(2) + 1
    ones
    add
    """

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Sequence[type],
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __torch_function__")

    def __enter__(self) -> Self:
        _override_dispatch.push_function_mode(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _override_dispatch.pop_function_mode()


class DisableTorchFunctionSubclass:
    """A block in which calls skip the `__torch_function__` of their arguments."""

    _exchange = staticmethod(_C.exchange_subclasses_off)

    def __enter__(self) -> None:
        self._before = self._exchange(True)

    def __exit__(self, *exception: object) -> None:
        self._exchange(self._before)


class DisableTorchFunction(DisableTorchFunctionSubclass):
    """A block in which calls skip function modes as well."""

    _exchange = staticmethod(_C.exchange_functions_off)
