"""Who handles a call that a mode or a subclass wants to see. The extension calls in here."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from tcore import _C
from tcore._linalg_error import LinAlgError


class _Stacks(threading.local):
    def __init__(self) -> None:
        self.function_modes: list[Any] = []
        self.dispatch_modes: list[Any] = []


stacks = _Stacks()


def push_function_mode(mode: object) -> None:
    stacks.function_modes.append(mode)
    _C.count_function_modes(len(stacks.function_modes))


def pop_function_mode() -> Any:
    mode = stacks.function_modes.pop()
    _C.count_function_modes(len(stacks.function_modes))
    return mode


def replace_outermost_function_mode(old: object, new: object) -> None:
    """Either may be None. Being outermost, the mode leaves open `with` blocks in order."""
    modes = stacks.function_modes
    modes[:] = [mode for mode in (new, *modes) if mode is not None and mode is not old]
    _C.count_function_modes(len(modes))


def push_dispatch_mode(mode: object) -> None:
    stacks.dispatch_modes.append(mode)
    _C.count_dispatch_modes(len(stacks.dispatch_modes))


def replace_outermost_dispatch_mode(old: object, new: object) -> None:
    modes = stacks.dispatch_modes
    modes[:] = [mode for mode in (new, *modes) if mode is not None and mode is not old]
    _C.count_dispatch_modes(len(modes))


def pop_dispatch_mode() -> Any:
    mode = stacks.dispatch_modes.pop()
    _C.count_dispatch_modes(len(stacks.dispatch_modes))
    return mode


def _run_plainly(
    function: Callable[..., Any],
    types: Sequence[type],
    args: Sequence[Any] = (),
    kwargs: dict[str, Any] | None = None,
) -> Any:
    before = _C.exchange_subclasses_off(True)
    try:
        return function(*args, **(kwargs or {}))
    finally:
        _C.exchange_subclasses_off(before)


class _Disabled:
    """As a class's `__torch_function__`, makes ops treat its instances as plain tensors."""

    __call__ = staticmethod(_run_plainly)


disabled_override: Any = _Disabled()  # not a function, which would bind to instances


def _handlers(protocol: str, values: Iterable[Any]) -> list[Any]:
    """One argument of each class with the protocol: left to right, subclasses before bases."""
    found: list[Any] = []
    for value in values:
        for item in value if isinstance(value, (list, tuple)) else (value,):
            kind = type(item)
            handles = getattr(kind, protocol, disabled_override) is not disabled_override
            is_plain = kind.__module__ == "tcore" and kind.__name__ == "Tensor"
            if handles and not is_plain and all(type(other) is not kind for other in found):
                bases = (i for i, other in enumerate(found) if issubclass(kind, type(other)))
                found.insert(next(bases, len(found)), item)
    return found


def _ask(
    protocol: str,
    mode: Any,
    handlers: list[Any],
    function: Callable[..., Any],
    args: Sequence[Any],
    kwargs: dict[str, Any],
) -> Any:
    types = tuple(map(type, handlers))
    if mode is not None:
        return getattr(mode, protocol)(function, types, tuple(args), kwargs)
    for handler in handlers:
        result = getattr(handler, protocol)(function, types, tuple(args), kwargs)
        if result is not NotImplemented:
            return result
    names = ", ".join(kind.__name__ for kind in types) or "the active mode"
    name = getattr(function, "__name__", function)
    raise TypeError(f"{name}: the {protocol} of {names} returned NotImplemented")


def call_function(
    function: Callable[..., Any],
    args: Sequence[Any],
    kwargs: dict[str, Any],
    relevant: Iterable[Any] | None = None,
) -> Any:
    """Offer a public call to the innermost function mode, then to the arguments' classes."""
    protocol = "__torch_function__"
    values = (*args, *kwargs.values()) if relevant is None else relevant
    handlers = [] if _C.subclasses_off() else _handlers(protocol, values)
    if stacks.function_modes:
        mode = pop_function_mode()  # so that the calls it makes go to the next mode
        try:
            result = _ask(protocol, mode, handlers, function, args, kwargs)
        finally:
            push_function_mode(mode)
        if result is not NotImplemented:
            return result
    return _ask(protocol, None, handlers, function, args, kwargs)


def call_op(op: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Offer an op to the innermost dispatch mode, then to the arguments' classes."""
    protocol = "__torch_dispatch__"
    handlers = _handlers(protocol, (*args, *kwargs.values()))
    if not stacks.dispatch_modes:
        return _ask(protocol, None, handlers, op, args, kwargs)
    mode = pop_dispatch_mode()
    try:
        result = _ask(protocol, mode, handlers, op, args, kwargs)
        if result is NotImplemented:
            return _ask(protocol, None, handlers, op, args, kwargs)
        return result
    finally:
        push_dispatch_mode(mode)


_NAMED_ERRORS = (RuntimeError, ValueError, IndexError, TypeError, NotImplementedError, LinAlgError)


def name_error(error: BaseException, name: str) -> None:
    """Start a message with the op that the user called, in place of one that it called in turn."""
    if type(error) in _NAMED_ERRORS and len(error.args) == 1 and isinstance(error.args[0], str):
        cause = re.sub(r"^[a-z_][\w.]*: ", "", error.args[0])
        error.args = (f"{name}: {cause}",)
