"""Seeding, saving and restoring the GPUs' default generators.

Seeding starts no driver: until something else does, it is only noted.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from typing import SupportsInt

import tcore
from tcuda import _C, devices
from tcuda.devices import DeviceLike

__all__ = [
    "get_rng_state",
    "get_rng_state_all",
    "initial_seed",
    "manual_seed",
    "manual_seed_all",
    "seed",
    "seed_all",
    "set_rng_state",
    "set_rng_state_all",
]


def _generator(device: DeviceLike) -> tcore.Generator:
    return tcore.random.default_generator_of(devices.index_of(device))


def _when_started(key: object, call: Callable[[], object]) -> None:
    """Run a call now or at the start of the driver, in place of an earlier one with that key."""
    if _C.is_started():
        devices.init()
        call()
    else:
        devices.deferred.pop(key, None)
        devices.deferred[key] = call


def _checked(seed: SupportsInt) -> int:
    if not -(2**63) <= (number := int(seed)) < 2**64:
        raise ValueError(f"manual_seed: expected a seed from -2**63 to 2**64 - 1, got {number}")
    return number


def manual_seed(seed: SupportsInt) -> None:
    """Seed the generator of the current GPU."""
    number, index = _checked(seed), _C.selected_device()
    _when_started(index, lambda: _generator(index).manual_seed(number))


def manual_seed_all(seed: SupportsInt) -> None:
    """Seed the generator of every GPU.

    >>> import tcuda
    >>> tcuda.manual_seed_all(0)
    """
    number = _checked(seed)
    _when_started(
        "all", lambda: [_generator(i).manual_seed(number) for i in range(_C.device_count())]
    )


def seed() -> None:
    """Seed the generator of the current GPU from the system's entropy."""
    manual_seed(int.from_bytes(os.urandom(8)))


def seed_all() -> None:
    """Give every GPU's generator one seed from the system's entropy."""
    manual_seed_all(int.from_bytes(os.urandom(8)))


def initial_seed() -> int:
    """The seed that the current GPU's generator was last given."""
    return _generator(None).initial_seed()


def get_rng_state(device: DeviceLike = "cuda") -> tcore.Tensor:
    """The seed and the counter of a GPU's generator, as 16 bytes."""
    return _generator(device).get_state()


def get_rng_state_all() -> list[tcore.Tensor]:
    """The state of each GPU's generator."""
    return [get_rng_state(index) for index in range(devices.device_count())]


def set_rng_state(new_state: tcore.Tensor, device: DeviceLike = "cuda") -> None:
    """Restore a GPU's generator. Allowed without one, so that a checkpoint resumes anywhere."""
    named = devices.named_index(device)
    index, state = _C.selected_device() if named is None else named, new_state.clone()
    _when_started(index, lambda: _generator(index).set_state(state))


def set_rng_state_all(new_states: Iterable[tcore.Tensor]) -> None:
    """Restore each GPU's generator."""
    for index, state in enumerate(new_states):
        set_rng_state(state, index)
