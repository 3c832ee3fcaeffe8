"""The sampler that gives each process of a group its own part of a dataset."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any, TypeVar

import tcore
from tdata.sampler import Sampler

__all__ = ["DistributedSampler"]

T_co = TypeVar("T_co", covariant=True)


def _process_group() -> Any:
    distributed: Any = getattr(tcore, "distributed", None)
    if distributed is None or not distributed.is_initialized():
        raise ValueError("DistributedSampler: give num_replicas and rank, or start a process group")
    return distributed


class DistributedSampler(Sampler[T_co]):
    """Every `num_replicas`-th index of one order, which depends only on `seed` and `set_epoch`.

    The order is padded with its own start so that all ranks get equally many, or with `drop_last`
    it is cut.

    >>> list(tdata.DistributedSampler(range(5), num_replicas=2, rank=1, shuffle=False))
    [1, 3, 0]
    """

    def __init__(
        self,
        dataset: Any,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = True,
        seed: int = 0,
        drop_last: bool = False,
    ) -> None:
        self.dataset = dataset
        self.num_replicas: int = (
            _process_group().get_world_size() if num_replicas is None else num_replicas
        )
        self.rank: int = _process_group().get_rank() if rank is None else rank
        if not 0 <= self.rank < self.num_replicas:
            raise ValueError(
                f"DistributedSampler: rank must be from 0 to {self.num_replicas - 1},"
                f" not {self.rank}"
            )
        self.epoch = 0
        self.drop_last = drop_last
        whole, rest = divmod(len(dataset), self.num_replicas)
        self.num_samples = whole + (rest > 0 and not drop_last)
        self.total_size = self.num_samples * self.num_replicas
        self.shuffle = shuffle
        self.seed = seed

    def __iter__(self) -> Iterator[T_co]:
        order: Any = range(len(self.dataset))
        if self.shuffle:
            generator = tcore.Generator().manual_seed(self.seed + self.epoch)
            order = tcore.randperm(len(order), generator=generator, device="cpu").tolist()
        padded = itertools.cycle(order)
        return iter(list(itertools.islice(padded, self.rank, self.total_size, self.num_replicas)))

    def __len__(self) -> int:
        return self.num_samples

    def set_epoch(self, epoch: int) -> None:
        """Choose the shuffle. Call it before each epoch, with the same number on every rank."""
        self.epoch = epoch
