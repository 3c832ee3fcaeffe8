"""Working out who this process is, from arguments and from what its launcher has set."""

from __future__ import annotations

import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from tcore.distributed._errors import launcher_command, mpiexec_command

Address = tuple[str, int]


@dataclass(frozen=True)
class Placement:
    rank: int
    size: int
    meeting: Address | Path | None  # None if the launcher starts MPI, or there is one rank


def _integer(name: str, text: str | None) -> int | None:
    try:
        return int(text) if text else None
    except ValueError:
        raise ValueError(f"init_process_group: {name} must be an integer, not {text!r}") from None


def _variable(*names: str) -> int | None:
    values = (_integer(name, os.environ.get(name)) for name in names)
    return next((value for value in values if value is not None), None)


def is_torchelastic_launched() -> bool:
    """Whether `tcore.distributed.run` started this process."""
    return "TORCHELASTIC_RUN_ID" in os.environ


def get_node_local_rank(fallback_rank: int | None = None) -> int:
    """This process's number among the ranks on its host, as its launcher gave it."""
    rank = _variable("LOCAL_RANK", "MPI_LOCALRANKID", "OMPI_COMM_WORLD_LOCAL_RANK", "SLURM_LOCALID")
    if rank is None and (rank := fallback_rank) is None:
        raise RuntimeError("get_node_local_rank: LOCAL_RANK is not set, and there is no fallback")
    return int(rank)


def _inherits_its_launcher() -> bool:
    """Whether the variables of mpiexec or srun were meant for an ancestor of this process."""
    multiprocessing = sys.modules.get("multiprocessing")
    return is_torchelastic_launched() or bool(multiprocessing and multiprocessing.parent_process())


def _from_mpi_launcher(vendor: str) -> Placement | None:
    rank = _variable("PMI_RANK", "OMPI_COMM_WORLD_RANK")
    size = _variable("PMI_SIZE", "OMPI_COMM_WORLD_SIZE")
    if rank is None and vendor == "Open MPI":  # srun --mpi=pmix
        rank, size = _variable("PMIX_RANK"), _variable("SLURM_STEP_NUM_TASKS")
    if rank is None or size is None or _inherits_its_launcher():
        return None
    # One task that sets LOCAL_RANK starts its own ranks, as Lightning does.
    return None if size == 1 and "LOCAL_RANK" in os.environ else Placement(rank, size, None)


def _slurm_address() -> tuple[str | None, int | None]:
    """The first host of a list such as ``gpu[07-09,12],cpu1``, and a port for this step."""
    hosts, job = os.environ.get("SLURM_STEP_NODELIST"), _variable("SLURM_JOB_ID")
    if not hosts or job is None:
        return None, None
    first = re.sub(r"\[(\d+)[^]]*]", r"\1", hosts).partition(",")[0]
    return first, 20000 + (job * 16 + (_variable("SLURM_STEP_ID") or 0)) % 10000


def _unset(name: str, size: int | None) -> ValueError:
    return ValueError(
        f"init_process_group: the environment variable {name} is expected, but not set."
        f" Set it, or start the program with: {launcher_command(size or 2)}"
    )


def _check_size(asked: int | None, started: int, launcher: str) -> None:
    if asked not in (None, started):
        command = mpiexec_command if launcher == "mpiexec" else launcher_command
        raise ValueError(
            f"init_process_group: the program asks for a world size of {asked}, but its launcher"
            f" started {started}. Start it with: {command(asked or 1)}"
        )


def _meeting(init_method: str, size: int) -> Address | Path:
    url = urlsplit(init_method)
    if url.scheme == "file":
        if not url.path:
            raise ValueError(f"init_process_group: {init_method!r} has no path")
        return Path(unquote(url.path))
    if url.scheme == "tcp":
        host, port = url.hostname, url.port
        if not host or port is None:
            raise ValueError(f"init_process_group: expected tcp://HOST:PORT, not {init_method!r}")
    else:
        host, port = _slurm_address()
        host, port = os.environ.get("MASTER_ADDR") or host, _variable("MASTER_PORT") or port
        if not host or port is None:
            raise _unset("MASTER_PORT" if host else "MASTER_ADDR", size)
    if not 0 < port < 65536:
        raise ValueError(f"init_process_group: the port must be from 1 to 65535, not {port}")
    return host, port


def find_placement(init_method: str, given_rank: int, given_size: int, vendor: str) -> Placement:
    url = urlsplit(init_method)
    if url.scheme not in ("env", "tcp", "file"):
        raise RuntimeError(
            f"init_process_group: init_method must start with env://, tcp:// or file://,"
            f" not {init_method!r}"
        )
    query = dict(parse_qsl(url.query))
    rank = given_rank if given_rank != -1 else _integer("rank", query.get("rank"))
    size = given_size if given_size != -1 else _integer("world_size", query.get("world_size"))
    rank = _variable("RANK") if rank is None else rank
    size = _variable("WORLD_SIZE") if size is None else size

    if started := _from_mpi_launcher(vendor):
        _check_size(size, started.size, "mpiexec")
        if rank not in (None, started.rank):
            raise ValueError(
                f"init_process_group: the program asks to be rank {rank}, but its launcher started"
                f" it as rank {started.rank}. Leave the rank out."
            )
        return started
    multiprocessing = sys.modules.get("multiprocessing")
    if not (multiprocessing and multiprocessing.parent_process()):
        if launched := _variable("TCORE_LAUNCHED_SIZE"):
            _check_size(size, launched, "run")
        elif tasks := _variable("SLURM_STEP_NUM_TASKS"):
            rank = _variable("SLURM_PROCID") if rank is None else rank
            size = tasks if size is None else size
            if size < tasks:
                _check_size(size, tasks, "run")
    if rank is None or size is None:
        raise _unset("RANK" if rank is None else "WORLD_SIZE", size)
    if not 0 <= rank < size:
        raise ValueError(f"init_process_group: rank {rank} is outside a world of size {size}")
    return Placement(rank, size, _meeting(init_method, size) if size > 1 else None)
