"""The two kinds of dataset, and ways to combine and split them."""

from __future__ import annotations

import bisect
import itertools
import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar

import tcore
from tcore import Generator, Tensor

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


class Dataset(Generic[T_co]):
    """A map from indices to samples. A subclass defines `__getitem__`, and usually `__len__`.

    If it defines `__getitems__(indices)`, a loader calls that once for each batch instead.
    """

    def __getitem__(self, index: Any) -> T_co:
        raise NotImplementedError(f"{type(self).__name__} does not define __getitem__")

    def __add__(self, other: Dataset[T_co]) -> Dataset[T_co]:
        return ConcatDataset([self, other])


class IterableDataset(Dataset[T_co], Iterable[T_co]):
    """A stream of samples. Each worker iterates over a copy: see `get_worker_info`."""

    def __add__(self, other: Dataset[T_co]) -> Dataset[T_co]:
        return ChainDataset([self, other])


def samples_at(dataset: Any, indices: Iterable[Any]) -> list[Any]:
    """Load several samples, and note on an exception which one raised it."""
    if load_all := getattr(dataset, "__getitems__", None):
        try:
            loaded: list[Any] = load_all(indices)
        except Exception as error:
            error.add_note(f"while loading indices {brief(indices)} of {type(dataset).__name__}")
            raise
        return loaded
    samples = []
    for index in indices:
        try:
            samples.append(dataset[index])
        except Exception as error:
            error.add_note(f"while loading index {brief(index)} of {type(dataset).__name__}")
            raise
    return samples


