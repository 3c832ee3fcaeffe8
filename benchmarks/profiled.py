"""Check that the profiler's times for the ops add up to the time of each model's step.

python -m tcore.compat benchmarks/profiled.py ['model/*']
"""

from __future__ import annotations

import fnmatch
import statistics
import sys
import time

import torch
from workloads import WORKLOADS, Step

TOLERANCE = 0.1
SECONDS = 3


def timed(step: Step) -> float:
    start = time.perf_counter()
    step()
    return 1e6 * (time.perf_counter() - start)


def one_round(step: Step) -> tuple[float, float, float]:
    """The microseconds of a step without the profiler, of one with it, and of that one's ops."""
    plain = timed(step)
    with torch.profiler.profile() as profile:
        profiled = timed(step)
    ops = [row for row in profile.key_averages() if not row.is_user_annotation]
    return plain, profiled, sum(row.self_cpu_time_total for row in ops)


def adds_up(name: str) -> bool:
    step = WORKLOADS[name]()
    step()
    rounds, deadline = [], time.perf_counter() + SECONDS
    while len(rounds) < 5 or time.perf_counter() < deadline:
        rounds.append(one_round(step))
    of_plain = statistics.median(ops / plain for plain, _, ops in rounds)
    of_profiled = statistics.median(ops / profiled for _, profiled, ops in rounds)
    milliseconds = statistics.median(plain for plain, _, _ in rounds) / 1e3
    print(
        f"{name:22}step {milliseconds:9.3f} ms; its ops are {of_profiled:6.1%} of the profiled step"
        f" and {of_plain:6.1%} of a plain one",
        flush=True,
    )
    return max(abs(of_profiled - 1), abs(of_plain - 1)) <= TOLERANCE


def main() -> int:
    patterns = sys.argv[1:] or ["model/*"]
    names = [name for name in WORKLOADS if any(fnmatch.fnmatch(name, p) for p in patterns)]
    if not names:
        sys.exit(f"nothing matches; choose from {list(WORKLOADS)}")
    failed = [name for name in names if not adds_up(name)]
    print(f"FAILED: {', '.join(failed)}" if failed else "All passed.")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
