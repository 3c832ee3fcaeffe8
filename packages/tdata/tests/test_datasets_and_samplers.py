import collections

import numpy as np
import pytest

import tcore
import tdata
from tdata import DataLoader, default_collate, default_convert
from tdata._utils.collate import default_collate_fn_map

Pair = collections.namedtuple("Pair", "number name")


class Counting(tdata.IterableDataset):
    def __init__(self, length):
        self.length = length

    def __iter__(self):
        return iter(range(self.length))

    def __len__(self):
        return self.length


class Sevens(tdata.Subset):
    def __getitem__(self, index):
        return 7


def values(loader):
    return [batch.tolist() for batch in loader]


@pytest.mark.parametrize(
    ("dataset", "options", "expected"),
    [
        (range(5), {"batch_size": 2}, [[0, 1], [2, 3], [4]]),
        (range(5), {"batch_size": 2, "drop_last": True}, [[0, 1], [2, 3]]),
        (range(5), {"batch_sampler": [[4], [0, 2]]}, [[4], [0, 2]]),
        (range(5), {"sampler": [3, 3]}, [[3], [3]]),
        (np.arange(4).reshape(2, 2), {"batch_size": None}, [[0, 1], [2, 3]]),
        ([], {}, []),
        (Counting(5), {"batch_size": 2}, [[0, 1], [2, 3], [4]]),
        (Counting(5), {"batch_size": 2, "drop_last": True}, [[0, 1], [2, 3]]),
        (Counting(1) + Counting(2), {"batch_size": 2}, [[0, 0], [1]]),
        (tdata.ConcatDataset([[1], [], [2, 3]]), {"batch_size": 3}, [[1, 2, 3]]),
        (tdata.Subset(range(9), [8, 2]), {"batch_size": 2}, [[8, 2]]),
        (Sevens(range(9), [8, 2]), {"batch_size": 2}, [[7, 7]]),
    ],
)
def test_loader_gives_these_batches_and_counts_them(dataset, options, expected):
    loader = DataLoader(dataset, **options)
    assert values(loader) == expected
    assert len(loader) == len(expected)


def test_tensor_dataset_is_batched_as_its_samples_would_be():
    array = np.arange(60.0).reshape(3, 4, 5).transpose(2, 1, 0)
    dataset = tdata.Subset(
        tdata.TensorDataset(tcore.from_numpy(array), tcore.arange(5)), [4, -2, 0]
    )
    ((x, y),) = DataLoader(dataset, 3)
    assert x.is_contiguous()
    assert (x.tolist(), y.tolist()) == (array[[4, -2, 0]].tolist(), [4, 3, 0])
    with pytest.raises(IndexError, match="index 9 of TensorDataset"):
        list(DataLoader(dataset.dataset, sampler=[9]))


def test_stacked_datasets_load_a_batch_at_once_where_they_can():
    class Batched:
        def __len__(self):
            return 3

        def __getitems__(self, indices):
            return [len(indices)] * len(indices)

    batch = next(iter(DataLoader(tdata.StackDataset(a=Batched(), b="xyz"), 2)))
    assert (batch["a"].tolist(), batch["b"]) == ([2, 2], ["x", "y"])


@pytest.mark.parametrize(
    ("samples", "expected"),
    [
        ([(1, 2.0), (3, 4.0)], "[tensor([1, 3]), tensor([2., 4.], dtype=tcore.float64)]"),
        ([Pair(1, "a"), Pair(2, "b")], "Pair(number=tensor([1, 2]), name=('a', 'b'))"),
        ([True, False], "tensor([ True, False])"),
        ([np.float32(1)] * 2, "tensor([1., 1.])"),
        ([np.ones(1, "i2")], "tensor([[1]], dtype=tcore.int16)"),
        ([np.ones((), "f4"), np.ones(())], "tensor([1., 1.], dtype=tcore.float64)"),
        ([range(2)] * 2, "[tensor([0, 0]), tensor([1, 1])]"),
        ([collections.deque([1])] * 2, "deque([tensor([1, 1])])"),
        ([collections.UserDict(a=[b"x"])], "{'a': [(b'x',)]}"),
    ],
)
def test_collation_gives_what_pytorch_does(samples, expected):
    assert repr(default_collate(samples)) == expected


def test_collation_can_be_taught_a_class(monkeypatch):
    monkeypatch.setitem(default_collate_fn_map, set, lambda batch, **_: set().union(*batch))
    assert default_collate([{"tags": {1}}, {"tags": {2}}]) == {"tags": {1, 2}}


