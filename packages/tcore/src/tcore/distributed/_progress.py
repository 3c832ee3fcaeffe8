"""Operations in flight, and the loop that advances them.

An operation is a generator that starts MPI requests and yields them. MPI moves data only while
it is being called, so whoever waits for an operation polls them all, and a thread does that while
nobody waits. Blocking MPI calls are avoided: they spin, and cannot time out.
"""

from __future__ import annotations

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from tcore.distributed._errors import DistBackendError, name_ranks
from tcore.futures import Future

if TYPE_CHECKING:
    from mpi4py import MPI

Steps: TypeAlias = "Generator[list[MPI.Request], None, Any]"
T = TypeVar("T")

_SPIN_SECONDS = 1e-3
# A rank that has left may have sent its part just before, and its parent should report it first.
_DEPARTURE_SECONDS = 3.0


def seconds_of(timeout: timedelta | None, op: str, default: float) -> float:
    if timeout is None:
        return default
    if not isinstance(timeout, timedelta):
        raise TypeError(f"{op}: timeout must be a datetime.timedelta, not {timeout!r}")
    if timeout < timedelta(0):
        raise ValueError(f"{op}: timeout must not be negative, and is {timeout}")
    return timeout.total_seconds() or default


def pause(idle: float) -> None:
    """Let others run, for longer the longer nothing has happened: 1 ms at most, later 10."""
    if idle < _SPIN_SECONDS:
        os.sched_yield()
    else:
        time.sleep(min(idle / 16, 1e-3) if idle < 1 else min(idle / 1000, 1e-2))


class Lane:
    """Operations that run one after another, as a group's collectives must."""

    def __init__(self) -> None:
        self.queue: deque[Work] = deque()
        self.broken_by: BaseException | None = None


class _DrivenFuture(Future[T]):
    """Its waiter drives progress, so that a callback can wait for another collective."""

    def __init__(self, progress: Progress) -> None:
        super().__init__()
        self._progress = progress

    def _block(self) -> None:
        self._progress.drive(self.done)

    def _follower(self) -> Future[Any]:
        return _DrivenFuture(self._progress)


class Work:
    """The handle of an operation in flight. Leave its tensors alone until `wait` returns."""

    def __init__(
        self, progress: Progress, name: str, steps: Steps, seconds: float, peers: Sequence[int]
    ) -> None:
        self._progress, self._name, self._seconds = progress, name, seconds
        self._steps: Steps | None = steps
        self._future: Future[Any] = _DrivenFuture(progress)
        self._requests: list[MPI.Request] = []
        self._moved: float | None = None  # when it last advanced; None while no timeout runs
        self._peers = peers  # the ranks that it waits for
        self._is_transfer = False  # whether it is a send or a receive
        self._is_unanswered = [True]  # emptied once every peer has joined
        self._status: MPI.Status | None = None  # for a receive
        self._source: int | None = None

    def wait(self, timeout: timedelta | None = None) -> bool:
        """Block until the operation is complete. Raise if it failed, or after `timeout`."""
        if not self._future.done():
            seconds = seconds_of(timeout, "wait", float("inf"))
            start = time.monotonic()
            if self._is_transfer and self._moved is None:
                self._moved = start
            self._progress.drive(lambda: self._future.done() or time.monotonic() - start > seconds)
            if not self._future.done():
                raise DistBackendError(f"{self._name}: wait timed out after {seconds:g} s")
        self._future.value()
        return True

    def is_completed(self) -> bool:
        if not self._future.done():
            self._progress.poll()
        return self._future.done()

    def is_success(self) -> bool:
        return self._future.done() and self.exception() is None

    def exception(self) -> BaseException | None:
        return self._future._error

    def get_future(self) -> Future[Any]:
        """The future of the list of tensors that the operation writes."""
        return self._future

    def result(self) -> Any:
        """The list of tensors that the completed operation wrote."""
        return self._future.value()

    def source_rank(self) -> int:
        """The rank, within its group, that a completed `irecv` heard from."""
        if self._status is not None and self.is_success():
            return self._status.Get_source()
        if self._source is None:
            raise RuntimeError(f"source_rank: {self._name} is not a completed receive")
        return self._source

    _source_rank = source_rank

    def synchronize(self) -> None:
        self.wait()


