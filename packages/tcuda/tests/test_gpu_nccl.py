"""The real NCCL, in a communicator of one rank. tests/distributed has several, on a stand-in."""

import pytest
from device_under_test import is_simulated

import tcore
from tcore.distributed import ReduceOp
from tcuda import nccl


@pytest.mark.skipif(is_simulated() or not nccl.is_installed(), reason="needs a GPU and tcuda[nccl]")
def test_each_primitive_gives_a_lone_rank_its_own_values():
    x = tcore.arange(1000.0, device="cuda")
    alone = nccl.Communicator(nccl.unique_id(), 0, 1, x.device)
    outputs = [tcore.zeros_like(x) for _ in range(3)]
    alone.all_reduce(x, ReduceOp.SUM)
    alone.broadcast(x, 0)
    alone.reduce(outputs[0], x, ReduceOp.MAX, 0)
    alone.all_gather(outputs[1], x)
    alone.exchange([(0, x)], [(0, outputs[2])])
    alone.close(abort=False)
    assert all(output.tolist() == list(range(1000)) for output in outputs)
