"""Switching the recording of gradients on and off, for one thread."""

from __future__ import annotations

import functools
from collections.abc import Callable, Generator
from typing import Any, Self, TypeVar, cast, overload

from tcore import _C

__all__ = ["enable_grad", "inference_mode", "no_grad", "set_grad_enabled"]

Decorated = TypeVar("Decorated", bound=Callable[..., Any])
_GENERATOR_FLAG = 0x20  # inspect.CO_GENERATOR; that module is slow to import


class _GradMode:
    """A context manager that also decorates functions, generators included."""

    mode: bool

    @overload
    def __new__(cls, function: Decorated, /) -> Decorated: ...  # type: ignore[misc]
    @overload
    def __new__(cls, mode: bool = ...) -> Self: ...
    def __new__(cls, mode: Any = None) -> Any:
        return cls()(mode) if callable(mode) else super().__new__(cls)  # `@no_grad`

    def __enter__(self) -> None:
        self.prev = _C.exchange_grad_enabled(self.mode)

    def __exit__(self, *exception: object) -> None:
        _C.exchange_grad_enabled(self.prev)

    def clone(self) -> Self:
        """A manager with the same setting and a state of its own."""
        other = object.__new__(type(self))
        other.mode = self.mode
        return other

    def __call__(self, function: Decorated) -> Decorated:
        def call(*args: Any, **kwargs: Any) -> Any:
            with self.clone():
                return function(*args, **kwargs)

        def generate(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            steps = function(*args, **kwargs)
            resume, sent = steps.send, None
            while True:
                try:
                    with self.clone():
                        item = resume(sent)
                except StopIteration as stop:
                    return stop.value
                try:
                    resume, sent = steps.send, (yield item)
                except BaseException as error:
                    resume, sent = steps.throw, error

        flags = getattr(getattr(function, "__code__", None), "co_flags", 0)
        wrapper = generate if flags & _GENERATOR_FLAG else call
        return cast(Decorated, functools.update_wrapper(wrapper, function))


class no_grad(_GradMode):
    """Record nothing.

    >>> with tcore.no_grad():
    ...     (tcore.ones(1, requires_grad=True) * 2).requires_grad
    False
    """

    mode = False

    def __init__(self) -> None:
        self.prev = False


class enable_grad(_GradMode):
    """Record, even inside `no_grad`."""

    mode = True

    def __init__(self) -> None:
        self.prev = True


class set_grad_enabled(_GradMode):
    """Record or not. Unlike the others, it also takes effect as a plain call."""

    def __init__(self, mode: bool) -> None:
        if not isinstance(mode, bool):
            raise TypeError(f"set_grad_enabled: expected a bool, not {type(mode).__name__}")
        self.mode = mode
        self._before: bool | None = _C.exchange_grad_enabled(mode)

    def _undo_the_call(self) -> None:
        if (before := vars(self).pop("_before", None)) is not None:
            _C.exchange_grad_enabled(before)

    def __enter__(self) -> None:
        self._undo_the_call()
        super().__enter__()

    def __call__(self, function: Decorated) -> Decorated:
        self._undo_the_call()
        return super().__call__(function)


class inference_mode(_GradMode):
    """`no_grad`, which also marks the tensors made inside: see `Tensor.is_inference`."""

    def __init__(self, mode: bool = True) -> None:
        self.mode = bool(mode)

    def __enter__(self) -> None:
        self.prev = _C.exchange_grad_enabled(not self.mode)
        self._was_inference = _C.exchange_inference(self.mode)

    def __exit__(self, *exception: object) -> None:
        _C.exchange_inference(self._was_inference)
        super().__exit__()
