"""Builds the stand-ins that `tcore.compat.import_only` declares."""

from __future__ import annotations

import enum
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NoReturn

from tcore import _dtype


@dataclass(frozen=True)
class Names:
    """What one module holds. A string lists names, with spaces between them."""

    functions: str = ""  # raise when called; `Class.method` adds one to a class
    classes: str = ""  # serve `isinstance` and subclassing, and raise when instantiated
    records: str = ""  # classes that only describe something, and so keep their arguments
    errors: str = ""  # exception classes, which nothing raises
    markers: str = ""  # decorators that advise a compiler, and return their argument
    hints: str = ""  # calls that advise a compiler or an absent device, and return None
    enums: Mapping[str, str] = field(default_factory=dict)
    answers: Mapping[str, object] = field(default_factory=dict)  # questions, and their answers
    values: Mapping[str, object] = field(default_factory=dict)
    dtypes: Mapping[str, int] = field(default_factory=dict)  # with their sizes in bytes

    def builders(self) -> dict[str, Callable[[str], object]]:
        """For each attribute, a function from its full name to its stand-in."""
        kinds = {
            **dict.fromkeys([name for name in self.functions.split() if "." not in name], _raising),
            **dict.fromkeys(self.classes.split(), self._class),
            **dict.fromkeys(self.records.split(), lambda name: type(_last(name), (_Record,), {})),
            **dict.fromkeys(self.errors.split(), _error),
            **dict.fromkeys(self.markers.split(), _marker),
            **dict.fromkeys(self.hints.split(), lambda name: _answering(name, None)),
        }
        kinds |= dict.fromkeys(self.enums, lambda name: _enum(name, self.enums[_last(name)]))
        kinds |= dict.fromkeys(self.answers, lambda n: _answering(n, self.answers[_last(n)]))
        kinds |= dict.fromkeys(self.values, lambda name: self.values[_last(name)])
        kinds |= dict.fromkeys(self.dtypes, lambda name: _unstored(name, self.dtypes[_last(name)]))
        return kinds

    def _class(self, name: str) -> type:
        own = [_last(f) for f in self.functions.split() if f.startswith(f"{_last(name)}.")]
        methods = {method: staticmethod(_raising(f"{name}.{method}")) for method in own}
        return type(_last(name), (), {"__new__": _raising(name), **methods})


class _Record:
    def __init__(self, *args: object, **fields: object) -> None:
        vars(self).update(fields, args=args)


def _last(name: str) -> str:
    return name.rpartition(".")[2]


def _named(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    function.__name__ = function.__qualname__ = _last(name)
    return function


def _raising(name: str) -> Callable[..., Any]:
    def refuse(*args: object, **kwargs: object) -> NoReturn:
        raise NotImplementedError(
            f"{name} is not implemented: the name exists only so that libraries can import it"
        )

    return _named(refuse, name)


def refuses_use(found: object) -> bool:
    """Whether this is a stand-in for a function or a class, which raises when it is called."""
    function = found.__new__ if isinstance(found, type) else found
    return getattr(function, "__code__", None) is _raising("").__code__


def _error(name: str) -> type:
    return type(_last(name), (RuntimeError,), {})


def _marker(name: str) -> object:
    def mark(fn: object = None, *args: object, **options: object) -> object:
        return mark if fn is None or isinstance(fn, str) else fn  # `@mark` or `@mark(options)`

    return _named(mark, name)


def _answering(name: str, answer: object) -> object:
    return _named(lambda *args, **kwargs: answer, name)


def _enum(name: str, members: str) -> object:
    return enum.Enum(_last(name), members)


def _unstored(name: str, itemsize: int) -> object:
    return _dtype.describe(_last(name), itemsize)
