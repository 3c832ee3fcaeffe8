"""Fork two jobs in turn from a process that has imported MPI, as Lightning does in a notebook."""

import multiprocessing

from mpi4py import MPI
from scenario import total

import tcore.distributed as dist


def run(rank):
    dist.init_process_group("gloo", rank=rank, world_size=2)
    total()


for _ in range(2):
    ranks = [multiprocessing.get_context("fork").Process(target=run, args=[i]) for i in range(2)]
    for process in ranks:
        process.start()
    for process in ranks:
        process.join()
    assert [process.exitcode for process in ranks] == [0, 0]
    assert MPI.COMM_WORLD.Get_size() == 1
dist.init_process_group("gloo", rank=0, world_size=1)
total()
