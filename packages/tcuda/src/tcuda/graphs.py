"""CUDA graphs: capturing the work of a step once, and then queuing all of it with one call."""

from __future__ import annotations

import contextlib
import functools

from tcore import fusion
from tcuda import _C, _philox, devices, memory, streams

__all__ = ["CUDAGraph", "graph", "graph_pool_handle", "is_current_stream_capturing"]

Pool = tuple[int, int]

_ERROR_MODES = ("global", "thread_local", "relaxed")


def graph_pool_handle() -> Pool:
    """A new pool of memory, for graphs to share that are replayed in the order of their capture."""
    return 0, _C.new_graph_pool()


def is_current_stream_capturing() -> bool:
    """Whether this thread's work is being captured."""
    return _C.is_started() and streams.current_stream().is_capturing()


class CUDAGraph:
    """Captured work, which each replay runs again on the same addresses: see `graph`.

    With `keep_graph`, it is prepared by `instantiate` or the first replay, not by `capture_end`.
    """

    def __init__(self, keep_graph: bool = False) -> None:
        devices.init()
        self._native, self._keeps_graph = _C.Graph(), keep_graph
        self._pool: Pool | None = None
        self._draws: _philox.CapturedDraws | None = None
        self._capture = 0

    def capture_begin(self, pool: Pool | None = None, capture_error_mode: str = "global") -> None:
        """Start capturing the current stream, which may not be the default one.

        Every `capture_error_mode` checks as "relaxed" does, so that kernels may still compile.
        """
        if capture_error_mode not in _ERROR_MODES:
            raise RuntimeError(
                f"capture_begin: capture_error_mode is one of {_ERROR_MODES},"
                f" not {capture_error_mode!r}"
            )
        pool = graph_pool_handle() if pool is None else pool
        if not (isinstance(pool, tuple) and len(pool) == 2 and pool[1]):
            raise TypeError(f"capture_begin: {pool!r} is not from graph_pool_handle() or pool()")
        fusion.flush()
        index = devices.current_device()
        draws = _philox.CapturedDraws(index)
        self._capture = self._native.begin(index, pool[1])
        self._pool = pool
        self._draws = _philox.capturing[self._capture] = draws

    def _stop_drawing(self) -> None:
        _philox.capturing.pop(self._capture, None)
        self._capture = 0

    def capture_end(self) -> None:
        """Stop capturing."""
        fusion.flush()
        self._stop_drawing()
        self._native.end()
        if not self._keeps_graph:
            self.instantiate()

    def instantiate(self) -> None:
        """Prepare the captured work for replays."""
        self._native.instantiate()

    def replay(self) -> None:
        """Queue the captured work on the current stream. Its random ops draw new numbers."""
        fusion.flush()
        if self._draws is not None and not is_current_stream_capturing():
            self._draws.refresh()
        self._native.replay()

    def reset(self) -> None:
        """Drop the captured work, and its hold on its pool."""
        self._stop_drawing()
        self._native.reset()
        self._pool = self._draws = None

    def pool(self) -> Pool:
        """The pool of its memory, for another capture to share."""
        if self._pool is None:
            raise RuntimeError("pool: this CUDAGraph has captured nothing")
        return self._pool

    def register_generator_state(self, generator: object) -> None:
        """Do nothing, because a capture keeps track of every generator that it draws from."""

    def _handle(self, which: int) -> int:
        if not (handle := self._native.handles()[which]):
            raise RuntimeError("this CUDAGraph has not been captured and instantiated")
        return handle

    def raw_cuda_graph(self) -> int:
        """The address of the driver's graph."""
        return self._handle(0)

    def raw_cuda_graph_exec(self) -> int:
        """The address of the driver's executable graph."""
        return self._handle(1)


@functools.cache
def capture_stream(index: int) -> streams.Stream:
    """One for each GPU, because graphs can only share the memory that was used on one stream."""
    return streams.Stream.of(index, _C.new_stream(index, 0))


class graph:
    """A context whose work is captured in `cuda_graph`, and not run.

    Tensors made in it come from a pool of the graph's own, and each replay writes them again.
    """

    def __init__(
        self,
        cuda_graph: CUDAGraph,
        pool: Pool | None = None,
        stream: streams.Stream | None = None,
        capture_error_mode: str = "global",
    ) -> None:
        self.cuda_graph, self.pool, self.capture_error_mode = cuda_graph, pool, capture_error_mode
        self.capture_stream = capture_stream(devices.current_device()) if stream is None else stream
        self._leave = contextlib.ExitStack()

    def __enter__(self) -> None:
        devices.synchronize(self.capture_stream.device_index)
        memory.empty_cache()  # a capture cannot, should it run short
        with contextlib.ExitStack() as entered:
            entered.enter_context(self.capture_stream)
            self.cuda_graph.capture_begin(self.pool, self.capture_error_mode)
            self._leave = entered.pop_all()

    def __exit__(self, kind: type[BaseException] | None, *exception: object) -> None:
        with self._leave:
            if kind is None:
                self.cuda_graph.capture_end()
            else:
                self.cuda_graph.reset()
