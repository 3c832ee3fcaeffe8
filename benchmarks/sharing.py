"""Measure how much of its speed a training job keeps when a second one shares its cores."""

from __future__ import annotations

import statistics
import sys
from concurrent.futures import ThreadPoolExecutor

from compare import Runner, require_quiet

LEAST_SHARE = 0.4
ROUNDS = 3
PAIRS = [
    ("mlp", "mlp"),
    ("cnn", "cnn"),
    ("gpt", "gpt"),
    ("lstm", "lstm"),
    ("mlp", "resnet18"),
    ("lstm", "gpt"),
]


def shares(jobs: list[Runner]) -> list[float]:
    alone = [job.ask("time 1") for job in jobs]
    with ThreadPoolExecutor() as pool:
        together = list(pool.map(lambda job: job.ask("time 2"), jobs))
    return [a / b for a, b in zip(alone, together, strict=True)]


def main() -> int:
    require_quiet()
    jobs, worst = [Runner("tcore"), Runner("tcore")], 1.0
    for pair in PAIRS:
        for job, name in zip(jobs, pair, strict=True):
            job.ask(f"load model/{name}-train")
        rounds = [shares(jobs) for _ in range(ROUNDS)]
        kept = [statistics.median(side) for side in zip(*rounds, strict=True)]
        print(f"{pair[0]:>10}{kept[0]:5.0%}{pair[1]:>10}{kept[1]:5.0%}", flush=True)
        worst = min(worst, *kept)
    for job in jobs:
        job.close()
    print(f"sharing: each job keeps at least {worst:.0%}; the target is {LEAST_SHARE:.0%}")
    return int(worst < LEAST_SHARE)


if __name__ == "__main__":
    sys.exit(main())
