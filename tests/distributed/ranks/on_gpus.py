"""The nccl backend, on the simulated driver and a stand-in for NCCL."""

import sys
from pathlib import Path

import pytest
from collectives import data, everyone, place, same
from training import batch, loss_of, momentum, perceptron, share, train

import tcore
import tcore.distributed as dist
import tnn
from tcore.distributed import ReduceOp
from tnn import parallel

sys.path.append(str(Path(__file__).parents[3] / "packages/tcuda/tests"))
import device_under_test
import simulator.nccl

BACKEND = "nccl"
device_under_test.prepare()
stand_in = simulator.nccl.install(Path.cwd())


def check_reductions():
    rank, size = place()
    for dtype in (tcore.int64, tcore.bfloat16, tcore.float32, tcore.complex64, tcore.bool):
        dist.all_reduce(x := data(rank, dtype=dtype).cuda())
        same(x.cpu(), tcore.stack(everyone(dtype=dtype)).sum(0).to(dtype))
    dist.all_reduce((x := data(rank).cuda()).t(), ReduceOp.MAX, async_op=True).wait()
    same(x.cpu(), tcore.stack(everyone()).amax(0))
    dist.reduce_scatter_tensor(x := x.new_empty(4), data(rank, size, 4).cuda(), ReduceOp.AVG)
    same(x.cpu(), sum(everyone(size, 4))[rank] / size)
    assert stand_in.calls["AllReduce"] == 6 and stand_in.calls["Reduce"] == size
    with pytest.raises(ValueError, match="NCCL has no BXOR"):
        dist.all_reduce(x.long(), ReduceOp.BXOR)


def check_movements():
    rank, size = place()
    dist.broadcast(x := data(rank).cuda(), 1)
    same(x.cpu(), data(1))
    dist.all_gather_into_tensor(whole := x.new_empty(size, 3, 5), data(rank).cuda())
    same(whole.cpu(), tcore.stack(everyone()))
    dist.all_to_all_single(x := x.new_empty(size, 4), data(rank, size, 4).cuda())
    same(x.cpu(), tcore.stack(everyone(size, 4))[:, rank])


def check_a_transfer_involves_only_its_two_ranks():
    rank, size = place()
    x = data(rank).cuda()
    if rank == 0:
        dist.send(x, size - 1)
    elif rank == size - 1:
        assert dist.recv(x, 0) == 0
        same(x.cpu(), data(0))
    right, left = (rank + 1) % size, (rank - 1) % size
    ring = [dist.P2POp(dist.irecv, x, left), dist.P2POp(dist.isend, data(rank).cuda(), right)]
    assert all(work.wait() for work in dist.batch_isend_irecv(ring))
    same(x.cpu(), data(left))


def check_the_mpi_backend_takes_gpu_tensors_through_the_host():
    before = stand_in.calls.total()
    dist.all_reduce(x := data(dist.get_rank()).cuda(), group=dist.new_group(backend="mpi"))
    same(x.cpu(), sum(everyone()))
    assert stand_in.calls.total() == before


def on_gpu(tensors):
    return [tensor.cuda() for tensor in tensors]


def check_data_parallel_training():
    model, alone = parallel.DistributedDataParallel(perceptron().cuda()), perceptron()
    train(model, momentum(model), (on_gpu(share(batch(step))) for step in range(3)))
    train(alone, momentum(alone), map(batch, range(3)))
    tcore.testing.assert_close(model.module.state_dict(), alone.state_dict(), check_device=False)


def check_a_pipeline():
    (rank, size), widths = place(), (6, 8, 8, 8, 3)
    part, alone = (
        parallel.partition(perceptron(0, widths).cuda(), size)[rank],
        perceptron(0, widths),
    )
    x, y = on_gpu(batch(0))
    stage = parallel.PipelineStage(part, rank, size, "cuda")
    parallel.Schedule1F1B(stage, 3, tnn.functional.mse_loss).step(x, target=y)
    loss_of(alone, batch(0)).backward()
    for name, parameter in part.named_parameters():
        tcore.testing.assert_close(parameter.grad.cpu(), alone.get_parameter(name).grad)
