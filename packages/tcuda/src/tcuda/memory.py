"""The caching allocator: what it holds, and giving that back."""

from __future__ import annotations

import collections
import sys
from collections.abc import Iterator
from typing import Any

import tcore
from tcore.accelerator import OutOfMemoryError
from tcuda import _C, streams
from tcuda.devices import DeviceLike, get_device_properties, index_of

__all__ = [
    "OutOfMemoryError",
    "caching_allocator_alloc",
    "caching_allocator_delete",
    "caching_allocator_enable",
    "empty_cache",
    "get_allocator_backend",
    "get_per_process_memory_fraction",
    "ipc_collect",
    "max_memory_allocated",
    "max_memory_cached",
    "max_memory_reserved",
    "mem_get_info",
    "memory_allocated",
    "memory_cached",
    "memory_reserved",
    "memory_snapshot",
    "memory_stats",
    "memory_stats_as_nested_dict",
    "memory_summary",
    "reset_accumulated_memory_stats",
    "reset_max_memory_allocated",
    "reset_max_memory_cached",
    "reset_peak_memory_stats",
    "set_per_process_memory_fraction",
]

_POOLS = ("all", "small_pool", "large_pool")
_MEASURES = ("current", "peak", "allocated", "freed")
_BLOCK_STATES = ("inactive", "active_allocated", "active_pending_free")
_SUMMARY_ROWS = {
    "allocated_bytes": "Allocated memory",
    "active_bytes": "Active memory",
    "requested_bytes": "Requested memory",
    "reserved_bytes": "Reserved memory",
    "inactive_split_bytes": "Memory in gaps",
    "allocation": "Allocations",
    "active": "Active blocks",
    "segment": "Segments",
    "inactive_split": "Gaps",
}

_fractions: dict[int, float] = {}
_lent: dict[int, tcore.Tensor] = {}


def ipc_collect() -> None:
    """Free the memory that was sent to other processes, and that they have finished with."""
    if sharing := sys.modules.get("tcuda.sharing"):
        sharing.collect()


def empty_cache() -> None:
    """Give the driver back the GPU memory that no tensor uses, for other programs to have."""
    if _C.is_started():
        ipc_collect()
        _C.empty_cache()


def empty_host_cache() -> None:
    """Give the system back the pinned memory that no tensor uses."""
    if _C.is_started():
        _C.empty_pinned_cache()


def memory_stats_as_nested_dict(device: DeviceLike = None) -> dict[str, Any]:
    """`memory_stats`, with a level of dicts for each part of a name."""
    if not _C.is_started():
        return {}
    *pools, retries, failures = _C.memory_statistics(index_of(device))
    stats: dict[str, Any] = {
        name: {
            pool: dict(zip(_MEASURES, gauges[name], strict=True))
            for pool, gauges in zip(_POOLS, pools, strict=True)
        }
        for name in pools[0]
    }
    return stats | {
        "num_alloc_retries": retries,
        "num_ooms": failures,
        "num_device_alloc": stats["segment"]["all"]["allocated"],
        "num_device_free": stats["segment"]["all"]["freed"],
        # A block of any size may be split, so none is oversize.
        "max_split_size": -1,
        "oversize_allocations": dict.fromkeys(_MEASURES, 0),
        "oversize_segments": dict.fromkeys(_MEASURES, 0),
    }


def _flattened(nested: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, int]]:
    for name, value in nested.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def memory_stats(device: DeviceLike = None) -> dict[str, int]:
    """The allocator's counters, such as "allocated_bytes.all.peak"; none before a GPU is used."""
    return collections.OrderedDict(sorted(_flattened(memory_stats_as_nested_dict(device))))


def _measure(device: DeviceLike, name: str, measure: str) -> int:
    if not _C.is_started():
        return 0
    return _C.memory_statistics(index_of(device))[0][name][_MEASURES.index(measure)]


def memory_allocated(device: DeviceLike = None) -> int:
    """The bytes that tensors occupy on a GPU.

    >>> import tcuda
    >>> tcuda.memory_allocated() <= tcuda.memory_reserved()
    True
    """
    return _measure(device, "allocated_bytes", "current")


def max_memory_allocated(device: DeviceLike = None) -> int:
    """The peak of `memory_allocated` since `reset_peak_memory_stats`."""
    return _measure(device, "allocated_bytes", "peak")


def memory_reserved(device: DeviceLike = None) -> int:
    """The bytes that the allocator has taken from the driver, whether in use or cached."""
    return _measure(device, "reserved_bytes", "current")


def max_memory_reserved(device: DeviceLike = None) -> int:
    """The peak of `memory_reserved` since `reset_peak_memory_stats`."""
    return _measure(device, "reserved_bytes", "peak")


memory_cached, max_memory_cached = memory_reserved, max_memory_reserved


def reset_peak_memory_stats(device: DeviceLike = None) -> None:
    """Lower every peak to the current value."""
    _C.reset_memory_statistics(index_of(device), True, False)


