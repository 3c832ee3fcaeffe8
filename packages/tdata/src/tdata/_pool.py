"""A loader's worker processes: starting them, waiting for their replies, and ending them."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import pickle
import select
import socket
import time
import weakref
from collections.abc import Collection
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

from tcore.sharing import descriptor_room
from tdata import _worker_main
from tdata._channel import Channel
from tdata._failures import describe_exit
from tdata._progress import WorkerProgress
from tdata._transport import Receiver

_CHECK_SECONDS = 0.5  # how often a wait looks for workers that have died
_EXIT_SECONDS = 2.0  # how long a worker may take over its last batch


class _Link:
    """The loader's end of one worker."""

    def __init__(self, line: socket.socket, lifeline: Connection) -> None:
        line.setblocking(False)
        self.channel, self.lifeline = Channel(line), lifeline
        self.receiver = Receiver()
        self.process: BaseProcess | None = None
        _links.add(self)

    def close(self) -> None:
        self.channel.close()
        self.lifeline.close()


# A worker learns of the loader's death from these ends closing, so no other process may hold them.
_links: weakref.WeakSet[_Link] = weakref.WeakSet()


def _close_inherited() -> None:
    for link in list(_links):
        link.close()
    _links.clear()


os.register_at_fork(after_in_child=_close_inherited)


def _stop(links: list[_Link], owner: int, patience: float = _EXIT_SECONDS) -> None:
    if os.getpid() != owner:
        return
    for link in links:
        link.channel.close()
    deadline = time.monotonic() + patience
    try:
        for link in links:
            if link.process is not None:
                link.process.join(max(0, deadline - time.monotonic()))
                if link.process.exitcode is None:
                    link.process.kill()
                    link.process.join(_EXIT_SECONDS)
    finally:
        while links:
            links.pop().close()


class Pool:
    """The workers end when this is closed or collected, or when its process dies."""

    def __init__(self, job: _worker_main.Job, context: Any) -> None:
        self._links: list[_Link] = []
        self._owner = os.getpid()
        self._finalizer = weakref.finalize(self, _stop, self._links, self._owner)
        try:
            for number in range(job.num_workers):
                with descriptor_room():
                    self._start(number, job, context or multiprocessing)
        except BaseException:
            self.close(0)
            raise

    def _start(self, number: int, job: _worker_main.Job, context: Any) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            watched, held = multiprocessing.Pipe(duplex=False)
            with watched:
                self._links.append(link := _Link(ours, held))
                arguments = number, job, theirs, watched
                process = context.Process(target=_worker_main.main, args=arguments, daemon=True)
                process.start()
                link.process = process

    @property
    def is_open(self) -> bool:
        return bool(self._links) and os.getpid() == self._owner

    @property
    def processes(self) -> list[BaseProcess]:
        return [link.process for link in self._links if link.process is not None]

    def close(self, patience: float = _EXIT_SECONDS) -> None:
        self._finalizer.detach()
        _stop(self._links, self._owner, patience)

    def receiver(self, number: int) -> Receiver:
        return self._links[number].receiver

    def send(self, number: int, indices: Any, first: bool, resumed: WorkerProgress | None) -> None:
        link = self._links[number]
        task = indices, link.receiver.take_returned(), first, resumed
        message = pickle.dumps(task, pickle.HIGHEST_PROTOCOL)
        with contextlib.suppress(ConnectionError):  # `receive` says how the worker died
            link.channel.send(message)

    def receive(self, numbers: Collection[int], timeout: float) -> tuple[int, Any] | None:
        """The number and the next reply of any of these workers, or None after `timeout`."""
        deadline = time.monotonic() + timeout if timeout else float("inf")
        while True:
            for number in numbers:
                if (message := self._read(number)) is not None:
                    return number, pickle.loads(message)
            if (left := deadline - time.monotonic()) <= 0:
                return None
            if not self._wait(numbers, min(left, _CHECK_SECONDS)):
                for number, process in enumerate(self.processes):
                    if process.exitcode is not None:
                        raise self._death(number)

    def _read(self, number: int) -> bytearray | None:
        link = self._links[number]
        try:
            while (message := link.channel.receive()) is not None and not message:
                link.receiver.add_buffer(link.channel.descriptors.popleft())
        except EOFError:
            raise self._death(number) from None
        except OSError:
            with descriptor_room():
                raise
        return message

    def _wait(self, numbers: Collection[int], seconds: float) -> bool:
        """Sleep until one of these workers has sent something, or a task can be sent on."""
        events = select.poll()
        for number, link in enumerate(self._links):
            if link.channel.unsent:
                try:
                    link.channel.flush()
                except ConnectionError:
                    raise self._death(number) from None
            reading = select.POLLIN if number in numbers else 0
            if wanted := reading | (select.POLLOUT if link.channel.unsent else 0):
                events.register(link.channel.line, wanted)
        return bool(events.poll(1000 * seconds))

    def _death(self, number: int) -> RuntimeError:
        process = self.processes[number]
        process.join(10)
        code = process.exitcode
        cause = "closed its socket" if code is None else describe_exit(code)
        return RuntimeError(f"DataLoader worker {number} (pid {process.pid}) {cause}")