class Progress:
    """All the operations of this process. Every call into MPI is made under `lock`."""

    def __init__(self, test_all: Callable[[list[MPI.Request]], bool]) -> None:
        self.lock = threading.RLock()
        self.departed: dict[int, float] = {}  # the ranks that have exited, and when
        self.failure: str | None = None  # why the job cannot go on
        self.when_idle: Callable[[], object] = lambda: None
        self._test_all = test_all
        self._lanes: dict[Lane, None] = {}
        self._abandoned: list[object] = []
        self._moved = 0.0
        self._drivers: list[None] = []  # one item for each thread that is waiting
        self._wanted = threading.Event()
        self._thread: threading.Thread | None = None
        self._stopped = False
        self._pid = os.getpid()

    def start(self, work: Work, lane: Lane, background: bool) -> Work:
        if os.getpid() != self._pid:
            raise RuntimeError(f"{work._name}: a forked process cannot use its parent's group")
        with self.lock:
            lane.queue.append(work)
            self._lanes[lane] = None
        self.poll()
        if background:
            self._wake_thread()
        return work

    def poll(self) -> None:
        finished: list[tuple[Work, Any]] = []
        try:
            with self.lock:
                for lane in list(self._lanes):
                    while lane.queue and self._advance(lane, finished):
                        pass
                    if not lane.queue:
                        self._lanes.pop(lane, None)
                if self._lanes and time.monotonic() - self._moved > 0.1:
                    self.when_idle()
        finally:
            for work, outcome in finished:  # outside the lock, since callbacks run here
                if isinstance(outcome, BaseException):
                    work._future.set_exception(outcome)
                else:
                    work._future.set_result(outcome)

    def drive(self, done: Callable[[], bool]) -> None:
        self._drivers.append(None)
        try:
            start = time.monotonic()
            while not done():
                self.poll()
                if not done():
                    pause(time.monotonic() - max(start, self._moved))
        finally:
            self._drivers.pop()

    def stop(self) -> None:
        """End the thread: it must not be inside MPI when the interpreter exits."""
        self._stopped = True
        self._wanted.set()
        if self._thread is not None:
            self._thread.join(1)

    def _advance(self, lane: Lane, finished: list[tuple[Work, Any]]) -> bool:
        """Take the first operation of a lane one step on, if that can be done now."""
        work = lane.queue[0]
        assert work._steps is not None
        outcome: Any
        try:
            if lane.broken_by is not None:
                raise DistBackendError(
                    f"{work._name}: the group is unusable since this error: {lane.broken_by}"
                )
            if work._requests and not self._test(work):
                self._check_hope(work)
                return False
            self._moved = time.monotonic()
            if not work._is_transfer or work._moved is not None:
                work._moved = self._moved
            work._requests = next(work._steps)
            return True
        except StopIteration as stop:
            outcome = stop.value
        except BaseException as error:
            outcome = error
            if not isinstance(error, DistBackendError):
                outcome = DistBackendError(f"{work._name}: {type(error).__name__}: {error}")
                outcome.__cause__ = error
            if any(work._requests):
                self._abandon(work)
                lane.broken_by = outcome
            if not isinstance(error, Exception):
                lane.broken_by = lane.broken_by or outcome
                finished.append((lane.queue.popleft(), outcome))
                raise
        work._steps = None
        finished.append((lane.queue.popleft(), outcome))
        return True

    def _test(self, work: Work) -> bool:
        if work._status is not None:
            return work._requests[0].Test(work._status)
        return self._test_all(work._requests)

    def _abandon(self, work: Work) -> None:
        self._abandoned.append((work._steps, work._requests))  # MPI may yet use their memory
        if work._status is not None:
            for request in filter(None, work._requests):
                request.Cancel()

    def _check_hope(self, work: Work) -> None:
        if self.failure is not None:
            raise DistBackendError(f"{work._name}: {self.failure}")
        if work._moved is None:
            return
        now = time.monotonic()
        if self.departed and now - work._moved > (1 if work._is_unanswered else 10):
            limit = now - _DEPARTURE_SECONDS
            gone = [rank for rank in work._peers if self.departed.get(rank, now) < limit]
            if gone and (not work._is_transfer or len(gone) == len(work._peers)):
                raise DistBackendError(
                    f"{work._name}: {name_ranks(gone)} exited without calling it"
                )
        if now - work._moved > work._seconds:
            whom = "one of " * (len(work._peers) > 1) + name_ranks(work._peers)
            raise DistBackendError(
                f"{work._name} timed out after {work._seconds:g} s, waiting for {whom}"
            )

    def _wake_thread(self) -> None:
        with self.lock:
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="tcore-mpi", daemon=True)
                self._thread.start()
        self._wanted.set()

    def _run(self) -> None:
        while self._wanted.wait() and not self._stopped:
            self._wanted.clear()
            while self._lanes and not self._stopped:
                if self._drivers:
                    time.sleep(5e-3)
                else:
                    self.poll()
                    # Spinning here would take the core, and the GIL, from the program.
                    pause(_SPIN_SECONDS * 8 + time.monotonic() - self._moved)
