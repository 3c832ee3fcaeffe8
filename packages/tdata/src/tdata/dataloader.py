"""The data loader."""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Generic, TypeVar

import tcore
from tcore import Generator, spans
from tdata._generators import Generators
from tdata._iterators import Epoch, InProcessEpoch, WorkerEpoch
from tdata._progress import FORMAT_VERSION, Progress
from tdata._utils.collate import default_collate, default_convert
from tdata._utils.worker import get_worker_info
from tdata.dataset import Dataset, IterableDataset
from tdata.sampler import BatchSampler, RandomSampler, Sampler, SequentialSampler

__all__ = [
    "BatchSampler",
    "DataLoader",
    "Dataset",
    "IterableDataset",
    "RandomSampler",
    "Sampler",
    "SequentialSampler",
    "default_collate",
    "default_convert",
    "get_worker_info",
]

T_co = TypeVar("T_co", covariant=True)

# The names that training libraries import.
_BaseDataLoaderIter = Epoch
_SingleProcessDataLoaderIter = InProcessEpoch
_MultiProcessingDataLoaderIter = WorkerEpoch

_FIXED = {"batch_sampler", "batch_size", "dataset", "drop_last", "persistent_workers", "sampler"}


class _InfiniteConstantSampler(Sampler[None]):
    """Stands in for a sampler where the dataset is a stream."""

    def __iter__(self) -> Iterator[None]:
        return itertools.repeat(None)


def _refuse(condition: object, problem: str) -> None:
    if condition:
        raise ValueError(f"DataLoader: {problem}")


