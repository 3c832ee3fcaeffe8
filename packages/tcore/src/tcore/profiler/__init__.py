"""Names for stretches of a program, under which a profiler reports them."""

import contextlib
from typing import Self

__all__ = ["record_function"]


class record_function(contextlib.ContextDecorator):
    """Label a block or a function. While no profiler runs, that has no effect.

    >>> with tcore.profiler.record_function("load"):
    ...     x = tcore.ones(2)
    """

    def __init__(self, name: str, args: str | None = None) -> None:
        self.name, self.args = name, args

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        return None
