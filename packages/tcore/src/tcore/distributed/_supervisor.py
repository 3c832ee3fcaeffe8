"""Starting the ranks of one host, watching them, and leaving no process behind."""

from __future__ import annotations

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

_Rank = subprocess.Popen[bytes]

_STOP_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT
_POLL_SECONDS = 0.05
_SECONDS_AFTER_FAILURE = 2.0
_SECONDS_AFTER_SIGNAL = 30.0  # a program may save a checkpoint when it is asked to stop
_PR_SET_PDEATHSIG = 1


@dataclass(frozen=True)
class Job:
    command: Sequence[str]
    ranks_per_host: int
    hosts: int
    host: int
    address: tuple[str, int]
    name: str
    max_restarts: int

    def rank(self, local_rank: int) -> int:
        return self.host * self.ranks_per_host + local_rank

    def environment(self, local_rank: int, restarts: int) -> dict[str, str]:
        size = self.hosts * self.ranks_per_host
        variables = {
            **dict.fromkeys(["RANK", "ROLE_RANK"], self.rank(local_rank)),
            **dict.fromkeys(["WORLD_SIZE", "ROLE_WORLD_SIZE", "TCORE_LAUNCHED_SIZE"], size),
            "LOCAL_RANK": local_rank,
            "LOCAL_WORLD_SIZE": self.ranks_per_host,
            "GROUP_RANK": self.host,
            "GROUP_WORLD_SIZE": self.hosts,
            "MASTER_ADDR": self.address[0],
            "MASTER_PORT": self.address[1],
            "TORCHELASTIC_RUN_ID": self.name,
            "TORCHELASTIC_RESTART_COUNT": restarts,
            "TORCHELASTIC_MAX_RESTARTS": self.max_restarts,
        }
        threads = max(1, len(os.sched_getaffinity(0)) // self.ranks_per_host)
        defaults = {"OMP_NUM_THREADS": str(threads)} if self.ranks_per_host > 1 else {}
        return defaults | dict(os.environ) | {key: str(value) for key, value in variables.items()}


def _start(command: Sequence[str], environment: dict[str, str]) -> _Rank:
    """A rank leads a process group, which its workers join, and dies if the launcher is killed."""
    prctl = ctypes.CDLL(None).prctl

    def tie_to_launcher() -> None:
        prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))

    return subprocess.Popen(
        command, env=environment, start_new_session=True, preexec_fn=tie_to_launcher
    )


def _signal_groups(ranks: Sequence[_Rank], number: int) -> None:
    for rank in ranks:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(rank.pid, number)


def _stop(ranks: Sequence[_Rank], signals: list[int]) -> None:
    """Ask, wait, and then kill. Another signal to the launcher cuts the wait short."""
    heard = len(signals)
    _signal_groups(ranks, signals[0] if heard else signal.SIGTERM)
    deadline = time.monotonic() + (_SECONDS_AFTER_SIGNAL if heard else _SECONDS_AFTER_FAILURE)
    while time.monotonic() < deadline and len(signals) == heard:
        if all(rank.poll() is not None for rank in ranks):
            break
        time.sleep(_POLL_SECONDS)
    _signal_groups(ranks, signal.SIGKILL)
    for rank in ranks:
        rank.wait()


def _attempt(job: Job, restarts: int, signals: list[int]) -> tuple[int, int] | None:
    """Run the ranks once. Give the first that fails, with its return code."""
    ranks: list[_Rank] = []
    try:
        for local_rank in range(job.ranks_per_host):
            ranks.append(_start(job.command, job.environment(local_rank, restarts)))
        while not signals:
            codes = [rank.poll() for rank in ranks]
            for local_rank, code in enumerate(codes):
                if code:
                    return job.rank(local_rank), code
            if None not in codes:
                break
            time.sleep(_POLL_SECONDS)
        return None
    finally:
        _stop(ranks, signals)


@contextlib.contextmanager
def _collecting_signals() -> Iterator[list[int]]:
    signals: list[int] = []
    wanted = [number for number in _STOP_SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    previous = {n: signal.signal(n, lambda number, _: signals.append(number)) for n in wanted}
    try:
        yield signals
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def supervise(job: Job) -> int:
    """Run a job until it succeeds or has no restart left, and give a shell's exit status."""
    status = 0
    with _collecting_signals() as signals:
        for restarts in range(job.max_restarts + 1):
            failure = _attempt(job, restarts, signals)
            if signals:
                return 128 + signals[0]
            if failure is None:
                return 0
            rank, code = failure
            status = code if code > 0 else 128 - code
            how = f"exited with status {code}"
            if code < 0:
                how = f"was ended by signal {-code} ({signal.strsignal(-code)})"
            then = f"restart {restarts + 1} of {job.max_restarts}"
            if restarts == job.max_restarts:
                then = "the job has been stopped"
            print(f"tcore.distributed.run: rank {rank} {how}; {then}", file=sys.stderr, flush=True)
    return status
