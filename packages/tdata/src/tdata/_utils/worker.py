"""What code that runs in a loader's worker can know about that worker."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from tcore import Tensor, dtype


class WorkerInfo(NamedTuple):
    """A worker's number, the count of workers, its seed, and its own copy of the dataset."""

    id: int
    num_workers: int
    seed: int
    dataset: Any


# Both are None outside a worker. The second makes a tensor that is sent on without a copy.
current: WorkerInfo | None = None
new_shared: Callable[[tuple[int, ...], dtype], Tensor] | None = None


def get_worker_info() -> WorkerInfo | None:
    """Describe the worker that this is called in, or return None outside one.

    >>> tdata.get_worker_info() is None
    True
    """
    return current
