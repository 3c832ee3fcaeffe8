"""A short job that may go wrong. Its arguments are what rank 1 does, and keywords for the start."""

import ast
import os
import signal
import subprocess
import sys
import time

import tcore
import tcore.distributed as dist


def total():
    dist.all_reduce(x := tcore.tensor(dist.get_rank() + 1))
    os.write(1, f"rank {dist.get_rank()} of {dist.get_world_size()} has {x.item()}\n".encode())


def main(event="nothing", options="{}"):
    if event == "imports_mpi":
        from mpi4py import MPI  # noqa: F401
    dist.init_process_group("gloo", **ast.literal_eval(options))
    if event in ("raises", "killed") and "TORCHELASTIC_RUN_ID" in os.environ:
        subprocess.Popen(["sleep", "1000"])  # a worker, which the launcher must not leave
    total()
    if event == "restarts":
        dist.destroy_process_group()
        dist.init_process_group("gloo")
    if event == "sleeps" or (event in ("raises", "killed") and dist.get_rank() == 2):
        time.sleep(1000)
    if dist.get_rank() == 1:
        if event == "raises":
            raise KeyError("the first cause")
        if event == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        if event == "exits":
            return
    total()
    dist.destroy_process_group()


if __name__ == "__main__":
    main(*sys.argv[1:])
