"""How far a loader has come. Its state dictionary is stored data, so the format has a version."""

from __future__ import annotations

import copy
import dataclasses
import pickle
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tdata._generators import Generators, States

FORMAT_VERSION = 1
END: Any = object()  # of a sampler
BATCH, FAILURE, END_OF_STREAM = range(3)  # what a worker can reply


@dataclass
class WorkerProgress:
    """A worker as it was after its last batch that the loader has returned."""

    batches: int = 0
    generators: States = field(default_factory=dict)
    generators_at_start: States = field(default_factory=dict)


@dataclass
class Progress:
    """One epoch. The loader keeps it, so that it outlives a loop that was left with `break`."""

    base_seed: int
    workers: list[WorkerProgress]
    finished: bool = False
    batches: int = 0  # returned so far
    next_worker: int = 0
    # To put the sampler back where it was, it is run again from these generators.
    generators_at_start: States = field(default_factory=dict)
    generators_at_first_draw: States = field(default_factory=dict)
    draws: int = 0
    first_draw: Any = None
    sampler_ended: bool = False
    pending: list[Any] = field(default_factory=list)  # drawn, but not yet returned as batches

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {
            "workers": [{k: copy.copy(v) for k, v in vars(w).items()} for w in self.workers],
            "first_draw": _plain(self.first_draw),
            "pending": _plain(self.pending),
        }

    @classmethod
    def from_dict(cls, state: Mapping[str, Any]) -> Progress:
        if (names := set(state)) != {entry.name for entry in dataclasses.fields(cls)}:
            raise ValueError(f"load_state_dict: the epoch's state is damaged: it has {names}")
        progress = cls(**copy.deepcopy(dict(state)))
        progress.workers = [WorkerProgress(**copy.deepcopy(w)) for w in state["workers"]]
        return progress


def _plain(indices: Any) -> Any:
    """Indices without NumPy's types, which a checkpoint of plain values could not hold."""
    if type(indices) in (list, tuple):
        return type(indices)(map(_plain, indices))
    return indices.item() if isinstance(indices, np.generic) else indices


def _are_same(first: Any, second: Any) -> bool:
    if hasattr(first, "tolist") and hasattr(second, "tolist"):
        return bool(first.tolist() == second.tolist())
    if isinstance(first, (list, tuple)) and isinstance(second, (list, tuple)):
        return len(first) == len(second) and all(map(_are_same, first, second))
    return bool(first == second) or pickle.dumps(first) == pickle.dumps(second)


class Draws:
    """Iterates over a sampler and records in `progress` what it takes to come back there."""

    def __init__(self, sampler: Iterable[Any], progress: Progress, generators: Generators) -> None:
        self._progress, self._generators = progress, generators
        self._indices: Iterator[Any] = iter(sampler)

    def next(self) -> Any:
        """The next indices, or END."""
        progress = self._progress
        if progress.sampler_ended:
            return END
        if not progress.draws:
            progress.generators_at_first_draw = self._generators.read()
        indices = next(self._indices, END)
        progress.sampler_ended = indices is END
        if indices is not END:
            if not progress.draws:
                progress.first_draw = copy.copy(indices)
            progress.draws += 1
        return indices

    def replay(self) -> Iterator[Any]:
        """Repeat the draws that `progress` has counted."""
        progress = self._progress
        self._generators.write(progress.generators_at_first_draw)
        for count in range(progress.draws):
            indices = next(self._indices, END)
            if indices is END or not (count or _are_same(indices, progress.first_draw)):
                raise RuntimeError(
                    "DataLoader: cannot resume, because the sampler does not repeat the saved"
                    " epoch. Call its set_epoch first, or restore whatever else sets its order"
                )
            yield indices
