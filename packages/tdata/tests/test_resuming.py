import ast
import gzip
import itertools
import pickle
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tcore
import tdata
from tdata import DataLoader

FIXTURE = Path(__file__).with_name("loader_state_v1.txt.gz")


class Augmented:
    def __init__(self):
        self.own, self.loaded = np.random.default_rng(5), []

    def __len__(self):
        return 14

    def __getitem__(self, index):
        self.loaded.append(index)
        noise = np.random.normal(), random.gauss(0, 1), self.own.random()
        return [index, tcore.rand(()).item(), *noise]


class Stream(tdata.IterableDataset):
    def __iter__(self):
        info = tdata.get_worker_info()
        for index in tcore.randperm(3 + 8 * info.id if info else 14).tolist():
            yield [index, random.random()]


class DrawsLate:
    def __iter__(self):
        return (int(tcore.randint(14, ())) for _ in range(14))


WORKERS = {"num_workers": 2}
PERSISTENT = {"num_workers": 2, "persistent_workers": True}
LOADERS = {
    "in process": lambda: (Augmented(), {"shuffle": True}),
    "own generator": lambda: (Augmented(), {"shuffle": True, "generator": tcore.Generator()}),
    "full batches": lambda: (
        tdata.ConcatDataset([Augmented(), [[0]]]),
        {"sampler": tdata.RandomSampler(range(15), generator=tcore.Generator()), **WORKERS},
    ),
    "late draws": lambda: (Augmented(), {"sampler": DrawsLate(), **WORKERS}),
    "workers": lambda: (Augmented(), {"shuffle": True, **WORKERS}),
    "persistent": lambda: (Augmented(), {"shuffle": True, **PERSISTENT}),
    "stream": lambda: (Stream(), {}),
    "stream with workers": lambda: (Stream(), WORKERS),
    "persistent stream": lambda: (Stream(), PERSISTENT),
}


def make(name, seed):
    tcore.manual_seed(seed), random.seed(seed), np.random.seed(seed)
    dataset, options = LOADERS[name]()
    return DataLoader(dataset, 3, collate_fn=list, **options)


def run(loader, epochs):
    """Yield each batch with a draw such as dropout's, and None at each epoch's end."""
    for _ in range(epochs):
        for batch in loader:
            yield batch, tcore.rand(()).item()
        yield None


@pytest.mark.parametrize("name", LOADERS)
def test_a_run_continues_alike_from_any_point(name):
    loader = make(name, 0)
    steps = [(step, pickle.dumps(loader.state_dict())) for step in run(loader, 3)]
    assert len(steps) == 18
    for position in (0, 4, 5, 8):  # the first and last batch, an epoch's end, the second epoch
        expected = [step for step, _ in steps[position + 1 :]]
        other = make(name, 1)
        other.load_state_dict(pickle.loads(steps[position][1]))
        assert list(run(other, expected.count(None))) == expected


@pytest.mark.parametrize("name", ["in process", "persistent stream"])
def test_a_run_can_be_interrupted_at_every_batch(name):
    expected, found, state = list(run(make(name, 0), 2)), [], make(name, 0).state_dict()
    while len(found) < len(expected):
        loader = make(name, 1)
        loader.load_state_dict(state)
        found.append(next(run(loader, 1)))
        state = loader.state_dict()
    assert found == expected


def test_a_new_process_resumes_to_identical_batches():
    loader = make("workers", 0)
    steps = run(loader, 2)
    next(steps), next(steps)
    state = repr(loader.state_dict())
    command = [sys.executable, __file__]
    output = subprocess.run(command, input=state, text=True, capture_output=True, check=True)
    assert ast.literal_eval(output.stdout) == list(steps)


def test_a_state_of_format_1_still_loads():
    state, expected = ast.literal_eval(gzip.decompress(FIXTURE.read_bytes()).decode())
    loader = make("workers", 1)
    loader.load_state_dict(state)
    assert [[sample[:2] for sample in batch] for batch in loader] == expected


def test_a_state_fits_in_a_checkpoint_of_plain_values(tmp_path):
    loader, other = (DataLoader(range(9), sampler=np.arange(9), **WORKERS) for _ in range(2))
    next(iter(loader))
    tcore.save(loader.state_dict(), tmp_path / "state.pt")
    other.load_state_dict(tcore.load(tmp_path / "state.pt", weights_only=True))
    assert tcore.cat(list(other)).tolist() == list(range(1, 9))


def test_a_batch_that_ctrl_c_cut_short_is_loaded_again():
    def interrupt(samples):
        raise KeyboardInterrupt

    loader, other = DataLoader(range(3), collate_fn=interrupt), DataLoader(range(3))
    with pytest.raises(KeyboardInterrupt):
        list(loader)
    other.load_state_dict(loader.state_dict())
    assert tcore.cat(list(other)).tolist() == [0, 1, 2]


def test_skipped_samples_are_not_loaded():
    loader = make("in process", 0)
    list(itertools.islice(loader, 3))
    other = make("in process", 1)
    other.load_state_dict(loader.state_dict())
    list(other)
    assert sorted(loader.dataset.loaded + other.dataset.loaded) == list(range(14))


@pytest.mark.parametrize(("before", "after"), [(2, 0), (0, 2), (3, 1)])
def test_the_count_of_workers_may_change(before, after):
    loader, other = (DataLoader(range(20), None, True, num_workers=n) for n in (before, after))
    seen = list(itertools.islice(loader, 5))
    other.load_state_dict(loader.state_dict())
    assert sorted(seen + list(other)) == list(range(20))


def test_a_sampler_in_another_epoch_is_refused_until_it_is_set():
    def distributed(epoch):
        sampler = tdata.DistributedSampler(range(40), 2, 0)
        sampler.set_epoch(epoch)
        return DataLoader(range(40), 4, sampler=sampler, collate_fn=list)

    loader, other = distributed(3), distributed(0)
    batches = iter(loader)
    next(batches)
    other.load_state_dict(loader.state_dict())
    with pytest.raises(RuntimeError, match="set_epoch"):
        iter(other)
    other.sampler.set_epoch(3)
    assert list(other) == list(batches)


@pytest.mark.parametrize(
    ("state", "text"),
    [
        ({"version": 2}, "format 2"),
        ({"weight": 1}, "no loader's state"),
        (DataLoader(range(4), 2).state_dict(), "'batch_size': 2"),
        (DataLoader(range(5)).state_dict(), r"'len\(dataset\)': 5"),
        (DataLoader(range(4)).state_dict() | {"epoch": {"draws": 1}}, "damaged"),
    ],
)
def test_a_state_that_does_not_fit_is_refused(state, text):
    with pytest.raises(ValueError, match=text):
        DataLoader(range(4)).load_state_dict(state)


if __name__ == "__main__":
    resumed = make("workers", 1)
    resumed.load_state_dict(ast.literal_eval(sys.stdin.read()))
    print(list(run(resumed, 2)))
