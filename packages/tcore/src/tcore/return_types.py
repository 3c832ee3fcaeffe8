"""The named tuples that ops with several results return, such as `return_types.max`."""

from __future__ import annotations

import collections
import re
from typing import Any

from tcore import _C

_defined: dict[str, Any] = {}


def _describe(self: Any) -> str:
    fields = ",\n".join(f"{name}={value!r}" for name, value in self._asdict().items())
    return f"{_C.display_name()}.return_types.{type(self).__name__}(\n{fields})"


def _construct(cls: Any, items: Any) -> Any:
    return cls._make(items)


def define(name: str, fields: tuple[str, ...]) -> Any:
    """The class for an op. Like PyTorch's, it is called with one sequence of all its items."""
    if name not in _defined:
        base: Any = collections.namedtuple("Results", fields)  # type: ignore[misc]
        members = {
            "__slots__": (),
            "__module__": __name__,
            "__new__": _construct,
            "__getnewargs__": lambda self: (tuple(self),),
            "__repr__": _describe,
            "__match_args__": fields,
            "n_fields": len(fields),
        }
        _defined.setdefault(name, type(name, (base,), members))
    return _defined[name]


def __getattr__(name: str) -> Any:
    for signature in _C.bind_op(name, "").signatures if _C.overload_names(name) else ():
        if fields := re.findall(r" (\w+)[,)]", signature.rpartition("->")[2]):
            return define(name, tuple(fields))
    raise AttributeError(f"no op {name!r} returns a named tuple")
