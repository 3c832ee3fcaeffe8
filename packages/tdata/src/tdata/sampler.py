"""Samplers, which give the order of indices. Each draws the same numbers as PyTorch's."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence, Sized
from typing import Any, Generic, TypeVar

import tcore
from tcore import Generator, Tensor

T_co = TypeVar("T_co", covariant=True)

_DRAWS_AT_ONCE = 32


def draw_seed(generator: Generator | None = None) -> int:
    return int(tcore.empty((), dtype=tcore.int64, device="cpu").random_(generator=generator))


def _check_count(owner: object, name: str, value: object) -> None:
    if not isinstance(value, int) or isinstance(value, bool) or value <= 0:
        raise ValueError(f"{type(owner).__name__}: {name} must be a positive int, not {value!r}")


def _check_flag(owner: object, name: str, value: object, error: type[Exception]) -> None:
    if not isinstance(value, bool):
        raise error(f"{type(owner).__name__}: {name} must be True or False, not {value!r}")


class Sampler(Generic[T_co]):
    """An order of indices. A subclass defines `__iter__`, and usually `__len__`."""

    def __iter__(self) -> Iterator[T_co]:
        raise NotImplementedError(f"{type(self).__name__} does not define __iter__")


class SequentialSampler(Sampler[int]):
    """Every index, in order.

    >>> list(tdata.SequentialSampler("abc"))
    [0, 1, 2]
    """

    def __init__(self, data_source: Sized) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self.data_source)))

    def __len__(self) -> int:
        return len(self.data_source)


class RandomSampler(Sampler[int]):
    """`num_samples` indices (by default, all): shuffled passes, or draws with `replacement`.

    >>> list(tdata.RandomSampler("abcd", generator=tcore.Generator().manual_seed(1)))
    [1, 3, 2, 0]
    """

    def __init__(
        self,
        data_source: Sized,
        replacement: bool = False,
        num_samples: int | None = None,
        generator: Generator | None = None,
    ) -> None:
        self.data_source = data_source
        self.replacement = replacement
        self._num_samples = num_samples
        self.generator = generator
        _check_flag(self, "replacement", replacement, TypeError)
        _check_count(self, "num_samples (by default, the dataset's length)", self.num_samples)

    @property
    def num_samples(self) -> int:
        return len(self.data_source) if self._num_samples is None else self._num_samples

    def __iter__(self) -> Iterator[int]:
        return itertools.chain.from_iterable(self._runs())

    def _runs(self) -> Iterator[list[int]]:
        length = len(self.data_source)
        generator = self.generator or Generator().manual_seed(draw_seed())
        options: dict[str, Any] = {"generator": generator, "device": "cpu"}
        run = _DRAWS_AT_ONCE if self.replacement else length
        whole, rest = divmod(self.num_samples, run)
        # The last run is drawn even if none of it is used, which moves the generator on.
        for count in itertools.chain(itertools.repeat(run, whole), [rest]):
            if self.replacement:
                yield tcore.randint(length, (count,), **options).tolist()
            elif count or generator is self.generator:
                yield tcore.randperm(length, **options)[:count].tolist()

    def __len__(self) -> int:
        return self.num_samples


class SubsetRandomSampler(Sampler[int]):
    """The given indices, shuffled.

    >>> sorted(tdata.SubsetRandomSampler([7, 3]))
    [3, 7]
    """

    def __init__(self, indices: Sequence[int], generator: Generator | None = None) -> None:
        self.indices = indices
        self.generator = generator

    def __iter__(self) -> Iterator[int]:
        order = tcore.randperm(len(self.indices), generator=self.generator, device="cpu")
        yield from map(self.indices.__getitem__, order.tolist())

    def __len__(self) -> int:
        return len(self.indices)


class WeightedRandomSampler(Sampler[int]):
    """`num_samples` indices, each drawn with a chance in proportion to its weight.

    >>> list(tdata.WeightedRandomSampler([0, 5, 0], 2))
    [1, 1]
    """

    def __init__(
        self,
        weights: Sequence[float] | Tensor,
        num_samples: int,
        replacement: bool = True,
        generator: Generator | None = None,
    ) -> None:
        _check_count(self, "num_samples", num_samples)
        _check_flag(self, "replacement", replacement, ValueError)
        self.weights = tcore.as_tensor(weights, dtype=tcore.float64)
        if self.weights.ndim != 1:
            shape = tuple(self.weights.shape)
            raise ValueError(f"WeightedRandomSampler: weights needs one dimension, not {shape}")
        self.num_samples = num_samples
        self.replacement = replacement
        self.generator = generator

    def __iter__(self) -> Iterator[int]:
        yield from tcore.multinomial(
            self.weights, self.num_samples, self.replacement, generator=self.generator
        ).tolist()

    def __len__(self) -> int:
        return self.num_samples


class BatchSampler(Sampler[list[int]]):
    """Another sampler's indices, in lists of `batch_size`.

    >>> list(tdata.BatchSampler(range(5), 2, drop_last=False))
    [[0, 1], [2, 3], [4]]
    """

    def __init__(
        self, sampler: Sampler[int] | Iterable[int], batch_size: int, drop_last: bool
    ) -> None:
        _check_count(self, "batch_size", batch_size)
        _check_flag(self, "drop_last", drop_last, ValueError)
        self.sampler: Any = sampler
        self.batch_size = batch_size
        self.drop_last = drop_last

    def __iter__(self) -> Iterator[list[int]]:
        indices = iter(self.sampler)
        while batch := list(itertools.islice(indices, self.batch_size)):
            if self.drop_last and len(batch) < self.batch_size:
                return
            yield batch

    def __len__(self) -> int:
        whole, rest = divmod(len(self.sampler), self.batch_size)
        return whole + (rest > 0 and not self.drop_last)
