"""Seeding, saving and restoring the random number generators that loading draws from."""

from __future__ import annotations

import ctypes
import random
from collections.abc import Iterator
from typing import Any

import numpy as np

import tcore

# By each generator's name, in plain Python values that a checkpoint can hold.
States = dict[str, Any]

_LINKS = ("batch_sampler", "sampler", "dataset", "datasets", "transform", "transforms")
_TWISTER_BYTES = 4 * 625  # 624 words, and the position among them


def seed_worker(base_seed: int, worker_id: int) -> None:
    """Seed tcore, `random` and NumPy so that each draws what it does in a worker of PyTorch's."""
    tcore.manual_seed(base_seed + worker_id)
    random.seed(base_seed + worker_id)
    entropy = [worker_id, base_seed & 0xFFFFFFFF, base_seed >> 32, 0]
    np.random.seed(np.random.SeedSequence(entropy).generate_state(4))


def _held_by(holder: object, path: str, seen: set[int]) -> Iterator[tuple[str, Any]]:
    kinds = tcore.Generator, random.Random, np.random.RandomState, np.random.Generator
    is_list = isinstance(holder, (list, tuple)) and path.endswith(("datasets", "transforms"))
    members: Any = holder if is_list else ()
    for name, value in [*getattr(holder, "__dict__", {}).items(), *enumerate(members)]:
        if id(value) in seen or isinstance(value, random.SystemRandom):
            continue
        if isinstance(value, kinds):
            seen.add(id(value))
            yield f"{path}.{name}", value
        elif name in _LINKS or isinstance(name, int):
            seen.add(id(value))
            yield from _held_by(value, f"{path}.{name}", seen)


def _read(source: Any) -> Any:
    if isinstance(source, tcore.Generator):
        return bytes(memoryview(source.get_state().untyped_storage()))
    if source is random or isinstance(source, random.Random):
        return source.getstate()
    state = source.get_state(legacy=False) if hasattr(source, "get_state") else None
    return _map_arrays(state or source.bit_generator.state)


def _map_arrays(state: Any) -> Any:
    if isinstance(state, dict):
        return {key: _map_arrays(value) for key, value in state.items()}
    return state.tolist() if isinstance(state, np.ndarray) else state


def _write(source: Any, state: Any) -> None:
    if isinstance(source, tcore.Generator):
        source.set_state(tcore.frombuffer(bytearray(state), dtype=tcore.uint8))
    elif source is random or isinstance(source, random.Random):
        version, words, gauss = state
        source.setstate((version, tuple(words), gauss))
    elif hasattr(source, "set_state"):
        source.set_state(state)
    else:
        source.bit_generator.state = state


def _fingerprint(source: Any) -> bytes | None:
    """The raw state of NumPy's global generator, which is a hundred times faster to read."""
    bits = np.random.get_bit_generator() if source is np.random else None
    if type(bits) is not np.random.MT19937:
        return None
    return ctypes.string_at(bits.ctypes.state_address, _TWISTER_BYTES)


class Generators:
    """The three global generators, and those in the attributes of a loader or a dataset."""

    def __init__(self, holder: object, name: str) -> None:
        self._sources = {"tcore": tcore.default_generator, "random": random, "numpy": np.random}
        self._sources |= _held_by(holder, name, {id(tcore.default_generator)})
        self._reported: States = {}
        self._untouched: bytes | None = None

    def read(self) -> States:
        return {name: _read(source) for name, source in self._sources.items()}

    def write(self, states: States) -> None:
        for name, state in states.items():
            if name in self._sources:
                _write(self._sources[name], state)

    def changes(self) -> States:
        """The states that differ from those of the last call."""
        changed = {}
        for name, source in self._sources.items():
            # Equal words do not prove an equal state while a normal number is cached.
            words = _fingerprint(source)
            last = self._reported.get(name)
            if words is not None:
                if words == self._untouched and last is not None and not last["has_gauss"]:
                    continue
                self._untouched = words
            if (state := _read(source)) != last:
                changed[name] = self._reported[name] = state
        return changed