def brief(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 400 else f"{text[:400]}..."


class TensorDataset(Dataset[tuple[Tensor, ...]]):
    """Sample `i` is the tuple of each tensor's row `i`.

    >>> tdata.TensorDataset(tcore.eye(2), tcore.tensor([5, 6]))[1]
    (tensor([0., 1.]), tensor(6))
    """

    def __init__(self, *tensors: Tensor) -> None:
        if len(set(rows := [tensor.size(0) for tensor in tensors])) > 1:
            raise AssertionError(f"TensorDataset: the tensors need equally many rows, not {rows}")
        self.tensors = tensors

    def __getitem__(self, index: Any) -> tuple[Tensor, ...]:
        return tuple([tensor[index] for tensor in self.tensors])

    def __len__(self) -> int:
        return self.tensors[0].size(0)


class StackDataset(Dataset[Any]):
    """Datasets of one length side by side, as tuples or, given by keyword, as dictionaries.

    >>> tdata.StackDataset(text=["a", "b"], label=[0, 1])[1]
    {'text': 'b', 'label': 1}
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if bool(args) == bool(kwargs):
            raise ValueError("StackDataset: give datasets either by position or by keyword")
        self.datasets: Any = args or kwargs
        if len(set(lengths := [len(part) for part in args or kwargs.values()])) > 1:
            raise ValueError(f"StackDataset: the lengths must be equal, not {lengths}")
        self._length = lengths[0]

    def __getitem__(self, index: Any) -> Any:
        if isinstance(self.datasets, dict):
            return {name: part[index] for name, part in self.datasets.items()}
        return tuple([part[index] for part in self.datasets])

    def __getitems__(self, indices: list[Any]) -> list[Any]:
        if type(self).__getitem__ is not StackDataset.__getitem__:
            return [self[index] for index in indices]
        named = isinstance(self.datasets, dict)
        parts = self.datasets.values() if named else self.datasets
        columns = [samples_at(part, indices) for part in parts]
        if (counts := {len(column) for column in columns}) != {len(indices)}:
            raise ValueError(f"StackDataset: {len(indices)} indices gave {sorted(counts)} samples")
        rows = zip(*columns, strict=True)
        return [dict(zip(self.datasets, row, strict=True)) if named else row for row in rows]

    def __len__(self) -> int:
        return self._length


class ConcatDataset(Dataset[T_co]):
    """Map datasets end to end.

    >>> tdata.ConcatDataset(["ab", "cd"])[2]
    'c'
    """

    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets = list(datasets)
        if not self.datasets:
            raise AssertionError("ConcatDataset: expected at least one dataset")
        if any(isinstance(part, IterableDataset) for part in self.datasets):
            raise AssertionError("ConcatDataset: an IterableDataset has no index; use ChainDataset")
        self.cumulative_sizes = self.cumsum(self.datasets)

    @staticmethod
    def cumsum(sequence: Iterable[Any]) -> list[int]:
        return list(itertools.accumulate(map(len, sequence)))

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]

    def __getitem__(self, idx: int) -> T_co:
        if idx < -len(self):
            raise ValueError(f"ConcatDataset: index {idx} is out of range for {len(self)} samples")
        if idx >= len(self):
            raise IndexError(f"ConcatDataset: index {idx} is out of range for {len(self)} samples")
        position = idx % len(self)
        part = bisect.bisect_right(self.cumulative_sizes, position)
        sample: T_co = self.datasets[part][position - (part and self.cumulative_sizes[part - 1])]
        return sample


class ChainDataset(IterableDataset[Any]):
    """Iterable datasets, one after another."""

    def __init__(self, datasets: Iterable[Dataset[Any]]) -> None:
        self.datasets = datasets

    def _parts(self) -> Iterator[Any]:
        for part in self.datasets:
            if not isinstance(part, IterableDataset):
                raise AssertionError(f"ChainDataset: a {type(part).__name__} is no IterableDataset")
            yield part

    def __iter__(self) -> Iterator[Any]:
        return itertools.chain.from_iterable(self._parts())

    def __len__(self) -> int:
        return sum(map(len, self._parts()))


class Subset(Dataset[T_co]):
    """The samples of a dataset at some indices.

    >>> list(tdata.Subset("abcd", [3, 0]))
    ['d', 'a']
    """

    def __init__(self, dataset: Any, indices: Sequence[int]) -> None:
        self.dataset, self.indices = dataset, indices

    def __getitem__(self, idx: int | list[int]) -> T_co:
        where = [self.indices[i] for i in idx] if isinstance(idx, list) else self.indices[idx]
        sample: T_co = self.dataset[where]
        return sample

    def __getitems__(self, indices: list[int]) -> list[T_co]:
        if type(self).__getitem__ is not Subset.__getitem__:
            return [self[index] for index in indices]
        return samples_at(self.dataset, [self.indices[index] for index in indices])

    def __len__(self) -> int:
        return len(self.indices)


def random_split(
    dataset: Any,
    lengths: Sequence[int | float],
    generator: Generator | None = tcore.default_generator,
) -> list[Subset[Any]]:
    """Deal a dataset into disjoint subsets, of given lengths or of fractions that add up to 1.

    >>> [len(part) for part in tdata.random_split(range(11), [0.3, 0.3, 0.4])]
    [4, 3, 4]
    """
    total = len(dataset)
    if math.isclose(sum(lengths), 1) and sum(lengths) <= 1:
        if not all(0 <= fraction <= 1 for fraction in lengths):
            raise ValueError(f"random_split: fractions lie between 0 and 1, unlike {lengths}")
        floors = [math.floor(total * fraction) for fraction in lengths]
        each, extra = divmod(total - sum(floors), len(floors))
        lengths = [count + each + (i < extra) for i, count in enumerate(floors)]
        if 0 in lengths:
            warnings.warn(f"random_split: the lengths {lengths} leave a part empty", stacklevel=2)
    if sum(lengths) != total or any(length < 0 or length % 1 for length in lengths):
        raise ValueError(
            f"random_split: expected counts that add up to the dataset's {total}, or fractions"
            f" that add up to 1, but got {list(lengths)}"
        )
    order = tcore.randperm(total, generator=generator, device="cpu").tolist()
    bounds = itertools.accumulate(map(int, lengths), initial=0)
    return [Subset(dataset, order[start:end]) for start, end in itertools.pairwise(bounds)]
