"""For a seed, the loader gives PyTorch's batches and leaves the generators where PyTorch does."""

import inspect
import random

import numpy as np
import pytest
import torch
import torch.utils.data

import tcore
import tdata

ITEMS = range(37)
SAMPLERS = {
    "shuffle": lambda data, g: None,
    "more": lambda data, g: data.RandomSampler(ITEMS, num_samples=80, generator=g),
    "replacement": lambda data, g: data.RandomSampler(ITEMS, True, 70, g),
    "subset": lambda data, g: data.SubsetRandomSampler(range(5, 30), g),
    "weighted": lambda data, g: data.WeightedRandomSampler(list(range(1, 38)), 20, True, g),
    "weighted once": lambda data, g: data.WeightedRandomSampler(list(range(1, 38)), 20, False, g),
    "distributed": lambda data, g: data.DistributedSampler(ITEMS, 3, 1, seed=4),
    "distributed cut": lambda data, g: data.DistributedSampler(ITEMS, 3, 2, drop_last=True),
    "split": lambda data, g: data.random_split(ITEMS, [0.3, 0.7], g)[1].indices,
}


class Noisy:
    def __init__(self, library):
        self.library = library

    def __len__(self):
        return len(ITEMS)

    def __getitem__(self, index):
        return index, self.library.rand(()).item(), random.random(), np.random.rand()


def history(library, data, name, has_generator, options):
    library.manual_seed(3), random.seed(3), np.random.seed(3)
    g = library.Generator().manual_seed(9) if has_generator else None
    sampler = SAMPLERS[name](data, g)
    loader = data.DataLoader(
        Noisy(library), 4, sampler is None, sampler, collate_fn=list, generator=g, **options
    )
    steps = [len(loader)]
    for stop in (2, None, None):
        for count, batch in enumerate(loader):
            steps.append((batch, library.rand(()).item(), library.rand((), generator=g).item()))
            if count == stop:
                break
    return steps


@pytest.mark.parametrize("has_generator", [False, True])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in SAMPLERS),
        ("shuffle", {"num_workers": 2}),
        ("replacement", {"num_workers": 2, "prefetch_factor": 3, "drop_last": True}),
        ("distributed", {"num_workers": 2, "persistent_workers": True}),
    ],
)
def test_batches_and_draws_are_pytorchs(name, has_generator, options):
    expected = history(torch, torch.utils.data, name, has_generator, options)
    assert history(tcore, tdata, name, has_generator, options) == expected


@pytest.mark.parametrize("name", sorted(set(tdata.__all__) & set(torch.utils.data.__all__)))
def test_arguments_are_pytorchs(name):
    def arguments(module):
        parameters = inspect.signature(getattr(module, name)).parameters.values()
        return [(p.name, p.kind, "Generator" in repr(p.default) or p.default) for p in parameters]

    assert arguments(tdata) == arguments(torch.utils.data)


def test_a_loader_has_pytorchs_attributes():
    theirs, ours = torch.utils.data.DataLoader(ITEMS), tdata.DataLoader(ITEMS)
    assert {name for name in vars(theirs) if not name.startswith("_")} <= set(vars(ours))
