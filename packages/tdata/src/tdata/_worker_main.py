"""The life of a worker process: it answers each task with one reply, in order."""

from __future__ import annotations

import contextlib
import pickle
import signal
import socket
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from multiprocessing.reduction import ForkingPickler
from typing import Any

import tcore
from tcore import Tensor
from tdata._channel import Channel
from tdata._failures import Failure
from tdata._generators import Generators, seed_worker
from tdata._lifeline import signal_when_closed
from tdata._progress import BATCH, END_OF_STREAM, FAILURE, WorkerProgress
from tdata._transport import Sender
from tdata._utils import worker
from tdata._utils.fetch import EndOfStream, Fetcher
from tdata.dataset import IterableDataset, brief


@dataclass
class Job:
    """What all the workers of a loader are given."""

    dataset: Any
    batched: bool
    collate_fn: Callable[[Any], Any]
    drop_last: bool
    worker_init_fn: Callable[[int], None] | None
    num_workers: int
    base_seed: int

    def __reduce__(self) -> tuple[Any, ...]:
        # A parent that writes a long pickle to a child that has died waits for ever, and otherwise
        # until the child has imported everything. So it goes in shared memory, to be read later.
        data = ForkingPickler.dumps(vars(self))
        return _PickledJob, (tcore.frombuffer(data, dtype=tcore.uint8),)


@dataclass
class _PickledJob:
    data: Tensor | None

    def load(self) -> Job:
        data, self.data = self.data, None
        assert data is not None
        return Job(**pickle.loads(data.numpy().data))


class _Worker:
    def __init__(self, number: int, job: Job | _PickledJob, sender: Sender) -> None:
        self._job = job = job.load() if isinstance(job, _PickledJob) else job
        seed_worker(job.base_seed, number)
        seed = job.base_seed + number
        worker.current = worker.WorkerInfo(number, job.num_workers, seed, job.dataset)
        worker.new_shared = sender.empty
        if job.worker_init_fn is not None:
            job.worker_init_fn(number)
        self.generators = Generators(job.dataset, "dataset")
        self._fetcher: Fetcher | None = None

    def start_epoch(self, resumed: WorkerProgress | None, indices: Any) -> None:
        job, self._fetcher = self._job, None
        is_stream = isinstance(job.dataset, IterableDataset)
        if resumed is not None:
            self.generators.write(resumed.generators_at_start if is_stream else resumed.generators)
        self._fetcher = Fetcher(job.dataset, job.batched, job.collate_fn, job.drop_last)
        if resumed is not None and is_stream:
            self._fetcher.skip([indices] * resumed.batches)

    def fetch(self, indices: Any) -> Any:
        if self._fetcher is None:  # its failure to start has been reported
            raise EndOfStream
        return self._fetcher.fetch(indices)


def main(number: int, job: Job | _PickledJob, line: socket.socket, lifeline: Connection) -> None:
    signal_when_closed(lifeline.fileno(), signal.SIGKILL)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the loader to answer
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    tcore.set_num_threads(1)
    line.setblocking(True)
    with contextlib.suppress(EOFError, ConnectionError):
        _serve(number, job, Channel(line))


def _serve(number: int, job: Job | _PickledJob, channel: Channel) -> None:
    sender, where = Sender(channel), f"DataLoader worker {number}"
    state: _Worker | Failure
    try:
        state = _Worker(number, job, sender)
    except Exception as error:
        state = Failure(error, where)
    while message := channel.receive():
        reply: tuple[int, Any] = FAILURE, state
        changes = {}
        if isinstance(state, _Worker):
            try:
                reply = BATCH, _run_task(state, sender, *pickle.loads(message))
            except EndOfStream:
                reply = END_OF_STREAM, None
            except Exception as error:
                reply = FAILURE, Failure(error, where)
            changes = state.generators.changes()
        channel.send(pickle.dumps((*reply, changes), pickle.HIGHEST_PROTOCOL))


def _run_task(
    state: _Worker,
    sender: Sender,
    indices: Any,
    returned: list[int],
    is_first: bool,
    resumed: WorkerProgress | None,
) -> tuple[Any, ...]:
    sender.release(returned)
    if is_first:
        state.start_epoch(resumed, indices)
    batch = state.fetch(indices)
    try:
        return sender.pack(batch)
    except Exception as error:
        error.add_note(f"while pickling the batch of indices {brief(indices)}")
        raise
