"""One file of events."""

from __future__ import annotations

import itertools
import os
import time
import weakref
from typing import Any

from tensorboardX.event_file_writer import EventsWriter
from tensorboardX.proto.event_pb2 import Event
from tensorboardX.record_writer import directory_check

_serial = itertools.count()


class FileWriter:
    """Writes each event to its file at once, so `max_queue` and `flush_secs` are always met.

    tensorboardX's own class queues events in a way that its `flush` does not wait for, and two
    that open one folder within a second overwrite each other's file.
    """

    def __init__(
        self,
        log_dir: str | os.PathLike[str],
        max_queue: int = 10,
        flush_secs: float = 120,
        filename_suffix: str = "",
    ) -> None:
        self._folder = os.fspath(log_dir)
        directory_check(self._folder)
        suffix = f".{os.getpid()}.{next(_serial):06}{filename_suffix}"
        self._file = EventsWriter(os.path.join(self._folder, "events"), suffix)
        self._close = weakref.finalize(self, self._file.close)
        self.flush()

    def get_logdir(self) -> str:
        """The folder of the file."""
        return self._folder

    def add_event(self, event: Any, step: Any = None, walltime: float | None = None) -> None:
        """Write an `Event` message."""
        event.wall_time = time.time() if walltime is None else walltime
        if step is not None:
            event.step = int(step)
        self._file.write_event(event)
        self._file.flush()

    def add_summary(
        self, summary: Any, global_step: Any = None, walltime: float | None = None
    ) -> None:
        """Write a `Summary` message, made with either tensorboardX's classes or TensorBoard's."""
        event = Event()
        event.summary.ParseFromString(summary.SerializeToString())
        self.add_event(event, global_step, walltime)

    def flush(self) -> None:
        """Hand what has been written to the operating system."""
        if self._close.alive:
            self._file.flush()

    def close(self) -> None:
        """Close the file."""
        self._close()
