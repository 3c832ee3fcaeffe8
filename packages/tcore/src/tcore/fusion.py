"""The lazy engine behind `tnn.compile`, which runs each chain of pointwise ops as one pass."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, ParamSpec, TypeVar

from tcore import _C, Tensor

__all__ = ["Counts", "backward_should_fuse", "counts", "flush", "note_shared", "run"]

P = ParamSpec("P")
R = TypeVar("R")

# True once after this thread has fused ops that record gradients, whose backward is a chain too.
backward_should_fuse = _C.take_differentiable_chain

# Computes what this thread has queued. On a GPU, it puts the kernels on their streams.
flush = _C.finish_queue


def run(lazy: bool, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    """Call a function with this thread's large pointwise ops queued, or with none queued.

    Nothing is left in the queue when the outermost lazy call returns.

    >>> tcore.fusion.run(True, lambda x: x * 2 + 1, tcore.ones(2))
    tensor([3., 3.])
    """
    before = _C.is_lazy()
    try:
        _C.set_lazy(lazy)
        return function(*args, **kwargs)
    finally:
        _C.set_lazy(before)


def note_shared(tensor: Tensor) -> None:
    """Say that code outside tcore may write a tensor's memory from now on, as through `data_ptr`.

    Ops that read it are then never queued, and its storage cannot grow.

    >>> x, before = tcore.ones(100_000), tcore.fusion.counts()
    >>> tcore.fusion.note_shared(x)
    >>> y = tcore.fusion.run(True, tcore.neg, x)
    >>> tcore.fusion.counts() == before
    True
    """
    _C.export_array(tensor)


class Counts(NamedTuple):
    """The ops that were queued, the passes that ran them, and the results that those stored."""

    ops: int
    passes: int
    stored: int


def counts() -> Counts:
    """What the engine has done in this thread so far.

    >>> before = tcore.fusion.counts()
    >>> y = tcore.fusion.run(True, lambda x: (x * 2 + 1).relu(), tcore.ones(100_000))
    >>> [now - then for now, then in zip(tcore.fusion.counts(), before)]
    [3, 1, 1]
    """
    return Counts(*_C.queue_counts())
