"""Training on ranks that have different numbers of batches."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from types import TracebackType
from typing import Any

import tcore
import tcore.distributed as dist

__all__ = ["Join", "JoinHook", "Joinable"]


class JoinHook:
    """What a rank that has run out of batches does for one `Joinable`."""

    def main_hook(self) -> None:
        """Match the collectives of one iteration of the ranks that still train."""

    def post_hook(self, is_last_joiner: bool) -> None:
        """Run once all ranks have finished. Those that trained longest get True."""


class Joinable(ABC):
    """Something that runs collectives in each iteration, and can be used under `Join`.

    It calls `Join.notify_join_context(self)` before them.
    """

    _join: Join | None = None

    @abstractmethod
    def join_hook(self, **kwargs: Any) -> JoinHook:
        """Its hook, given the keywords that `Join` got."""

    @property
    @abstractmethod
    def join_device(self) -> tcore.device:
        """The device for `Join`'s own collectives."""

    @property
    @abstractmethod
    def join_process_group(self) -> Any:
        """The group for `Join`'s own collectives."""


class Join:
    """A block around a training loop, whose end keeps a finished rank answering the others.

    List the `joinables` in the order in which an iteration uses them. With
    `throw_on_early_termination`, every rank raises instead, as soon as one has finished.
    """

    def __init__(
        self,
        joinables: Sequence[Joinable],
        enable: bool = True,
        throw_on_early_termination: bool = False,
        **kwargs: Any,
    ) -> None:
        if not joinables:
            raise ValueError("Join: needs at least one joinable, got none")
        if any(j.join_process_group != joinables[0].join_process_group for j in joinables):
            raise ValueError("Join: the joinables must all use one process group")
        self._joinables = list(joinables)
        self._hooks = [joinable.join_hook(**kwargs) for joinable in joinables]
        self._enable, self._throw = enable, throw_on_early_termination

    def __enter__(self) -> None:
        for joinable in self._joinables:
            joinable._join = self if self._enable else None

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        for joinable in self._joinables:
            joinable._join = None
        if not self._enable or kind is not None:
            return
        is_last = True
        while self._count_training(is_training=False):
            is_last = False
            for hook in self._hooks:
                hook.main_hook()
        for hook in self._hooks:
            hook.post_hook(is_last)

    def _count_training(self, is_training: bool) -> int:
        first = self._joinables[0]
        total = tcore.tensor([int(is_training)], device=first.join_device)
        dist.all_reduce(total, group=first.join_process_group)
        count, size = int(total), dist.get_world_size(first.join_process_group)
        if self._throw and 0 < count < size:
            raise RuntimeError(
                f"Join: {size - count} of {size} ranks have run out of inputs, and "
                "throw_on_early_termination is set"
            )
        return count

    @staticmethod
    def notify_join_context(joinable: Joinable) -> None:
        """Tell the finished ranks that another iteration begins. Outside `Join` it does nothing."""
        join = joinable._join
        if join is not None and joinable is join._joinables[0]:
            join._count_training(is_training=True)
