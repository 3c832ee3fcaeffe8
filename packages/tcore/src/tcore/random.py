"""Seeding, saving and restoring the default generator."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from typing import SupportsInt

import tcore
from tcore import Generator, Tensor

__all__ = ["fork_rng", "get_rng_state", "initial_seed", "manual_seed", "seed", "set_rng_state"]


def default_generator_of(device: tcore.device | str | int) -> tcore.Generator:
    """The generator that ops on a device draw from when they are given none.

    >>> tcore.random.default_generator_of("cpu") is tcore.default_generator
    True
    """
    return tcore._C.default_generator_of(device)


def manual_seed(seed: SupportsInt) -> Generator:
    """Seed the default generator of every device, and return the CPU's.

    On the CPU, the numbers that follow are those that PyTorch gives for the same seed.

    >>> _ = tcore.manual_seed(0)
    >>> tcore.rand(2)
    tensor([0.4963, 0.7682])
    """
    generator = tcore.default_generator.manual_seed(int(seed))
    tcore.cuda.manual_seed_all(int(seed))
    return generator


def seed() -> int:
    """Seed every device from the system's entropy, and return the seed.

    >>> tcore.seed() == tcore.initial_seed()
    True
    """
    chosen = tcore.default_generator.seed()
    tcore.cuda.manual_seed_all(chosen)
    return chosen


def initial_seed() -> int:
    """The seed that the CPU's default generator was last given.

    >>> _ = tcore.manual_seed(7)
    >>> tcore.initial_seed()
    7
    """
    return tcore.default_generator.initial_seed()


def get_rng_state() -> Tensor:
    """The state of the CPU's default generator, as bytes in PyTorch's layout.

    >>> tcore.get_rng_state().numel()
    5056
    """
    return tcore.default_generator.get_state()


def set_rng_state(new_state: Tensor) -> None:
    """Return the CPU's default generator to a state from `get_rng_state`.

    >>> state, first = tcore.get_rng_state(), tcore.rand(3)
    >>> tcore.set_rng_state(state)
    >>> tcore.equal(tcore.rand(3), first)
    True
    """
    tcore.default_generator.set_state(new_state)


@contextlib.contextmanager
def fork_rng(
    devices: Iterable[int | tcore.device] | None = None,
    enabled: bool = True,
    *,
    device_type: str | None = None,
) -> Iterator[None]:
    """Undo, on leaving the block, whatever it drew on the CPU and on `devices` (all the GPUs).

    >>> with tcore.random.fork_rng():
    ...     first = tcore.rand(3)
    >>> tcore.equal(tcore.rand(3), first)
    True
    """
    if device_type not in (None, "cpu", "cuda", "meta"):
        raise RuntimeError(f"fork_rng: device_type must be cpu, cuda or meta, got {device_type!r}")
    with contextlib.ExitStack() as restore:
        if enabled and device_type != "meta":
            restore.callback(set_rng_state, get_rng_state())
        if enabled and device_type in (None, "cuda"):
            for gpu in range(tcore.cuda.device_count()) if devices is None else devices:
                restore.callback(tcore.cuda.set_rng_state, tcore.cuda.get_rng_state(gpu), gpu)
        yield
