"""Time a data parallel step of ResNet-18 on two single-threaded ranks, here and in PyTorch on gloo.

    python benchmarks/data_parallel.py [--rounds N] [--at-least RATIO]

Both sides run this very file. The speed-up is PyTorch's time over ours: the median of alternating
rounds. The run fails if it is under 1, or if the two sides' losses or gradients differ.
"""

from __future__ import annotations

import argparse
import json
import os
import socket
import statistics
import subprocess
import sys
import time
from typing import Any

from compare import COMPAT, GRADIENT_TOLERANCE, RESULT_TOLERANCE, require_quiet

RANKS, BATCH_PER_RANK = 2, 8
WARM_UP_STEPS, TIMED_STEPS = 2, 5


def run_rank(rank: int) -> None:
    import torch
    import torch.distributed as dist
    from workloads import SGD, Training, integers, normal, resnet18

    torch.set_num_threads(1)
    dist.init_process_group("gloo", rank=rank, world_size=RANKS)
    images = normal(BATCH_PER_RANK, 3, 224, 224, seed=rank)
    step = Training(resnet18(), images, integers(1000, BATCH_PER_RANK, seed=rank), SGD)
    step.model = torch.nn.parallel.DistributedDataParallel(step.model)
    loss = step().item()
    norms = [parameter.grad.norm().item() for parameter in step.parameters.values()]
    seconds = []
    for _ in range(WARM_UP_STEPS + TIMED_STEPS):
        dist.barrier()
        start = time.perf_counter()
        step()
        dist.barrier()
        seconds.append(time.perf_counter() - start)
    if rank == 0:
        median = statistics.median(seconds[WARM_UP_STEPS:])
        print(json.dumps({"seconds": median, "loss": loss, "norms": norms}))
    dist.destroy_process_group()


def run_job(python_options: list[str]) -> dict[str, Any]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1])}
    command = [sys.executable, *python_options, __file__, "--job"]
    environment = os.environ | address | {"OMP_NUM_THREADS": "1"}
    output = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout
    return json.loads(output.splitlines()[-1])


def agree(theirs: dict[str, Any], ours: dict[str, Any]) -> bool:
    pairs = zip(theirs["norms"], ours["norms"], strict=True)
    return abs(ours["loss"] / theirs["loss"] - 1) < RESULT_TOLERANCE and all(
        abs(found - expected) <= GRADIENT_TOLERANCE * expected for expected, found in pairs
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--at-least", type=float, default=1.0)
    parser.add_argument("--busy", action="store_true", help="do not wait for a quiet machine")
    parser.add_argument("--job", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.job:
        import torch.multiprocessing

        torch.multiprocessing.spawn(run_rank, nprocs=RANKS)
        return 0

    if not options.busy:
        require_quiet()
    ratios = []
    for _ in range(options.rounds):
        theirs, ours = run_job([]), run_job(COMPAT)
        if not agree(theirs, ours):
            sys.exit(f"data parallel: the results differ\nPyTorch: {theirs}\ntcore: {ours}")
        ratios.append(theirs["seconds"] / ours["seconds"])
        print(f"PyTorch {theirs['seconds']:.3f} s, tcore {ours['seconds']:.3f} s", flush=True)
    ratio = statistics.median(ratios)
    print(f"data parallel: {ratio:.2f} times PyTorch's speed; the target is {options.at_least:g}")
    return int(ratio < options.at_least)


if __name__ == "__main__":
    sys.exit(main())
