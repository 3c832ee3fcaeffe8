"""``tcore.cuda`` without tcuda: questions get an answer, seeding is allowed, real use raises.

The exception classes are those of PyTorch's CPU build, which programs catch to probe for a GPU.
"""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

import tcore
from tcore.accelerator import OutOfMemoryError

__all__ = [
    "CUDAGraph",
    "Event",
    "OutOfMemoryError",
    "Stream",
    "StreamContext",
    "current_device",
    "current_stream",
    "default_generators",
    "default_stream",
    "device",
    "device_count",
    "empty_cache",
    "get_arch_list",
    "get_device_capability",
    "get_device_name",
    "get_device_properties",
    "get_rng_state",
    "get_rng_state_all",
    "graph",
    "init",
    "initial_seed",
    "ipc_collect",
    "is_available",
    "is_bf16_supported",
    "is_current_stream_capturing",
    "is_initialized",
    "is_tf32_supported",
    "manual_seed",
    "manual_seed_all",
    "max_memory_allocated",
    "max_memory_reserved",
    "mem_get_info",
    "memory_allocated",
    "memory_reserved",
    "memory_stats",
    "reset_peak_memory_stats",
    "seed",
    "seed_all",
    "set_device",
    "set_rng_state",
    "set_rng_state_all",
    "stream",
    "synchronize",
]

default_generators: tuple[tcore.Generator, ...] = ()


def _missing(name: str) -> str:
    return f"cuda.{name}: using a GPU needs the tcuda package, which is not installed"


def _needs_gpu(name: str, error: type[Exception] = AssertionError) -> Callable[..., Any]:
    def refuse(*args: object, **kwargs: object) -> NoReturn:
        raise error(_missing(name))

    refuse.__name__ = refuse.__qualname__ = name
    return refuse


current_device = _needs_gpu("current_device")
current_stream = _needs_gpu("current_stream")
default_stream = _needs_gpu("default_stream")
get_device_capability = _needs_gpu("get_device_capability")
get_device_name = _needs_gpu("get_device_name")
get_device_properties = _needs_gpu("get_device_properties")
get_rng_state = _needs_gpu("get_rng_state")
init = _needs_gpu("init")
initial_seed = _needs_gpu("initial_seed")
ipc_collect = _needs_gpu("ipc_collect")
is_current_stream_capturing = _needs_gpu("is_current_stream_capturing", RuntimeError)
mem_get_info = _needs_gpu("mem_get_info")
reset_peak_memory_stats = _needs_gpu("reset_peak_memory_stats", AttributeError)
synchronize = _needs_gpu("synchronize")


class _GpuObject:
    """A class that serves in annotations and ``isinstance``, but has no instances."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise RuntimeError(_missing(type(self).__name__))


class Stream(_GpuObject):
    """A queue of work on a GPU."""


class Event(_GpuObject):
    """A marker in a stream."""


class CUDAGraph(_GpuObject):
    """Recorded work that can be replayed."""


class graph(_GpuObject):
    """A context that records work into a graph."""


class StreamContext:
    """A context that selects a stream. None, the only choice here, keeps the current one."""

    def __init__(self, stream: Stream | None) -> None:
        if stream is not None:
            raise RuntimeError(_missing("stream"))

    def __enter__(self) -> None:
        return None

    def __exit__(self, *exception: object) -> None:
        return None


def stream(stream: Stream | None) -> StreamContext:
    """Return a context that selects `stream`."""
    return StreamContext(stream)


def _selects_gpu(chosen: tcore.device | str | int, caller: str) -> bool:
    """A negative index is how programs ask to leave the device as it is."""
    if isinstance(chosen, int):
        return chosen >= 0
    if str(chosen).partition(":")[0] != "cuda":
        raise ValueError(f"cuda.{caller}: expected a CUDA device or an index, got {chosen!r}")
    return True


class device:
    """A context that selects a GPU. A negative index selects none."""

    def __init__(self, device: tcore.device | str | int) -> None:
        self._selects = _selects_gpu(device, "device")

    def __enter__(self) -> None:
        if self._selects:
            raise RuntimeError(_missing("device"))

    def __exit__(self, *exception: object) -> None:
        return None


def set_device(device: tcore.device | str | int) -> None:
    """Select a GPU. A negative index selects none."""
    if _selects_gpu(device, "set_device"):
        raise AttributeError(_missing("set_device"))


def is_available() -> bool:
    """Whether a GPU can be used."""
    return False


def is_initialized() -> bool:
    """Whether this process has started to use a GPU."""
    return False


def is_bf16_supported(including_emulation: bool = True) -> bool:
    """Whether the current GPU computes in bfloat16."""
    return False


def is_tf32_supported() -> bool:
    """Whether the current GPU computes in TensorFloat-32."""
    return False


def device_count() -> int:
    """The number of usable GPUs."""
    return 0


def get_arch_list() -> list[str]:
    """The GPU architectures that there are kernels for."""
    return []


def manual_seed(seed: int) -> None:
    """Seed the generator of the current GPU, or of every GPU: here, of none."""
    int(seed)  # a seed that would be refused with a GPU is refused without one


def seed() -> None:
    """Seed the generator of the current GPU, or of every GPU, at random: here, of none."""


manual_seed_all = manual_seed
seed_all = seed


def get_rng_state_all() -> list[tcore.Tensor]:
    """The state of each GPU's generator."""
    return []


def set_rng_state(new_state: tcore.Tensor, device: tcore.device | str | int = "cuda") -> None:
    """Restore a GPU's generator. Allowed without one, so that a checkpoint resumes anywhere."""


def set_rng_state_all(new_states: Iterable[tcore.Tensor]) -> None:
    """Restore each GPU's generator. Allowed without any, so that a checkpoint resumes anywhere."""


def empty_cache() -> None:
    """Give cached GPU memory back: here, there is none."""


def memory_allocated(device: tcore.device | str | int | None = None) -> int:
    """Bytes of GPU memory, whether in use or reserved, now or at the peak: here, none."""
    return 0


max_memory_allocated = memory_reserved = max_memory_reserved = memory_allocated


def memory_stats(device: tcore.device | str | int | None = None) -> dict[str, int]:
    """The counters of the GPU allocator."""
    return collections.OrderedDict()
