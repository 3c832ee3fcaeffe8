"""Which GPUs there are, and which one `"cuda"` means."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from types import SimpleNamespace

import tcore
from tcuda import _C

__all__ = [
    "can_device_access_peer",
    "current_device",
    "device",
    "device_count",
    "device_of",
    "get_arch_list",
    "get_device_capability",
    "get_device_name",
    "get_device_properties",
    "get_sync_debug_mode",
    "has_half",
    "has_magma",
    "init",
    "is_available",
    "is_bf16_supported",
    "is_initialized",
    "is_tf32_supported",
    "set_device",
    "set_sync_debug_mode",
    "synchronize",
]

DeviceLike = tcore.device | str | int | None

has_half, has_magma = True, False

# The values of the driver's CUdevice_attribute.
_ATTRIBUTES = {
    "major": 75,
    "minor": 76,
    "multi_processor_count": 16,
    "warp_size": 10,
    "max_threads_per_block": 1,
    "max_threads_per_multi_processor": 39,
    "regs_per_multiprocessor": 82,
    "shared_memory_per_block": 8,
    "shared_memory_per_block_optin": 97,
    "shared_memory_per_multiprocessor": 81,
    "L2_cache_size": 38,
    "clock_rate": 13,
    "memory_clock_rate": 36,
    "memory_bus_width": 37,
    "is_integrated": 18,
    "is_multi_gpu_board": 84,
    "pci_bus_id": 33,
    "pci_device_id": 34,
    "pci_domain_id": 50,
}
_SYNC_DEBUG_MODES = ("default", "warn", "error")

# What was asked for before the driver started, in order.
deferred: dict[object, Callable[[], object]] = {}

_C.set_caching(os.environ.get("TCUDA_NO_CACHING") != "1")


def device_count() -> int:
    """The number of GPUs, which is zero without a driver. It rarely needs to start the driver."""
    try:
        if not _C.is_started():
            _C.require_driver()
            from tcuda import _counting

            if (count := _counting.visible_gpus()) is not None:
                return count
        return _C.device_count()
    except RuntimeError:
        return 0


def is_available() -> bool:
    """Whether there is a GPU to use. `init` says why not."""
    return device_count() > 0


def is_initialized() -> bool:
    """Whether this process has started the driver."""
    return _C.is_started()


def init() -> None:
    """Start the driver, as the first use of a GPU does, or raise with what is missing."""
    if _C.device_count() == 0:
        raise RuntimeError("the NVIDIA driver found no GPU")
    if deferred:
        calls = list(deferred.values())
        deferred.clear()
        for call in calls:
            call()


def current_device() -> int:
    """The index of the GPU that `"cuda"` means in this thread."""
    init()
    return _C.selected_device()


def named_index(device: DeviceLike) -> int | None:
    """The index that an argument gives, or None for the current GPU. It starts nothing."""
    if device is None or type(device) is int:
        return device
    named = tcore.device(device)
    if named.type != "cuda":
        raise ValueError(f"expected a cuda device or an index, not {device!r}")
    return named.index


def index_of(device: DeviceLike) -> int:
    """The index of the GPU that an argument means, which is checked."""
    index, current = named_index(device), current_device()
    if index is not None and not 0 <= index < _C.device_count():
        raise RuntimeError(f"there is no cuda:{index}; this process sees {device_count()} GPUs")
    return current if index is None else index


def _selects_none(device: DeviceLike) -> bool:
    """A negative index is how programs ask to leave the device as it is."""
    return (named_index(device) or 0) < 0


def set_device(device: DeviceLike) -> None:
    """Choose the GPU that `"cuda"` means in this thread. A negative index changes nothing."""
    if not _selects_none(device):
        _C.select_device(index_of(device))


class device:
    """A context that selects a GPU. A negative index selects none.

    >>> import tcuda
    >>> with tcuda.device(0 if tcuda.is_available() else -1):
    ...     pass
    """

    def __init__(self, device: DeviceLike) -> None:
        self.idx = -1 if _selects_none(device) else named_index(device)
        self._before: list[int] = []

    def __enter__(self) -> None:
        before = -1 if self.idx == -1 else current_device()
        set_device(self.idx)
        self._before.append(before)

    def __exit__(self, *exception: object) -> None:
        if (before := self._before.pop()) >= 0:
            _C.restore_device(before)


class device_of(device):
    """A context that selects the GPU of a tensor or a storage, if it is on one."""

    def __init__(self, obj: tcore.Tensor | tcore.UntypedStorage | tcore.TypedStorage) -> None:
        super().__init__(obj.device if obj.device.type == "cuda" else -1)


def synchronize(device: DeviceLike = None) -> None:
    """Wait for all the work that is queued on a GPU."""
    tcore.fusion.flush()
    with tcore.spans.record_function("cudaDeviceSynchronize"):
        _C.synchronize_device(index_of(device))


class DeviceProperties(SimpleNamespace):
    """What the driver says of a GPU, under the names of PyTorch's properties."""


@functools.cache
def _properties(index: int) -> DeviceProperties:
    import uuid

    name, identity, total_memory = _C.identify_device(index)
    numbers = {key: _C.device_attribute(index, code) for key, code in _ATTRIBUTES.items()}
    return DeviceProperties(
        name=name, total_memory=total_memory, uuid=uuid.UUID(bytes=identity), **numbers
    )


def get_device_properties(device: DeviceLike = None) -> DeviceProperties:
    """A GPU's `name`, `total_memory`, `major`, `minor`, `multi_processor_count` and more."""
    return _properties(index_of(device))


def get_device_name(device: DeviceLike = None) -> str:
    """The product name of a GPU."""
    return str(get_device_properties(device).name)


def get_device_capability(device: DeviceLike = None) -> tuple[int, int]:
    """A GPU's compute capability, such as `(9, 0)`."""
    properties = get_device_properties(device)
    return properties.major, properties.minor


def get_arch_list() -> list[str]:
    """The architectures of this machine's GPUs, which kernels are compiled for as they are used."""
    capabilities = sorted(set(map(get_device_capability, range(device_count()))))
    return [f"sm_{major}{minor}" for major, minor in capabilities]


def is_tf32_supported() -> bool:
    """Whether the current GPU multiplies matrices in TensorFloat-32."""
    return is_available() and get_device_capability() >= (8, 0)


def is_bf16_supported(including_emulation: bool = True) -> bool:
    """Whether the current GPU computes in bfloat16. Before Ampere it does so through float32."""
    return is_available() and (including_emulation or get_device_capability() >= (8, 0))


def can_device_access_peer(device: DeviceLike, peer_device: DeviceLike) -> bool:
    """Whether one GPU can reach another's memory without going through the host."""
    return _C.can_access_peer(index_of(device), index_of(peer_device))


def set_sync_debug_mode(debug_mode: int | str) -> None:
    """Make each op that waits for a stream "warn" (1) or raise an "error" (2), or neither (0)."""
    if debug_mode in _SYNC_DEBUG_MODES:
        debug_mode = _SYNC_DEBUG_MODES.index(debug_mode)
    if debug_mode not in range(len(_SYNC_DEBUG_MODES)):
        raise RuntimeError(
            f"set_sync_debug_mode: expected 0, 1, 2 or one of {_SYNC_DEBUG_MODES},"
            f" not {debug_mode!r}"
        )
    _C.set_sync_debug_mode(int(debug_mode))


def get_sync_debug_mode() -> int:
    """The mode of `set_sync_debug_mode`, as a number."""
    return _C.sync_debug_mode()
