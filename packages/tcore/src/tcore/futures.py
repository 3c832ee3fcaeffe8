"""Values that another thread will supply."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

__all__ = ["Future", "collect_all", "wait_all"]

T = TypeVar("T")
S = TypeVar("S")


class Future(Generic[T]):
    """A result or an exception, set once. Callbacks run in the thread that sets it.

    >>> first = tcore.futures.Future()
    >>> second = first.then(lambda done: done.value() + 1)
    >>> first.set_result(1)
    >>> second.wait()
    2
    """

    _result: T

    def __init__(self, *, devices: Iterable[object] | None = None) -> None:
        if devices:
            raise NotImplementedError("Future: devices, to synchronise streams, is not implemented")
        self._lock, self._done = threading.Lock(), threading.Event()
        self._error: BaseException | None = None
        self._callbacks: list[Callable[[Future[T]], object]] = []

    def done(self) -> bool:
        return self._done.is_set()

    def wait(self) -> T:
        """Block until the future is set, and return its result or raise its exception."""
        self._block()
        return self.value()

    def value(self) -> T:
        """Like `wait`, for a future that is known to be done."""
        if not self.done():
            raise RuntimeError("Future.value: the future is not done; call wait() instead")
        if self._error is not None:
            raise self._error
        return self._result

    def then(self, callback: Callable[[Future[T]], S]) -> Future[S]:
        """The future of `callback(self)`, which is called once this one is done."""
        following: Future[S] = self._follower()

        def settle(done: Future[T]) -> None:
            try:
                result = callback(done)
            except Exception as cause:
                error = RuntimeError(f"a future's callback raised {type(cause).__name__}: {cause}")
                error.__cause__ = cause
                following.set_exception(error)
            else:
                following.set_result(result)

        self.add_done_callback(settle)
        return following

    def add_done_callback(self, callback: Callable[[Future[T]], object]) -> None:
        """Call `callback(self)` once this future is done. What it raises is logged."""
        with self._lock:
            if not self.done():
                self._callbacks.append(callback)
                return
        self._call(callback)

    def set_result(self, result: T) -> None:
        self._settle("_result", result)

    def set_exception(self, result: BaseException) -> None:
        if not isinstance(result, BaseException):
            raise AssertionError(f"Future.set_exception: {result!r} is not an exception")
        self._settle("_error", result)

    def _settle(self, field: str, value: object) -> None:
        with self._lock:
            if self.done():
                raise RuntimeError("Future: a future can only be marked completed once")
            setattr(self, field, value)
            self._done.set()
            callbacks, self._callbacks = self._callbacks, []
        for callback in callbacks:
            self._call(callback)

    def _call(self, callback: Callable[[Future[T]], object]) -> None:
        try:
            callback(self)
        except Exception:
            logging.getLogger(__name__).exception("a future's callback raised")

    # A subclass overrides these two if its waiters have work to do.
    def _block(self) -> None:
        self._done.wait()

    def _follower(self) -> Future[S]:
        return Future()


def collect_all(futures: Iterable[Future[T]]) -> Future[list[Future[T]]]:
    """The future of the list of `futures`, done when they all are or when one has failed."""
    members = list(futures)
    whole: Future[list[Future[T]]] = Future()
    remaining, lock = len(members), threading.Lock()

    def count(done: Future[T]) -> None:
        nonlocal remaining
        with lock:
            if not remaining:
                return
            left = remaining = remaining - 1 if done._error is None else 0
        if done._error is not None:
            whole.set_exception(done._error)
        elif not left:
            whole.set_result(members)

    for member in members:
        member.add_done_callback(count)
    if not members:
        whole.set_result(members)
    return whole


def wait_all(futures: Iterable[Future[T]]) -> list[T]:
    """Wait for every future, and list their results."""
    return [future.wait() for future in futures]
