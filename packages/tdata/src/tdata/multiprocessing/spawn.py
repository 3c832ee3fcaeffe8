"""Running a function in several processes, of which the first to fail ends the others."""

from __future__ import annotations

import multiprocessing
import signal
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from typing import Any

import tcore
from tcore import Tensor
from tdata._failures import describe_exit, signal_name
from tdata._lifeline import signal_when_closed

_REPORT_BYTES = 1 << 16
_TERMINATE_SECONDS = 30.0


class ProcessException(Exception):
    """A process failed. `error_index` is its number and `error_pid` its id."""

    def __init__(self, msg: str, error_index: int, error_pid: int) -> None:
        super().__init__(msg)
        self.msg, self.error_index, self.error_pid = msg, error_index, error_pid

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.msg, self.error_index, self.error_pid)


class ProcessRaisedException(ProcessException):
    """A process raised an exception, whose traceback is in the message."""


class ProcessExitedException(ProcessException):
    """A process was killed, or exited with a status other than 0."""

    def __init__(
        self,
        msg: str,
        error_index: int,
        error_pid: int,
        exit_code: int,
        signal_name: str | None = None,
    ) -> None:
        super().__init__(msg, error_index, error_pid)
        self.exit_code, self.signal_name = exit_code, signal_name

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (*super().__reduce__()[1], self.exit_code, self.signal_name)


def _run(fn: Callable[..., object], index: int, args: Sequence[Any], report: Tensor) -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    signal_when_closed(parent.sentinel, signal.SIGTERM)
    try:
        fn(index, *args)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except Exception:
        text = traceback.format_exc().encode(errors="replace")[-_REPORT_BYTES:]
        report.numpy().data[: len(text)] = text
        sys.exit(1)


class ProcessContext:
    """The processes of one `spawn`. Each writes its traceback to its row of `reports`."""

    def __init__(self, processes: list[BaseProcess], reports: Tensor) -> None:
        self.processes, self._reports = processes, reports
        self.sentinels = {process.sentinel: index for index, process in enumerate(processes)}

    def pids(self) -> list[int]:
        return [process.pid or 0 for process in self.processes]

    def join(self, timeout: float | None = None, grace_period: float | None = None) -> bool:
        """Wait for a process to end, and return whether all have.

        If it failed, raise after ending the others, which get `grace_period` seconds to exit.
        """
        deadline = float("inf") if timeout is None else time.monotonic() + timeout
        while self.sentinels:
            # A sentinel stays open while a child of the process lives, so look at the process too.
            ready = wait(list(self.sentinels), max(0, min(1, deadline - time.monotonic())))
            ended = [
                sentinel
                for sentinel, index in self.sentinels.items()
                if sentinel in ready or self.processes[index].exitcode is not None
            ]
            for index in map(self.sentinels.pop, ended):
                self.processes[index].join()
                if self.processes[index].exitcode:
                    self._end_all(grace_period)
                    raise self._failure(index)
            if ended or time.monotonic() >= deadline:
                break
        return not self.sentinels

    def _join_all(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for process in self.processes:
            process.join(max(0, deadline - time.monotonic()))

    def _end_all(self, grace_period: float | None) -> None:
        self._join_all(grace_period or 0)
        for process in self.processes:
            process.terminate()
        self._join_all(_TERMINATE_SECONDS if grace_period is None else grace_period)
        for process in self.processes:
            process.kill()
            process.join()

    def _failure(self, index: int) -> ProcessException:
        pid, code = self.pids()[index], self.processes[index].exitcode or 0
        if text := self._reports[index].numpy().tobytes().rstrip(b"\0").decode(errors="replace"):
            return ProcessRaisedException(f"process {index} raised:\n\n{text}", index, pid)
        message = f"process {index} {describe_exit(code)}"
        return ProcessExitedException(message, index, pid, code, signal_name(code))


SpawnContext = ProcessContext


def start_processes(
    fn: Callable[..., object],
    args: Sequence[Any] = (),
    nprocs: int = 1,
    join: bool = True,
    daemon: bool = False,
    start_method: str = "spawn",
) -> ProcessContext | None:
    """Call `fn(index, *args)` in `nprocs` new processes, which end if this one dies.

    With `join`, wait for them all and raise the first failure. Otherwise return their context.
    """
    starter: Any = multiprocessing.get_context(start_method)
    reports = tcore.zeros(nprocs, _REPORT_BYTES, dtype=tcore.uint8, device="cpu").share_memory_()
    processes: list[BaseProcess] = []
    try:
        for index in range(nprocs):
            arguments = fn, index, args, reports[index]
            process = starter.Process(target=_run, args=arguments, daemon=daemon)
            process.start()
            processes.append(process)
    except BaseException:
        ProcessContext(processes, reports)._end_all(0)
        raise
    context = ProcessContext(processes, reports)
    if not join:
        return context
    while not context.join():
        pass
    return None


def spawn(
    fn: Callable[..., object],
    args: Sequence[Any] = (),
    nprocs: int = 1,
    join: bool = True,
    daemon: bool = False,
    start_method: str = "spawn",
) -> ProcessContext | None:
    """The same as `start_processes`."""
    return start_processes(fn, args, nprocs, join, daemon, start_method)
