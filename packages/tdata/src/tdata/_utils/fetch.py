"""Making one batch from a dataset, in the main process or in a worker."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import tcore
from tcore import Tensor
from tdata._utils.collate import collate_tensor_fn, default_collate, default_collate_fn_map
from tdata.dataset import IterableDataset, Subset, TensorDataset, brief, samples_at


class EndOfStream(Exception):
    """An iterable dataset has no further batch."""


class Fetcher:
    """Turns what a sampler yields into a batch. For an iterable dataset it serves one epoch."""

    def __init__(
        self, dataset: Any, batched: bool, collate_fn: Callable[[Any], Any], drop_last: bool
    ) -> None:
        self._dataset, self._batched = dataset, batched
        self._collate, self._drop_last = collate_fn, drop_last
        self._stream: Iterator[Any] | None = None
        self._position = 0
        if isinstance(dataset, IterableDataset):
            self._stream = iter(dataset)

    def fetch(self, indices: Any) -> Any:
        try:
            if self._stream is not None:
                return self._collate(self._take(self._stream, indices))
            return self._look_up(indices)
        except StopIteration as error:  # it would end the caller's loop without a word
            raise RuntimeError("the dataset or collate_fn raised StopIteration") from error

    def skip(self, draws: Iterable[Any]) -> None:
        """Load and drop the batches of a stream that were returned before."""
        for indices in draws:
            try:
                self.fetch(indices)
            except EndOfStream:
                raise RuntimeError(
                    "DataLoader: cannot resume, because the dataset ends before the saved position"
                ) from None

    def _look_up(self, indices: Any) -> Any:
        if not self._batched:
            try:
                samples = self._dataset[indices]
            except Exception as error:
                name = type(self._dataset).__name__
                error.add_note(f"while loading index {brief(indices)} of {name}")
                raise
        elif self._collate is default_collate and (rows := _gather(self._dataset, indices)):
            return rows
        else:
            samples = samples_at(self._dataset, indices)
        try:
            return self._collate(samples)
        except Exception as error:
            error.add_note(f"while collating indices {brief(indices)}")
            raise

    def _take(self, stream: Iterator[Any], indices: Any) -> Any:
        wanted = len(indices) if self._batched else 1
        samples: list[Any] = []
        try:
            samples.extend(itertools.islice(stream, wanted))
        except Exception as error:
            name = type(self._dataset).__name__
            error.add_note(f"while loading sample {self._position + len(samples)} of {name}")
            raise
        self._position += len(samples)
        if len(samples) < wanted:
            self._stream = iter(())
            if self._drop_last or not samples:
                raise EndOfStream
        return samples if self._batched else samples[0]


def _gather(dataset: Any, indices: Any) -> list[Tensor] | None:
    """Collate a plain TensorDataset with one op for each tensor. None asks for the long way."""
    if type(dataset) not in (Subset, TensorDataset) or type(indices) is not list:
        return None
    try:
        while type(dataset) is Subset:
            dataset, indices = dataset.dataset, [dataset.indices[index] for index in indices]
        if (
            type(dataset) is not TensorDataset
            or set(map(type, indices)) != {int}
            or default_collate_fn_map.get(Tensor) is not collate_tensor_fn
            or any(type(x) is not Tensor or x.layout is not tcore.strided for x in dataset.tensors)
        ):
            return None
        rows = tcore.tensor(indices, device="cpu")
        return [tensor[rows].contiguous() for tensor in dataset.tensors]
    except (LookupError, TypeError):  # the long way names the sample
        return None