reset_max_memory_allocated = reset_max_memory_cached = reset_peak_memory_stats


def reset_accumulated_memory_stats(device: DeviceLike = None) -> None:
    """Set the totals of what was allocated and freed, and the counts of failures, to zero."""
    _C.reset_memory_statistics(index_of(device), False, True)


def _in_units(amount: int) -> str:
    power = next(p for p in range(7) if amount < 1024 ** (p + 1))
    return f"{amount / 1024**power:.1f} {' KMGTPE'[power]}iB" if power else f"{amount} B"


def memory_summary(device: DeviceLike = None, abbreviated: bool = False) -> str:
    """`memory_stats` as a table. `abbreviated` leaves out the rows of each pool."""
    index = index_of(device)
    stats = memory_stats_as_nested_dict(index)
    lines = [
        f"Memory of cuda:{index}: {stats['num_ooms']} allocations failed,"
        f" and {stats['num_alloc_retries']} had to free the cache",
        " " * 18 + "".join(f"{measure:>12}" for measure in _MEASURES),
    ]
    for name, title in _SUMMARY_ROWS.items():
        show = _in_units if name.endswith("bytes") else str
        for pool in _POOLS[:1] if abbreviated else _POOLS:
            label = title if pool == "all" else f"  {pool.replace('_', ' ')}"
            cells = (f"{show(value):>12}" for value in stats[name][pool].values())
            lines.append(f"{label:<18}{''.join(cells)}")
    return "\n".join(lines) + "\n"


def _segments(index: int) -> Iterator[dict[str, Any]]:
    for stream, pool, small, found in _C.memory_snapshot(index):
        blocks: list[dict[str, Any]] = [
            {
                "address": address,
                "size": size,
                "requested_size": requested if state else 0,
                "state": _BLOCK_STATES[state],
                "frames": [],
            }
            for address, size, requested, state in found
        ]
        yield {
            "device": index,
            "address": blocks[0]["address"],
            "total_size": sum(block["size"] for block in blocks),
            "allocated_size": sum(b["size"] for b in blocks if b["state"] == "active_allocated"),
            "active_size": sum(b["size"] for b in blocks if b["state"] != "inactive"),
            "requested_size": sum(block["requested_size"] for block in blocks),
            "stream": stream,
            "segment_type": "small" if small else "large",
            "segment_pool_id": (0, pool),
            "is_expandable": False,
            "frames": [],
            "blocks": blocks,
        }


def memory_snapshot(mempool_id: tuple[int, int] | None = None) -> list[dict[str, Any]]:
    """Each segment that the allocator holds, with its blocks: on all GPUs, or in a graph's pool."""
    indices = range(_C.device_count() if _C.is_started() else 0)
    segments = (segment for index in indices for segment in _segments(index))
    return [each for each in segments if mempool_id in (None, each["segment_pool_id"])]


def mem_get_info(device: DeviceLike = None) -> tuple[int, int]:
    """The free and the total bytes of a GPU, as the driver counts them over all programs."""
    return _C.free_and_total(index_of(device))


def set_per_process_memory_fraction(fraction: float, device: DeviceLike = None) -> None:
    """Make reserving more than this part of a GPU's memory raise `OutOfMemoryError`."""
    if not isinstance(fraction, float):
        raise TypeError(f"set_per_process_memory_fraction: expected a float, not {fraction!r}")
    if not 0 <= fraction <= 1:
        raise ValueError(f"set_per_process_memory_fraction: {fraction} is not from 0 to 1")
    index = index_of(device)
    limit = int(fraction * get_device_properties(index).total_memory)
    _C.set_memory_limit(index, limit if fraction < 1 else 2**63 - 1)
    _fractions[index] = fraction


def get_per_process_memory_fraction(device: DeviceLike = None) -> float:
    """The part of a GPU's memory that this process may reserve."""
    return _fractions.get(index_of(device), 1.0)


def get_allocator_backend() -> str:
    """Always "native": there is one allocator."""
    return "native"


def caching_allocator_enable(value: bool = True) -> None:
    """Turn caching on or off for later allocations. Without it, each one goes to the driver."""
    _C.set_caching(bool(value))


def caching_allocator_alloc(
    size: int, device: DeviceLike = None, stream: streams.Stream | int | None = None
) -> int:
    """The address of `size` bytes for another library, until `caching_allocator_delete`."""
    if isinstance(stream, int):
        stream = streams.ExternalStream(stream, device)
    index = index_of(device)
    with streams.stream(stream):
        held = tcore.empty(size, dtype=tcore.uint8, device=index)
    _lent[held.data_ptr()] = held
    return held.data_ptr()


def caching_allocator_delete(mem_ptr: int) -> None:
    """Free what `caching_allocator_alloc` gave."""
    if _lent.pop(mem_ptr, None) is None and mem_ptr:
        raise RuntimeError(f"caching_allocator_delete: {mem_ptr:#x} is not an address that it lent")
