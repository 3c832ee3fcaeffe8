"""One epoch of a loader, in its own process or with workers."""

from __future__ import annotations

import copy
from collections import deque
from typing import TYPE_CHECKING, Any, Self

import tcore
from tcore import spans
from tdata._generators import Generators
from tdata._progress import BATCH, END, END_OF_STREAM, FAILURE, Draws, Progress, WorkerProgress
from tdata._utils.fetch import EndOfStream, Fetcher
from tdata._utils.pin_memory import pin_memory
from tdata.dataset import IterableDataset
from tdata.sampler import draw_seed

if TYPE_CHECKING:
    from multiprocessing.process import BaseProcess

    from tdata._pool import Pool
    from tdata.dataloader import DataLoader


class Epoch:
    """What both iterators share. Neither refers to its loader, so both go when they are dropped."""

    def __init__(self, loader: DataLoader[Any]) -> None:
        self._dataset = loader.dataset
        self._index_sampler = loader._index_sampler
        self._is_stream = isinstance(loader.dataset, IterableDataset)
        self._pins = loader.pin_memory and tcore.cuda.is_available()

    def _begin(self, loader: DataLoader[Any], base_seed: int | None = None) -> bool:
        """Set up `_progress` and `_draws`, and return whether they continue a saved epoch."""
        generators, saved = Generators(loader, "loader"), loader._saved
        loader._saved = None
        if saved is not None and not saved.finished:
            present = generators.read()
            try:
                generators.write(saved.generators_at_start)
                self._draws = Draws(self._index_sampler, saved, generators)
                draw_seed(loader.generator)
                self._replay(loader)
            except BaseException:
                loader._saved = saved
                raise
            finally:
                generators.write(present)
            loader._progress = self._progress = saved
            return True
        workers = [WorkerProgress() for _ in range(loader.num_workers)]
        progress = Progress(0, workers, generators_at_start=generators.read())
        self._draws = Draws(self._index_sampler, progress, generators)
        progress.base_seed = draw_seed(loader.generator) if base_seed is None else base_seed
        loader._progress = self._progress = progress
        self._open(loader)
        return False

    def _open(self, loader: DataLoader[Any]) -> None:
        """Start on the dataset, if this process reads it."""

    def _replay(self, loader: DataLoader[Any]) -> None:
        deque(self._draws.replay(), maxlen=0)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        span = spans.begin("enumerate(DataLoader)#__next__")
        try:
            batch = self._next_data()
            return pin_memory(batch) if self._pins else batch
        finally:
            if span:
                span.end()

    def _next_data(self) -> Any:
        raise NotImplementedError

    def __len__(self) -> int:
        return len(self._index_sampler)

    def __getstate__(self) -> Any:
        raise NotImplementedError("a loader's iterator cannot be pickled; use loader.state_dict()")


class InProcessEpoch(Epoch):
    def __init__(self, loader: DataLoader[Any]) -> None:
        super().__init__(loader)
        self._begin(loader)

    def _open(self, loader: DataLoader[Any]) -> None:
        batched = loader.batch_sampler is not None
        self._fetcher = Fetcher(loader.dataset, batched, loader.collate_fn, loader.drop_last)

    def _replay(self, loader: DataLoader[Any]) -> None:
        self._open(loader)
        if self._is_stream:
            self._fetcher.skip(self._draws.replay())
        else:
            super()._replay(loader)

    def _next_data(self) -> Any:
        progress = self._progress
        indices = progress.pending.pop(0) if progress.pending else self._draws.next()
        if indices is not END:
            try:
                batch = self._fetcher.fetch(indices)
            except EndOfStream:
                pass
            except KeyboardInterrupt:  # so that a state saved on Ctrl-C loses no batch
                if self._is_stream:
                    progress.draws -= 1
                else:
                    progress.pending.insert(0, indices)
                raise
            else:
                progress.batches += 1
                return batch
        progress.finished = True
        raise StopIteration


