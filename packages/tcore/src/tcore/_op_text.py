"""The repr and the docstring of a native callable, which it asks for when they are wanted."""

from __future__ import annotations

from tcore import _C
from tcore._op_docs import DOCS


def describe(function: _C.Function) -> str:
    if function.__module__ == "tcore.ops":
        return f"aten.{function.__qualname__}"  # libraries match on this text
    return f"<function {function.__module__}.{function.__qualname__}>"


def docstring(function: _C.Function) -> str | None:
    if not function.signatures:
        return None
    op_name = function.signatures[0].partition("(")[0].partition(".")[0]
    return "\n".join([*function.signatures, "", DOCS.get(op_name, "")])
