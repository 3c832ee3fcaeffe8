"""The handle that registering a hook returns."""

from __future__ import annotations

import itertools
import weakref
from collections import OrderedDict
from typing import Any, Self

__all__ = ["RemovableHandle"]

_ids = itertools.count()


class RemovableHandle:
    """Removes the item at `id` from the dictionaries, on `remove()` or at the end of a block.

    >>> from collections import OrderedDict
    >>> hooks = OrderedDict()
    >>> with tcore.hooks.RemovableHandle(hooks) as handle:
    ...     hooks[handle.id] = print
    >>> len(hooks)
    0
    """

    def __init__(self, hooks_dict: Any, *, extra_dict: Any = None) -> None:
        self.id = next(_ids)
        extra = extra_dict if isinstance(extra_dict, list) else [extra_dict]
        self._watch(hooks_dict, [item for item in extra if item is not None])

    def _watch(self, hooks: Any, extra: list[Any]) -> None:
        self.hooks_dict_ref = weakref.ref(hooks)
        self.extra_dict_ref = tuple(map(weakref.ref, extra))

    def _dictionaries(self) -> list[Any]:
        found = (reference() for reference in (self.hooks_dict_ref, *self.extra_dict_ref))
        return [OrderedDict() if hooks is None else hooks for hooks in found]

    def remove(self) -> None:
        for hooks in self._dictionaries():
            hooks.pop(self.id, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()

    def __getstate__(self) -> tuple[int, list[Any]]:
        return self.id, self._dictionaries()

    def __setstate__(self, state: tuple[int, list[Any]]) -> None:
        global _ids
        self.id, (hooks, *extra) = state
        _ids = itertools.count(max(next(_ids), self.id + 1))  # a loaded id stays unique
        self._watch(hooks, extra)
