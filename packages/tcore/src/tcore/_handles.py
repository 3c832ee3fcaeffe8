"""Passing a shared storage's descriptor to another process.

A pickle cannot hold a descriptor, so it holds a ticket, which the receiver trades for it at a
socket of the sender's. The socket has an abstract address, which leaves no file behind.
"""

from __future__ import annotations

import errno
import multiprocessing
import os
import socket
import struct
import sys
import threading
import time
from multiprocessing import context, reduction
from typing import Any, Protocol

_TICKET_BYTES = 16
_LINGER_SECONDS = 5.0


class Handle(Protocol):
    def detach(self) -> int:
        """Return the descriptor, which the caller then owns."""


class _Ticket:
    def __init__(self, address: bytes, number: bytes) -> None:
        self.address, self.number, self.sender = address, number, os.getpid()

    def detach(self) -> int:
        with socket.socket(socket.AF_UNIX) as line:
            line.settimeout(None)
            try:
                line.connect(self.address)
                line.sendall(self.number)
                reply, descriptors, _, _ = socket.recv_fds(line, 1, 1)
            except ConnectionError as error:
                raise type(error)(
                    f"cannot receive a tensor from process {self.sender}, which has exited or"
                    " has handed it over already. Take tensors from a queue before joining the"
                    " process that put them there"
                ) from None
        if not reply:
            raise RuntimeError("cannot receive a shared tensor twice from the same pickle")
        if not descriptors:
            raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))
        return descriptors[0]


class _Counter:
    """Keeps storages alive until their tickets are presented. Its thread runs only until then."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting: dict[bytes, tuple[int, object]] = {}
        self._listener: socket.socket | None = None

    def issue(self, descriptor: int, owner: object) -> _Ticket:
        number = os.urandom(_TICKET_BYTES)
        with self._lock:
            if self._listener is None:
                listener = socket.socket(socket.AF_UNIX)
                listener.bind(f"\0tcore-{os.urandom(12).hex()}")
                listener.listen(socket.SOMAXCONN)
                listener.settimeout(0.05)
                # A child that puts a tensor in a queue and returns waits for it to be taken.
                daemon = multiprocessing.parent_process() is None
                threading.Thread(target=self._serve, args=(listener,), daemon=daemon).start()
                self._listener = listener
            self._waiting[number] = descriptor, owner
            return _Ticket(self._listener.getsockname(), number)

    def _serve(self, listener: socket.socket) -> None:
        last_needed = time.monotonic()
        while time.monotonic() - last_needed < _LINGER_SECONDS:
            try:
                with listener.accept()[0] as line:
                    self._answer(line)
                last_needed = time.monotonic()
            except TimeoutError:
                with self._lock:
                    if not self._waiting:
                        self.close()
                        return
            except OSError:  # the receiver died, or no descriptor is free just now
                time.sleep(0.01)
            if threading.main_thread().is_alive() or threading.current_thread().daemon:
                last_needed = time.monotonic()
        self.close()

    def _answer(self, line: socket.socket) -> None:
        _, user, _ = struct.unpack(
            "iII", line.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        )
        if user in (0, os.geteuid()):
            line.settimeout(60)
            if entry := self._waiting.pop(line.recv(_TICKET_BYTES), None):
                socket.send_fds(line, [b"!"], [entry[0]])

    def close(self) -> None:
        if self._listener is not None:
            self._listener.close()
            self._listener = None


_counter = _Counter()


def _after_fork() -> None:
    global _counter
    _counter.close()
    _counter = _Counter()


os.register_at_fork(after_in_child=_after_fork)


def handle_for(descriptor: int, owner: object) -> Handle:
    """Something to pickle in place of `descriptor`, which stays open while `owner` lives."""
    starting: Any = context.get_spawning_popen()
    # A spawned process inherits descriptors. A fork server passes on only some 250.
    if sys.platform == "linux" and getattr(starting, "method", None) != "spawn":
        return _counter.issue(descriptor, owner)
    if starting is not None:
        vars(starting).setdefault("tcore_storages", []).append(owner)
    handle: Handle = reduction.DupFd(descriptor)
    return handle
