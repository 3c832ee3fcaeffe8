"""Counting operations, nests, masked reductions and the order of packed sequences."""

import collections
import random

import numpy as np
import pytest
import torch
import torch.utils._pytree
import torch.utils.flop_counter

import tcore
import tnn

Point = collections.namedtuple("Point", "x y")


PROGRAMS = {
    "linear": lambda t, nn, x: nn.Sequential(nn.Linear(8, 5), nn.ReLU(), nn.Linear(5, 3))(x),
    "frozen": lambda t, nn, x: nn.Linear(8, 5).requires_grad_(False)(x),
    "first layer": lambda t, nn, x: nn.Linear(8, 5)(x.detach()),
    "products": lambda t, nn, x: (x @ x.mT) @ x[0, 0] + t.einsum("abij,jk->abik", x, t.ones(8, 8)),
    "added": lambda t, nn, x: t.baddbmm(
        x[0], x[0], t.addmm(x[0, 0, 0], x[0, 0].T, x[0, 0]).expand(4, 8, 8)
    ),
    "convolution": lambda t, nn, x: nn.Conv2d(4, 6, 3, stride=2, padding=1)(x),
    "transposed": lambda t, nn, x: nn.ConvTranspose2d(4, 6, 3, stride=2)(x),
    "one dimension": lambda t, nn, x: nn.Conv1d(6, 2, 3)(x[0].detach()),
    "cell": lambda t, nn, x: nn.GRUCell(8, 5)(x[0, 0], x[0, 1, :, :5]),
    "recurrent": lambda t, nn, x: nn.GRU(8, 5)(x[0], x[1, :1, :, :5])[0],
}


@pytest.mark.parametrize("backward", [False, True])
@pytest.mark.parametrize("program", PROGRAMS)
def test_operations_are_counted_alike(program, backward):
    def count(t, nn, module):
        with module.FlopCounterMode(display=False) as counter:
            output = PROGRAMS[program](t, nn, t.ones(2, 4, 6, 8, requires_grad=True))
            if backward:
                output.sum().backward()
        return counter.get_total_flops()

    assert count(tcore, tnn, tnn.flop_counter) == count(torch, torch.nn, torch.utils.flop_counter)


@pytest.mark.parametrize(
    "nest",
    [
        3,
        [1, (2, None), {"b": 3, "a": [4]}],
        Point(1, collections.OrderedDict(z=2)),
        collections.defaultdict(list, k=collections.deque([1, 2], 5)),
        {"set": {1}, "text": "ab", "empty": ()},
    ],
)
def test_nests_come_apart_alike(nest):
    def describe(pytree):
        pairs, spec = pytree.tree_flatten_with_path(nest)
        named = [(pytree.keystr(path), leaf) for path, leaf in pairs]
        return named, spec.num_nodes, repr(pytree.tree_map(lambda a, b: [a, b], nest, nest))

    assert describe(tcore.pytree) == describe(torch.utils._pytree)


@pytest.mark.parametrize("name", tcore.masked.__all__)
def test_masked_functions(name):
    values = np.random.default_rng(0).normal(size=(3, 5))
    ours, theirs = (
        getattr(t.masked, name)(t.tensor(values), 1, mask=t.tensor(values > -0.6)).numpy()
        for t in (tcore, torch)
    )
    np.testing.assert_allclose(ours, theirs)


@pytest.mark.parametrize("batch", [5, 17, 32, 100, 1000])
def test_equal_lengths_are_packed_in_the_same_order(batch):
    lengths = random.Random(batch).choices(range(1, 7), k=batch)
    ours, theirs = (
        nn.utils.rnn.pack_padded_sequence(t.ones(6, batch), lengths, enforce_sorted=False)
        for t, nn in ((tcore, tnn), (torch, torch.nn))
    )
    assert ours.sorted_indices.tolist() == theirs.sorted_indices.tolist()
