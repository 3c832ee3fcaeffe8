"""The standard `multiprocessing`, plus `spawn`. With either, tensors cross by handle."""

import multiprocessing as _standard
import resource as _resource
from multiprocessing import *  # noqa: F403
from multiprocessing import connection, context, managers, pool, process, queues

from tdata.multiprocessing.spawn import (
    ProcessContext,
    ProcessExitedException,
    ProcessRaisedException,
    SpawnContext,
    spawn,
    start_processes,
)

__all__ = [
    "ProcessContext",
    "ProcessExitedException",
    "ProcessRaisedException",
    "SpawnContext",
    "connection",
    "context",
    "get_all_sharing_strategies",
    "get_sharing_strategy",
    "managers",
    "pool",
    "process",
    "queues",
    "set_sharing_strategy",
    "spawn",
    "start_processes",
]
__all__ += _standard.__all__


def get_all_sharing_strategies() -> set[str]:
    """The names that `set_sharing_strategy` accepts."""
    return {"file_descriptor", "file_system"}


def get_sharing_strategy() -> str:
    """Always "file_descriptor": shared memory here never has a name in a file system."""
    return "file_descriptor"


def set_sharing_strategy(new_strategy: str) -> None:
    """Programs choose "file_system" so as not to run out of descriptors.

    Here that choice raises the limit on open files as far as it goes, and nothing else changes.
    """
    if new_strategy not in (known := get_all_sharing_strategies()):
        raise AssertionError(f"set_sharing_strategy: expected one of {known}, not {new_strategy!r}")
    if new_strategy == "file_system":
        _, most = _resource.getrlimit(_resource.RLIMIT_NOFILE)
        _resource.setrlimit(_resource.RLIMIT_NOFILE, (most, most))
