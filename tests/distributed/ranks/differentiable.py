"""Collectives with gradients. Every rank runs each check."""

import pytest

import tcore
import tcore.distributed as dist
from tnn.parallel import functional as F


def _calls(rank, size):
    """Each maps this rank's `size` by 3 tensor to a tensor."""
    rows = [1] * size
    return {
        "sum": F.all_reduce,
        "mean": lambda x: F.all_reduce(x, dist.ReduceOp.AVG),
        "broadcast": lambda x: F.broadcast(x, 1),
        "reduce": lambda x: F.reduce(x, 1, dist.ReduceOp.AVG),
        "scatter": lambda x: F.scatter(x.unbind(), 1),
        "gather": lambda x: tcore.stack(F.gather(x, 1)),
        "all_gather": lambda x: tcore.stack(F.all_gather(x)),
        "reduce_scatter": lambda x: F.reduce_scatter(x.new_empty(3), x.unbind()),
        "all_to_all": lambda x: tcore.stack(F.all_to_all([x.new_empty(3) for _ in x], x.unbind())),
        "single": lambda x: F.all_to_all_single(x.new_empty(size, 3), x, rows, rows),
    }


def _in_one_process(name, every, rank):
    """What the call gives `rank`, from the inputs of all ranks."""
    return {
        "sum": every.sum(0),
        "mean": every.mean(0),
        "broadcast": every[1],
        "reduce": every.mean(0) * (rank == 1),
        "scatter": every[1, rank],
        "gather": every * (rank == 1),
        "all_gather": every,
        "reduce_scatter": every.sum(0)[rank],
        "all_to_all": every[:, rank],
        "single": every[:, rank],
    }[name]


def check_values_and_gradients_are_those_of_one_process():
    rank, size = dist.get_rank(), dist.get_world_size()
    for name, call in _calls(rank, size).items():
        tcore.manual_seed(0)
        every = tcore.randn(size, size, 3, dtype=tcore.float64, requires_grad=True)
        wanted = [_in_one_process(name, every, other) for other in range(size)]
        sum((y * (other + 1)).sin().sum() for other, y in enumerate(wanted)).backward()
        x = every[rank].detach().requires_grad_()
        y = call(x)
        (y * (rank + 1)).sin().sum().backward()
        tcore.testing.assert_close((y, x.grad), (wanted[rank], every.grad[rank]), msg=name)


def check_a_maximum_has_a_value_and_no_gradient():
    x = tcore.tensor(float(dist.get_rank()))
    assert F.all_reduce(x, dist.ReduceOp.MAX) == dist.get_world_size() - 1
    with pytest.raises(NotImplementedError, match="only SUM and AVG"):
        F.all_reduce(x.requires_grad_(), dist.ReduceOp.MAX)