class DataLoader(Generic[T_co]):
    """Batches of a dataset, loaded in this process or by `num_workers` others.

    For a seed, the order of samples and each worker's random numbers are those of PyTorch.

    >>> list(tdata.DataLoader(range(5), batch_size=2))
    [tensor([0, 1]), tensor([2, 3]), tensor([4])]
    """

    _initialized = False

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Sampler[Any] | Iterable[Any] | None = None,
        batch_sampler: Sampler[list[Any]] | Iterable[list[Any]] | None = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        multiprocessing_context: Any = None,
        generator: Generator | None = None,
        *,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
        pin_memory_device: str = "",
        in_order: bool = True,
    ) -> None:
        _refuse(num_workers < 0, f"num_workers must be 0 or more, not {num_workers}")
        _refuse(timeout < 0, f"timeout must be 0 or more, not {timeout}")
        if num_workers:
            prefetch_factor = 2 if prefetch_factor is None else prefetch_factor
            _refuse(prefetch_factor < 1, f"prefetch_factor must be positive, not {prefetch_factor}")
        else:
            _refuse(prefetch_factor is not None, "prefetch_factor needs num_workers > 0")
            _refuse(persistent_workers, "persistent_workers needs num_workers > 0")
        is_ordered = shuffle or sampler is not None
        if isinstance(dataset, IterableDataset):
            _refuse(
                is_ordered or batch_sampler is not None,
                "an IterableDataset sets its own order, so it takes no shuffle, sampler or"
                " batch_sampler",
            )
            sampler = _InfiniteConstantSampler()
        _refuse(shuffle and sampler is not None, "give either shuffle or a sampler, not both")
        if batch_sampler is not None:
            _refuse(
                batch_size != 1 or is_ordered or drop_last,
                "a batch_sampler goes without batch_size, shuffle, sampler and drop_last",
            )
            batch_size = None
        _refuse(batch_size is None and drop_last, "drop_last needs a batch_size")
        if sampler is None and shuffle:
            sampler = RandomSampler(dataset, generator=generator)
        elif sampler is None:
            sampler = SequentialSampler(dataset)
        if batch_size is not None:
            batch_sampler = BatchSampler(sampler, batch_size, drop_last)
        if collate_fn is None:
            collate_fn = default_convert if batch_sampler is None else default_collate

        self.dataset = dataset
        self.num_workers = num_workers
        self.prefetch_factor = prefetch_factor
        self.pin_memory = pin_memory
        self.pin_memory_device = pin_memory_device
        self.timeout = timeout
        self.worker_init_fn = worker_init_fn
        self.multiprocessing_context = multiprocessing_context
        self.in_order = in_order
        self.batch_size = batch_size
        self.drop_last = drop_last
        self.sampler = sampler
        self.batch_sampler = batch_sampler
        self.generator = generator
        self.collate_fn = collate_fn
        self.persistent_workers = persistent_workers
        self._iterator: Epoch | None = None
        self._progress: Progress | None = None  # of the latest epoch
        self._saved: Progress | None = None  # loaded, and not yet continued
        self._initialized = True

    def __setattr__(self, name: str, value: Any) -> None:
        _refuse(self._initialized and name in _FIXED, f"{name} is fixed; make a new loader")
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_iterator": None}

    @property
    def multiprocessing_context(self) -> Any:
        """What starts the workers. It can be set to "fork", "spawn" or "forkserver"."""
        return self._multiprocessing_context

    @multiprocessing_context.setter
    def multiprocessing_context(self, context: Any) -> None:
        if context is not None:
            import multiprocessing.context

            _refuse(not self.num_workers, "multiprocessing_context needs num_workers > 0")
            if isinstance(context, str):
                methods = multiprocessing.get_all_start_methods()
                _refuse(context not in methods, f"the start methods are {methods}, not {context!r}")
                context = multiprocessing.get_context(context)
            if not isinstance(context, multiprocessing.context.BaseContext):
                raise TypeError(
                    "DataLoader: multiprocessing_context must be a context or the name of a start"
                    f" method, not {context!r}"
                )
        self._multiprocessing_context = context

    @property
    def _auto_collation(self) -> bool:
        return self.batch_sampler is not None

    @property
    def _index_sampler(self) -> Any:
        return self.batch_sampler if self._auto_collation else self.sampler

    def __len__(self) -> int:
        """The count of batches. For an iterable dataset it follows from the dataset's length."""
        if not isinstance(self.dataset, IterableDataset):
            return len(self._index_sampler)
        stream: Any = self.dataset
        whole, rest = divmod(len(stream), self.batch_size or 1)
        return whole + (rest > 0 and not self.drop_last)

    def __iter__(self) -> Epoch:
        with spans.record_function("enumerate(DataLoader)#__iter__"):
            if not (self.persistent_workers and self.num_workers):
                return self._get_iterator()
            if isinstance(self._iterator, WorkerEpoch):
                self._iterator._reset(self)
            else:
                self._iterator = self._get_iterator()
            return self._iterator

    def _get_iterator(self) -> Epoch:
        if self.pin_memory and not tcore.cuda.is_available():
            warnings.warn("DataLoader: pin_memory has no effect without a GPU", stacklevel=3)
        elif self.pin_memory and self.pin_memory_device.partition(":")[0] not in ("", "cuda"):
            raise NotImplementedError(f"DataLoader: pin_memory_device={self.pin_memory_device!r}")
        if self.num_workers:
            return WorkerEpoch(self)
        if self.timeout:
            raise AssertionError(f"DataLoader: timeout={self.timeout} needs num_workers > 0")
        return InProcessEpoch(self)

    def _settings(self) -> dict[str, Any]:
        """What must be the same in a loader that continues this one."""
        settings: dict[str, Any] = {"batch_size": self.batch_size, "drop_last": self.drop_last}
        if isinstance(self.dataset, IterableDataset):
            return settings | {"num_workers": self.num_workers}
        has_length = hasattr(self.dataset, "__len__")
        return settings | {"len(dataset)": len(self.dataset) if has_length else None}

    def state_dict(self) -> dict[str, Any]:
        """The position in the latest epoch and the state of the generators, as plain values.

        >>> loader = tdata.DataLoader(range(6), batch_size=2)
        >>> next(iter(loader))
        tensor([0, 1])
        >>> other = tdata.DataLoader(range(6), batch_size=2)
        >>> other.load_state_dict(loader.state_dict())
        >>> list(other)
        [tensor([2, 3]), tensor([4, 5])]
        """
        progress = self._saved or self._progress
        return {
            "version": FORMAT_VERSION,
            "settings": self._settings(),
            "generators": Generators(self, "loader").read(),
            "epoch": None if progress is None else progress.to_dict(),
        }

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Make the next iteration continue from a `state_dict`.

        This also restores the global generators of tcore, NumPy and `random`.
        """
        if (version := state_dict.get("version", FORMAT_VERSION)) != FORMAT_VERSION:
            raise ValueError(
                f"load_state_dict: the state has format {version!r}, and this release of tdata"
                f" reads format {FORMAT_VERSION}"
            )
        if missing := {"version", "settings", "generators", "epoch"} - set(state_dict):
            raise ValueError(f"load_state_dict: this is no loader's state: it lacks {missing}")
        if (saved := dict(state_dict["settings"])) != (own := self._settings()):
            raise ValueError(f"load_state_dict: the state is for {saved}, but the loader has {own}")
        epoch = state_dict["epoch"]
        self._saved = None if epoch is None else Progress.from_dict(epoch)
        if isinstance(self._iterator, WorkerEpoch):
            self._iterator._shutdown_workers()
        self._iterator = self._progress = None
        Generators(self, "loader").write(state_dict["generators"])