def test_conversion_leaves_text_alone():
    text = np.array(["a"])
    converted = default_convert((np.float32(1), text))
    assert converted[0].dtype == tcore.float32 and converted[1] is text


def test_a_seed_gives_the_order_recorded_from_pytorch():
    tcore.manual_seed(0)
    loader = DataLoader(range(6), 6, shuffle=True)
    assert [values(loader), values(loader)] == [[[0, 4, 3, 5, 2, 1]], [[2, 3, 1, 5, 4, 0]]]


@pytest.mark.parametrize(("length", "drop_last"), [(10, False), (10, True), (2, False)])
def test_ranks_get_equal_parts_of_one_shuffle(length, drop_last):
    parts = [
        list(tdata.DistributedSampler(range(length), 4, rank, drop_last=drop_last))
        for rank in range(4)
    ]
    assert {len(part) for part in parts} == {length // 4 + (not drop_last)}
    assert len(set().union(*parts)) == (8 if drop_last else length)


def test_random_split_deals_each_sample_once():
    parts = tdata.random_split(range(10), [3, 7])
    assert [len(part) for part in parts] == [3, 7]
    assert sorted([*parts[0], *parts[1]]) == list(range(10))


def test_pinning_reaches_into_batches_when_there_is_a_gpu(monkeypatch):
    class Pinnable:
        def pin_memory(self):
            return "pinned"

    loader = DataLoader([{"a": [Pinnable(), "text"]}], None, pin_memory=True)
    monkeypatch.setattr(tcore.cuda, "is_available", lambda: False)
    with pytest.warns(UserWarning, match="pin_memory"):
        assert isinstance(next(iter(loader))["a"][0], Pinnable)
    monkeypatch.setattr(tcore.cuda, "is_available", lambda: True)
    assert list(loader) == [{"a": ["pinned", "text"]}]


def stop(samples):
    raise StopIteration


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda: DataLoader([1], batch_size=0), ValueError, "batch_size"),
        (lambda: DataLoader([1], num_workers=-1), ValueError, "num_workers"),
        (lambda: DataLoader([1], shuffle=True, sampler=[0]), ValueError, "shuffle or a sampler"),
        (lambda: DataLoader([1], 2, batch_sampler=[[0]]), ValueError, "batch_sampler"),
        (lambda: DataLoader([1], None, drop_last=True), ValueError, "drop_last"),
        (lambda: DataLoader([1], prefetch_factor=2), ValueError, "num_workers > 0"),
        (lambda: DataLoader([1], persistent_workers=True), ValueError, "num_workers > 0"),
        (lambda: DataLoader([1], num_workers=1, multiprocessing_context="x"), ValueError, "fork"),
        (lambda: DataLoader([1], num_workers=1, multiprocessing_context=3), TypeError, "context"),
        (lambda: DataLoader([], shuffle=True), ValueError, "length"),
        (lambda: DataLoader(Counting(1), shuffle=True), ValueError, "its own order"),
        (lambda: setattr(DataLoader([1]), "batch_size", 2), ValueError, "fixed"),
        (lambda: list(DataLoader([1], timeout=1)), AssertionError, "timeout"),
        (lambda: list(DataLoader([1], collate_fn=stop)), RuntimeError, "StopIteration"),
        (lambda: list(DataLoader([None])), TypeError, r"(?s)NoneType.*indices \[0\]"),
        (lambda: default_collate([[1], [1, 2]]), RuntimeError, "one length"),
        (lambda: default_collate([np.ones(1), np.ones(2)]), RuntimeError, "shapes"),
        (lambda: default_collate([np.array(["a"])]), TypeError, "U1"),
        (lambda: tdata.TensorDataset(tcore.ones(1), tcore.ones(2)), AssertionError, r"\[1, 2\]"),
        (lambda: tdata.StackDataset([1], [1, 2]), ValueError, "lengths"),
        (lambda: tdata.ConcatDataset([Counting(1)]), AssertionError, "ChainDataset"),
        (lambda: tdata.ConcatDataset([[1]])[-2], ValueError, "-2"),
        (lambda: tdata.random_split([1, 2], [1, 2]), ValueError, "add up"),
        (lambda: tdata.random_split([1, 2], [3, -1]), ValueError, "add up"),
        (lambda: tdata.WeightedRandomSampler([[1]], 1), ValueError, "one dimension"),
        (lambda: tdata.DistributedSampler([1], 2, 2), ValueError, "from 0 to 1"),
        (lambda: tdata.DistributedSampler([1]), ValueError, "process group"),
    ],
)
def test_bad_input_is_explained(call, error, text):
    with pytest.raises(error, match=text):
        call()
