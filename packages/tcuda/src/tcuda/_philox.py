"""Drawing from a GPU's counter-based generator, directly or on behalf of a graph's replays."""

from __future__ import annotations

import struct

import tcore
from tcuda import _C

_MOST_GENERATORS = 64
_STATE = struct.Struct("QQP")  # PhiloxState, in kernels/philox.h


def _advance(generator: tcore.Generator, count: int) -> tuple[int, int]:
    offset = generator.get_offset()
    generator.set_offset((offset + count) % 2**64)
    return generator.initial_seed(), offset


class CapturedDraws:
    """How many steps one replay of a graph takes from each generator."""

    def __init__(self, device: int) -> None:
        # Made before the capture: memory from the graph's pool may be overwritten by a replay.
        self._states = tcore.empty(_MOST_GENERATORS, 2, dtype=tcore.uint64, device=device)
        self._steps: dict[tcore.Generator, int] = {}

    def draw(self, generator: tcore.Generator, count: int) -> bytes:
        if generator not in self._steps and len(self._steps) == _MOST_GENERATORS:
            raise RuntimeError(f"a graph may draw from at most {_MOST_GENERATORS} generators")
        offset = self._steps.get(generator, 0)
        self._steps[generator] = offset + count
        row = list(self._steps).index(generator)
        return _STATE.pack(0, offset, self._states.data_ptr() + 16 * row)

    def refresh(self) -> None:
        """Advance the generators by one replay, and tell its kernels where to start."""
        if self._steps:
            starts = [_advance(generator, count) for generator, count in self._steps.items()]
            rows = tcore.tensor(starts, dtype=tcore.uint64, device="cpu")
            self._states[: len(starts)].copy_(rows, non_blocking=True)
            self._states.record_stream(tcore.cuda.current_stream(self._states.device))


capturing: dict[int, CapturedDraws] = {}  # by the identity of the capture


def draw(generator: tcore.Generator | None, count: int) -> bytes:
    """Take `count` steps for a launcher's kernel, and give the `PhiloxState` to pass to it."""
    device, capture = _C.working_place()
    if generator is None:
        generator = tcore.random.default_generator_of(device)
    elif generator.device.type != "cuda":
        raise RuntimeError(f"the generator is on {generator.device}, but the tensor is on a GPU")
    if capture:
        return capturing[capture].draw(generator, count)
    return _STATE.pack(*_advance(generator, count), 0)


def draw_into(generator: tcore.Generator | None, count: int, state: tcore.Tensor) -> None:
    """`draw`, as a C++ launcher calls it during a capture."""
    memoryview(state.untyped_storage())[:] = draw(generator, count)
