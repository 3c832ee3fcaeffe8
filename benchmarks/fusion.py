"""Check that `compile` pays on a chain of pointwise ops, costs no model, and keeps memory flat.

python -m tcore.compat benchmarks/fusion.py [--cpu-time] [chain] [memory] ['model/*']
"""

from __future__ import annotations

import argparse
import fnmatch
import random
import statistics
import sys
import time
from collections.abc import Callable

import torch
from footprint import resident_bytes
from workloads import WORKLOADS

LEAST_CHAIN_SPEEDUP = 2.0
MOST_MODEL_SLOWDOWN = 1.05
MOST_GROWTH = 1.05  # of the last fifth's peak over the first two fifths'
CALLS = 10_000

Clock = Callable[[], float]


def chain(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """Eight ops."""
    return ((x * y + 0.5).relu() * 1.5 - y).abs().sqrt() + x


def speedup(name: str, step: Callable[[], object], clock: Clock, seconds: float) -> float:
    """The median ratio of neighbouring calls, which the machine's drift affects alike."""
    steps = [step, torch.compile(step)]
    times: list[list[float]] = [[], []]
    for warm_up in steps * 2:
        warm_up()
    deadline = clock() + seconds
    while len(times[0]) < 7 or clock() < deadline:
        for which in (0, 1) if len(times[0]) % 2 else (1, 0):
            start = clock()
            steps[which]()
            times[which].append(clock() - start)
    ratio = statistics.median(eager / compiled for eager, compiled in zip(*times, strict=True))
    eager, compiled = (1e3 * statistics.median(each) for each in times)
    print(f"{name:22}eager {eager:9.3f} ms  compiled {compiled:9.3f} ms  {ratio:5.2f}x", flush=True)
    return ratio


def memory_is_flat() -> bool:
    size, compiled, used = random.Random(0).randint, torch.compile(chain), []
    for _ in range(CALLS):
        rows, columns = size(1, 600), size(1, 600)
        compiled(torch.ones(rows, columns), torch.ones(columns))
        used.append(resident_bytes() / 2**20)
    peaks = [max(used[i : i + CALLS // 5]) for i in range(0, CALLS, CALLS // 5)]
    print(f"{'memory':22}MiB in each fifth:", *(f"{peak:.1f}" for peak in peaks), flush=True)
    return peaks[-1] <= MOST_GROWTH * max(peaks[:2])


def passes(name: str, clock: Clock, seconds: float) -> bool:
    if name == "memory":
        return memory_is_flat()
    if name == "chain":
        # Not from NumPy, since an op on its memory runs at once. Each has 16 MB.
        x, y = torch.randn(4096, 1024), torch.randn(4096, 1024)
        return speedup(name, lambda: chain(x, y), clock, seconds) >= LEAST_CHAIN_SPEEDUP
    return speedup(name, WORKLOADS[name](), clock, seconds) >= 1 / MOST_MODEL_SLOWDOWN


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"])
    parser.add_argument("--seconds", type=float, default=4, help="for each comparison")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine, one thread")
    options = parser.parse_args()
    # Memory comes first, while the allocator holds no model's blocks.
    known = ["memory", "chain", *fnmatch.filter(WORKLOADS, "model/*")]
    names = [name for name in known if any(fnmatch.fnmatch(name, p) for p in options.patterns)]
    if not names:
        parser.error(f"nothing matches; choose from {known}")
    if options.cpu_time:
        torch.set_num_threads(1)
    clock = time.process_time if options.cpu_time else time.perf_counter
    failed = [name for name in names if not passes(name, clock, options.seconds)]
    print(f"FAILED: {', '.join(failed)}" if failed else "All passed.")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
