"""Telling the user which layer of a model raised."""

from __future__ import annotations

import contextlib
import sys
from itertools import pairwise
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from types import CodeType, FrameType

    from tnn.modules.module import Module

# The argument of these classes is prose. That of any other may be data, as a KeyError's is.
_PROSE = (AssertionError, IndexError, NotImplementedError, RuntimeError, TypeError, ValueError)


def add_module_path(error: Exception) -> None:
    """Add the path of the running module to an error, once.

    `Module.__call__` calls this from its handler. The enclosing modules are read from the
    interpreter's stack, so that a call that does not raise keeps no record at all.
    """
    if "_module_path" in vars(error):
        return
    # Describing a broken module can fail too, and that must not hide the error at hand.
    with contextlib.suppress(Exception):
        path = vars(error)["_module_path"] = running_module_path(sys._getframe(1).f_code)
        line = f"  in {path}"
        if type(error) in _PROSE and len(error.args) == 1 and isinstance(error.args[0], str):
            error.args = (f"{error.args[0]}\n{line}",)
        else:
            error.add_note(line)


def running_module_path(call: CodeType) -> str:
    """Describe the innermost module whose `call` is on the stack, or return "" if none is."""
    running = _running_modules(call)
    if not running:
        return ""
    names = (_name_within(outer, inner) for outer, inner in pairwise(running))
    path = ".".join([type(running[0]).__name__, *names])
    return path + _details(running[-1], with_class=len(running) > 1)


def _running_modules(call: CodeType) -> list[Module]:
    """List the modules whose `__call__` is on the stack, outermost first."""
    modules: list[Module] = []
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if frame.f_code is call:
            modules.append(frame.f_locals["self"])
        frame = frame.f_back
    return modules[::-1]


def _name_within(outer: Module, inner: Module) -> str:
    names = (name for name, module in outer.named_modules() if module is inner)
    return next(names, "") or f"<{type(inner).__name__}>"


def _details(module: Module, with_class: bool) -> str:
    parts = [type(module).__name__ if with_class else "", " ".join(module.extra_repr().split())]
    text = ", ".join(filter(None, parts))
    return f" ({text})" if text else ""
