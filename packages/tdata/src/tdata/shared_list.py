"""A list that processes read without each growing a copy."""

from __future__ import annotations

import array
import io
import operator
import pickle
from collections.abc import Iterable, Sequence
from typing import Any, SupportsIndex, TypeVar, overload

import tcore
from tcore import Tensor

T_co = TypeVar("T_co", covariant=True)


class SharedList(Sequence[T_co]):
    """A read-only list of anything that can be pickled. Each access returns a new copy of the item.

    Reading an item of an ordinary list writes its reference count, so a forked worker ends up with
    a copy of every page. This keeps the pickles end to end in shared memory instead.

    >>> samples = tdata.SharedList({"path": f"{n}.png", "label": n % 2} for n in range(1000))
    >>> len(samples), samples[-1]
    (1000, {'path': '999.png', 'label': 1})
    """

    def __init__(self, items: Iterable[T_co] = ()) -> None:
        data, ends = io.BytesIO(), array.array("q", [0])
        for item in items:
            pickle.dump(item, data, pickle.HIGHEST_PROTOCOL)
            ends.append(data.tell())
        # One storage holds the bounds of the pickles, and then the pickles.
        start = ends.itemsize * len(ends)
        memory = tcore.empty(start + data.tell(), dtype=tcore.uint8, device="cpu").share_memory_()
        view = memoryview(memory.untyped_storage())
        view[:start], view[start:] = memoryview(ends).cast("B"), data.getbuffer()
        self.__setstate__((memory, start))

    def __getstate__(self) -> tuple[Tensor, int]:
        return self._memory, self._ends.nbytes

    def __setstate__(self, state: tuple[Tensor, int]) -> None:
        memory, start = state
        self._memory: Tensor = memory.share_memory_()
        view = memoryview(memory.untyped_storage())
        self._ends, self._data = view[:start].cast("q"), view[start:]

    def __len__(self) -> int:
        return len(self._ends) - 1

    @overload
    def __getitem__(self, index: SupportsIndex) -> T_co: ...
    @overload
    def __getitem__(self, index: slice) -> list[T_co]: ...
    def __getitem__(self, index: SupportsIndex | slice) -> Any:
        length = len(self._ends) - 1
        if isinstance(index, slice):
            return [self[position] for position in range(length)[index]]
        if not -length <= (position := operator.index(index)) < length:
            raise IndexError(f"SharedList: index {position} is out of range for {length} items")
        position %= length
        return pickle.loads(self._data[self._ends[position] : self._ends[position + 1]])

    def __repr__(self) -> str:
        return f"<SharedList of {len(self)} items in {self._memory.numel()} bytes>"
