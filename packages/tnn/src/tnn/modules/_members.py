"""Storing and finding a module's parameters, buffers and children by attribute name."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tnn.modules.module import Module

TABLES = ("_parameters", "_buffers", "_modules")

RegistrationHook = Callable[["Module", str, Any], Any]
registration_hooks: dict[str, OrderedDict[int, RegistrationHook]] = {
    table: OrderedDict() for table in TABLES
}


class Shortcut:
    """Reads one member from its table, in place of a failed lookup followed by `__getattr__`.

    The failed lookup builds an `AttributeError`, which costs more than a small kernel. So the
    first time that `Module.__getattr__` finds a name, it leaves a shortcut on the module's class.
    A shortcut holds no value and has no `__set__`: code that writes to the tables, or to the
    instance's `__dict__`, is seen at once. Whenever it has no answer, and for every subclass, the
    lookup goes on as if it were not there.
    """

    __slots__ = ("name", "owner", "table")

    def __init__(self, owner: type[Any], table: str, name: str) -> None:
        self.owner, self.table, self.name = owner, table, name

    def __get__(self, module: Any, cls: type[Any]) -> Any:
        if cls is self.owner and module is not None:
            try:
                return module.__dict__[self.table][self.name]
            except KeyError:
                pass
        return getattr(super(self.owner, cls if module is None else module), self.name)


def add_shortcut(cls: type[Any], table: str, name: str) -> None:
    if not name.isidentifier() or name.startswith("__"):  # a container's key, or a special method
        return
    if name not in vars(cls) and not any(_defines(base, name) for base in cls.__mro__):
        type.__setattr__(cls, name, Shortcut(cls, table, name))


def _defines(cls: type[Any], name: str) -> bool:
    return name in vars(cls) and not isinstance(vars(cls)[name], Shortcut)


def check_initialised(module: Module, action: str) -> None:
    if "_modules" not in module.__dict__:
        raise AttributeError(
            f"{type(module).__name__}: cannot {action} before Module.__init__() has run: "
            "call super().__init__() first"
        )


def check_name(op: str, module: Module, table: str, name: str) -> None:
    """Raise unless `name` can be a key of the given table and a part of a dotted path."""
    check_initialised(module, f"hold {name!r}")
    if not isinstance(name, str):
        raise TypeError(f"{op}: the name must be a str, got {type(name).__name__}")
    if not name or "." in name:
        raise KeyError(f"{op}: the name must be non-empty and without dots, got {name!r}")
    if name not in module.__dict__[table] and hasattr(module, name):
        raise KeyError(f"{op}: {type(module).__name__} already has an attribute {name!r}")


def check_kind(op: str, name: str, value: object, kind: type[Any]) -> None:
    if value is not None and not isinstance(value, kind):
        raise TypeError(
            f"{op}: {name!r} must be a {kind.__name__} or None, got {type(value).__name__}"
        )


def store(module: Module, table: str, name: str, value: Any) -> None:
    """Put a member in its table, after the global registration hooks have seen it."""
    if value is not None or table != "_parameters":
        for hook in tuple(registration_hooks[table].values()):
            replacement = hook(module, name, value)
            if replacement is not None:
                value = replacement
    module.__dict__[table][name] = value


def move_to_table(module: Module, table: str, name: str) -> None:
    """Forget `name` everywhere but in `table`, where it keeps its position."""
    check_initialised(module, f"hold {name!r}")
    module.__dict__.pop(name, None)
    module._non_persistent_buffers_set.discard(name)
    for other in TABLES:
        if other != table and name in module.__dict__[other]:
            del module.__dict__[other][name]