class WorkerEpoch(Epoch):
    """Tasks go to the workers in turn, and each answers in order, so no batch needs sorting."""

    def __init__(self, loader: DataLoader[Any]) -> None:
        super().__init__(loader)
        self._timeout, self._in_order = loader.timeout, loader.in_order
        self._persistent = loader.persistent_workers
        self._pool: Pool | None = None
        self._asked: deque[int] = deque()  # the worker of each of `_progress.pending`
        self._reset(loader)

    @property
    def _workers(self) -> list[BaseProcess]:
        return self._pool.processes if self._pool else []

    def _shutdown_workers(self, patient: bool = True) -> None:
        if self._pool is not None:
            self._pool.close() if patient else self._pool.close(0)
            self._pool = None

    def _reset(self, loader: DataLoader[Any]) -> None:
        """Start an epoch, with the workers of the last one if they are still there."""
        from tdata._pool import Pool
        from tdata._worker_main import Job

        if self._pool is not None and not self._pool.is_open:
            self._shutdown_workers()
        if self._pool is not None:
            self._drain()
        # Persistent workers keep their seeds and generators from one epoch to the next.
        last = self._progress if self._pool is not None else loader._saved
        last = last if self._persistent else None
        is_resumed = self._begin(loader, last.base_seed if last else None)
        progress, count = self._progress, loader.num_workers
        if len(progress.workers) != count:
            progress.workers = [WorkerProgress() for _ in range(count)]
        if last is not None and not is_resumed and len(last.workers) == count:
            progress.workers = [
                WorkerProgress(0, dict(w.generators), dict(w.generators)) for w in last.workers
            ]
        self._unstarted = set(range(count))
        if self._pool is None:
            self._new = set(range(count))  # those that have yet to be told where to continue
            batched = loader.batch_sampler is not None
            functions = loader.collate_fn, loader.drop_last, loader.worker_init_fn
            job = Job(loader.dataset, batched, *functions, count, progress.base_seed)
            self._pool = Pool(job, loader.multiprocessing_context)
        self._ask_ahead(count * (loader.prefetch_factor or 1))

    def _ask_ahead(self, tasks: int) -> None:
        progress = self._progress
        self._asked.clear()
        self._sampler_error: Exception | None = None
        if self._is_stream:  # all of a stream's tasks are alike, and `next_worker` has their order
            progress.pending.clear()
        saved = len(progress.pending)
        for turn in range(max(tasks, saved)):
            number = (progress.next_worker + turn) % len(progress.workers)
            if turn < saved:
                self._send(number, progress.pending[turn])
            else:
                self._ask(number)

    def _ask(self, number: int) -> None:
        try:
            indices = self._draws.next()
        except Exception as error:  # it waits for the batches before it
            self._sampler_error = self._sampler_error or error
            return
        if indices is not END:
            self._progress.pending.append(copy.copy(indices))
            self._send(number, indices)

    def _send(self, number: int, indices: Any) -> None:
        assert self._pool is not None
        resumed = self._progress.workers[number] if number in self._new else None
        self._pool.send(number, indices, number in self._unstarted, resumed)
        self._new.discard(number)
        self._unstarted.discard(number)
        self._asked.append(number)

    def _receive(self) -> tuple[int, int, Any]:
        """Take the next reply, and bring the progress up to it."""
        assert self._pool is not None
        progress, asked = self._progress, self._asked
        try:
            found = self._pool.receive((asked[0],) if self._in_order else asked, self._timeout)
        except BaseException:  # a message may be half read
            self._shutdown_workers(patient=False)
            raise
        if found is None:
            raise RuntimeError(
                f"DataLoader timed out after {self._timeout} seconds, waiting for worker {asked[0]}"
            )
        number, (kind, content, changes) = found
        position = asked.index(number)
        del asked[position], progress.pending[position]
        progress.workers[number].generators |= changes
        progress.next_worker = (number + 1) % len(progress.workers)
        return number, kind, content

    def _drain(self) -> None:
        """Take and drop the batches of an epoch that was not finished."""
        while self._asked and self._pool is not None:
            number, kind, content = self._receive()
            if kind == BATCH:
                self._pool.receiver(number).discard(content)

    def _next_data(self) -> Any:
        progress = self._progress
        while self._asked:
            if self._pool is None or not self._pool.is_open:
                raise RuntimeError("DataLoader: this iterator's workers have ended; make a new one")
            number, kind, content = self._receive()
            if kind == END_OF_STREAM:
                continue
            self._ask(number)
            if kind == FAILURE:
                raise content.rebuild()
            progress.batches += 1
            progress.workers[number].batches += 1
            return self._pool.receiver(number).unpack(content)
        if (error := self._sampler_error) is not None:
            self._sampler_error = None
            raise error
        progress.finished = True
        if not self._persistent:
            self._shutdown_workers()
        raise StopIteration
