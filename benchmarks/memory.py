"""Compare the peak memory and the time of single calls on a million elements with PyTorch's.

    python memory.py [PATTERN ...] [--all]

A pattern is a regular expression, searched for in names such as "bfloat16 line cumsum(x, -1)".
The calls are in memory_calls.py; those that PyTorch refuses for a dtype are left out. Each runs in
a fresh fork, on one thread. Memory is the peak growth of resident pages, results included, as
resident.c counts them, and time is CPU time. The exit status is 1 if a call fails or takes more
than twice PyTorch's memory. One that takes more than four times PyTorch's time is flagged. This
needs Linux with glibc, and a C compiler.
"""

from __future__ import annotations

import argparse
import ctypes
import functools
import importlib
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from memory_calls import Case, cases, inputs

MEMORY_RATIO, TIME_RATIO = 2, 4
# Where PyTorch needs next to nothing, twice that would leave no room for a buffer in the cache.
SCRATCH_MIB, NOISE_MS = 0.4, 0.2
SIDE = 1000
REPEAT_MS, MOST_REPEATS, TIMEOUT_SECONDS = 8, 3, 120
PR_SET_THP_DISABLE = 41
RUNNERS = {"pytorch": [], "tcore": ["-m", "tcore.compat"]}


class Cost(NamedTuple):
    mib: float
    ms: float


def cpu_ms(call: Callable[[], Any]) -> float:
    start = time.process_time()
    call()
    return (time.process_time() - start) * 1e3


def measure(call: Callable[[], Any], libc: ctypes.CDLL) -> Cost:
    libc.malloc_trim(0)
    libc.start_watching()
    call()
    kib = libc.stop_watching()
    times = [cpu_ms(call)]
    while sum(times) < REPEAT_MS and len(times) < MOST_REPEATS:
        times.append(cpu_ms(call))
    return Cost(kib / 1024, min(times))


def serve(chosen: list[Case]) -> None:
    """Print a line for each case: its cost, or why it has none."""
    libc = ctypes.CDLL(None)
    libc.prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0)  # huge pages would round growth to 2 MiB
    warnings.simplefilter("ignore")
    torch = importlib.import_module("torch")
    torch.set_num_threads(1)
    # This process only makes inputs, so no allocator has idle memory to hide growth in.
    names = functools.cache(functools.partial(inputs, torch))
    # A first backward pass imports modules, which would take most of each child's time.
    torch.ones(1, requires_grad=True).exp().backward(torch.ones(1))

    def outcome(case: Case, small: dict[str, Any], large: dict[str, Any]) -> Cost | str:
        code = compile(case.call, case.call, "eval")
        try:
            eval(code, small)
        except Exception as error:
            return repr(error)
        return measure(functools.partial(eval, code, large), libc)

    for case in chosen:
        sides = [names(case.dtype, case.layout, side) for side in (case.warm_up_side, SIDE)]
        if not (child := os.fork()):
            signal.alarm(TIMEOUT_SECONDS)
            try:
                print(json.dumps(outcome(case, *sides)), flush=True)
                os._exit(0)
            finally:
                os._exit(1)
        if status := os.waitpid(child, 0)[1]:
            print(json.dumps(f"ended with {os.waitstatus_to_exitcode(status)}"), flush=True)


def verdicts(ours: Cost, theirs: Cost) -> list[str]:
    over = ours.mib > MEMORY_RATIO * theirs.mib + SCRATCH_MIB
    slow = ours.ms > TIME_RATIO * theirs.ms + NOISE_MS
    return ["over"] * over + ["slow"] * slow


def build_watcher(folder: str) -> str:
    library, source = f"{folder}/resident.so", Path(__file__).with_name("resident.c")
    flags = ["-O2", "-shared", "-fPIC", "-o", library]
    subprocess.run([*os.environ.get("CC", "cc").split(), *flags, source], check=True)
    return library


def compare(chosen: list[Case], shows_all: bool, watcher: str) -> bool:
    settings = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "LD_PRELOAD": watcher}
    workers = [
        subprocess.Popen(
            [sys.executable, *prefix, __file__, "--worker", *sys.argv[1:]],
            stdout=subprocess.PIPE,
            env=os.environ | settings,
        )
        for prefix in RUNNERS.values()
    ]
    counts = dict.fromkeys(["compared", "over", "slow", "failed"], 0)
    print(f"{'':72}{'PyTorch':>8}{'tcore':>8}{'PyTorch':>13}{'tcore':>8}")
    for case, *lines in zip(chosen, *(worker.stdout or () for worker in workers), strict=True):
        first, second = map(json.loads, lines)
        if isinstance(first, str):
            if shows_all:
                print(f"{case.name:72}left out: {first[:60]}")
            continue
        if isinstance(second, str):
            found, figures = ["failed"], second
        else:
            theirs, ours = Cost(*first), Cost(*second)
            found = verdicts(ours, theirs)
            figures = f"{theirs.mib:8.2f}{ours.mib:8.2f} MiB {theirs.ms:8.1f}{ours.ms:8.1f} ms"
        for word in ["compared", *found]:
            counts[word] += 1
        if found or shows_all:
            print(f"{case.name:72}{figures}", *found, flush=True)
    for worker in workers:
        worker.wait()
    print("memory:", ", ".join(f"{count} {word}" for word, count in counts.items()))
    return counts["compared"] > 0 and not counts["over"] and not counts["failed"]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("patterns", nargs="*", default=[""], type=str, metavar="PATTERN")
    parser.add_argument("--all", action="store_true", help="also print the calls that pass")
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    chosen = [case for case in cases() if any(re.search(p, case.name) for p in options.patterns)]
    if not chosen:
        parser.error(f"no call matches {options.patterns}")
    if options.worker:
        return serve(chosen)
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(0 if compare(chosen, options.all, build_watcher(folder)) else 1)


if __name__ == "__main__":
    main()
