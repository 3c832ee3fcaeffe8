"""What tnn.parallel does without a process group. The CPU stands for each of several devices."""

import copy
import itertools
import pickle
from collections import namedtuple
from dataclasses import dataclass

import pytest

import tcore
import tnn
from tcore.testing import assert_close
from tnn.parallel import build_stage, gather, parallel_apply, partition, replicate, scatter

CPUS = ["cpu"] * 3
Pair = namedtuple("Pair", "first second")


@dataclass(frozen=True)
class Result:
    value: tcore.Tensor
    nothing: None = None


class Reader(tnn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.lstm = tnn.Embedding(7, 4), tnn.LSTM(4, 4, batch_first=True)
        self.head = tnn.Linear(4, 7)
        self.head.weight = self.embedding.weight

    def forward(self, tokens, scale=1):
        return {"logits": scale * self.head(self.lstm(self.embedding(tokens))[0])}


@pytest.mark.skipif(tcore.cuda.is_available(), reason="there is a GPU")
def test_data_parallel_without_a_gpu_calls_the_module():
    model, tokens = Reader(), tcore.randint(7, (5, 3))
    wrapped = tnn.DataParallel(model, device_ids=[0, 1])
    assert wrapped.module is model
    assert wrapped.device_ids == []
    assert_close(pickle.loads(pickle.dumps(wrapped))(tokens, scale=2), model(tokens, 2))


def test_data_parallel_over_several_devices_matches_one():
    model, tokens = Reader(), tcore.randint(7, (5, 3))
    wrapped = tnn.DataParallel(copy.deepcopy(model))
    wrapped.device_ids, wrapped.output_device = CPUS, "cpu"
    wrapped.src_device_obj = tcore.device("cpu")
    results = [each(tokens, scale=2)["logits"] for each in (wrapped.cpu(), model)]
    for result in results:
        result.square().sum().backward()
    assert_close(*results)
    assert_close(*([p.grad for p in each.parameters()] for each in (wrapped, model)))


def test_only_the_first_replica_updates_buffers():
    norm, x = tnn.BatchNorm1d(2, momentum=1.0), tcore.randn(12, 2)
    parallel_apply(replicate(norm, CPUS), scatter(x, CPUS))
    assert_close(norm.running_mean, x[:4].mean(0))
    assert norm.num_batches_tracked == 1


def test_scatter_and_gather_keep_containers():
    x = tcore.arange(8).view(2, 4)
    shares = scatter(Pair([x], Result(x + 1)), CPUS, dim=1)
    assert len(shares) == 2  # pieces of two columns leave the last device out
    joined = gather(shares, "cpu", dim=1)
    assert type(joined) is Pair
    assert_close([joined.first[0], joined.second.value], [x, x + 1])
    with pytest.raises(RuntimeError, match=r"sizes \[3, 1\]"):
        scatter((tcore.ones(3), tcore.ones(1)), CPUS)
    with pytest.raises(ValueError, match="same items"):
        gather([{"a": x}, {"b": x}], "cpu")


def test_replicas_run_in_the_callers_modes():
    layers, inputs = [tnn.Linear(2, 2)] * 2, [tcore.ones(1, 2)] * 2
    with tcore.no_grad(), tcore.autocast("cpu"):
        results = parallel_apply(layers, inputs)
    assert [(y.dtype, y.requires_grad) for y in results] == [(tcore.bfloat16, False)] * 2


def test_an_error_names_its_replica():
    with pytest.raises(RuntimeError, match="in replica 1"):
        parallel_apply([tnn.Linear(2, 2)] * 2, [tcore.ones(2), tcore.ones(3)])


@pytest.mark.parametrize("stages", [1, 2, 3, 4, 7])
def test_partition_makes_the_largest_stage_as_small_as_can_be(stages):
    sizes = [9, 1, 4, 4, 7, 2, 6]
    parts = partition([tnn.PReLU(size) for size in sizes], stages)
    best = min(
        max(sum(sizes[a:b]) for a, b in itertools.pairwise([0, *cuts, len(sizes)]))
        for cuts in itertools.combinations(range(1, len(sizes)), stages - 1)
    )
    assert [layer.num_parameters for part in parts for layer in part] == sizes
    assert max(sum(layer.num_parameters for layer in part) for part in parts) == best


def test_partition_never_parts_tied_layers():
    layers = [tnn.Linear(2, 2) for _ in range(4)]
    layers[2].weight = layers[0].weight
    assert [len(part) for part in partition(layers, 2)] == [3, 1]
    with pytest.raises(ValueError, match="share a tensor"):
        partition(layers, 3)


def test_build_stage_allocates_no_other_stage():
    layers = [lambda: tnn.Linear(2, 2), lambda: tnn.Linear(1 << 20, 1 << 20)]
    assert build_stage(layers, 0, 2)[0].weight.shape == (2, 2)


def test_wrapping_needs_a_process_group():
    with pytest.raises(ValueError, match="init_process_group"):
        tnn.parallel.DistributedDataParallel(tnn.Linear(1, 1))
