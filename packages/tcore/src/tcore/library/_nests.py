"""The tensors inside an op's arguments or results, which lists and tuples may hold."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from tcore import Tensor


def map_tensors(change: Callable[[Tensor], object], value: Any) -> Any:
    if isinstance(value, Tensor):
        return change(value)
    if isinstance(value, dict):
        return {key: map_tensors(change, item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map_tensors(change, item) for item in value)
    return value


def tensors_of(value: Any) -> list[Tensor]:
    found: list[Tensor] = []
    map_tensors(found.append, value)
    return found


class Outline:
    """A nest with its tensors taken out, so that keeping it keeps none alive."""

    def __init__(self, value: Any) -> None:
        self._nest = map_tensors(lambda _: Tensor, value)

    def fill(self, items: Iterable[Any], blank: bool = False) -> Any:
        """Put items where the tensors were; with `blank`, None takes every other place."""
        supply = iter(items)

        def visit(part: Any) -> Any:
            if isinstance(part, dict):
                return {key: visit(item) for key, item in part.items()}
            if type(part) in (list, tuple):
                return type(part)(map(visit, part))
            return next(supply) if part is Tensor else None if blank else part

        return visit(self._nest)

    def pick(self, value: Any) -> list[Any]:
        """What a nest of the same form has in the tensors' places. One item can serve a list."""

        def visit(part: Any, given: Any) -> list[Any]:
            if type(part) not in (list, tuple):
                return [given] if part is Tensor else []
            each = given if isinstance(given, (list, tuple)) else [given] * len(part)
            return [x for pair in zip(part, each, strict=True) for x in visit(*pair)]

        return visit(self._nest, value)
