import multiprocessing
import os
import re
import resource
import signal
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import tcore
import tdata
from tdata import DataLoader

LARGE = 10_000  # floats: too many to travel inside the pickle
FORK = multiprocessing.get_context("fork")


class Computed:
    def __init__(self, function, length):
        self.function, self.length = function, length

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        return self.function(index)


def filled(index):
    return tcore.full((LARGE,), float(index))


def first(samples):
    return samples[0]


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def in_child(function):
    child = FORK.Process(target=function)
    child.start()
    child.join(120)
    assert child.exitcode == 0


def kilobytes(pid, field):
    text = Path(f"/proc/{pid}/smaps_rollup").read_text()
    return int(re.search(rf"^{field}: +(\d+)", text, re.MULTILINE)[1])


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_every_start_method_loads_in_order(method):
    rows = tcore.arange(7.0 * LARGE).view(7, LARGE)
    dataset = tdata.StackDataset(rows, tdata.SharedList("abcdefg"))
    options = {"multiprocessing_context": method, "persistent_workers": True}
    loader = DataLoader(dataset, 2, num_workers=2, **options)
    for _ in range(2):
        batches = list(loader)
        assert tcore.equal(tcore.cat([x for x, _ in batches]), rows)
        assert "".join(name for _, names in batches for name in names) == "abcdefg"


class Tagged(tcore.Tensor):
    pass


def assorted(index):
    large = tcore.arange(4.0 * LARGE).view(4, LARGE) + index
    return {
        "empty": tcore.zeros(0, 3),
        "scalar": tcore.tensor(index),
        "slice": large[1, 5:9],
        "expanded": tcore.tensor([index]).expand(3, 2),
        "transposed": large[:, :3].clone().t(),
        "large transposed": large.t(),
        "large strided": large[:, ::2],
        "bfloat16": large.bfloat16(),
        "bool": large > 9,
        "leaf": large.clone().requires_grad_(),
        "subclass": large.as_subclass(Tagged),
        "array": large.numpy()[:, ::-1].copy(),
    }


@pytest.mark.parametrize("collate", [first, tdata.default_collate])
def test_batches_from_workers_equal_those_made_in_process(collate):
    def sample(index):
        return {k: v for k, v in assorted(index).items() if collate is first or k != "leaf"}

    loaders = [
        DataLoader(Computed(sample, 9), 2, collate_fn=collate, num_workers=n) for n in (0, 2)
    ]
    for expected, batch in zip(*loaders, strict=True):
        for name, value in expected.items():
            found = batch[name]
            assert (type(found), found.dtype, found.shape) == (
                type(value),
                value.dtype,
                value.shape,
            )
            assert (found == value).all(), name
            assert getattr(found, "requires_grad", False) == (name == "leaf")


def test_views_of_a_collated_tensor_stay_views():
    def shifted(samples):
        batch = tdata.default_collate(samples)
        return batch[:, :-1], batch[:, 1:]

    inputs, targets = next(
        iter(DataLoader(Computed(filled, 2), 2, collate_fn=shifted, num_workers=1))
    )
    inputs[1, 1] = -1
    assert targets[1, :2].tolist() == [-1, 1]


def test_a_buffer_is_not_refilled_while_any_view_of_it_lives():
    loader = DataLoader(Computed(filled, 600), num_workers=1)
    kept = [batch[0, -1:].numpy() if n % 2 else batch[0, :1] for n, batch in enumerate(loader)]
    assert [float(view[0]) for view in kept] == list(range(600))


def test_a_buffer_is_not_refilled_while_the_worker_keeps_it():
    kept = []

    def with_first_batch(samples):
        batch = tdata.default_collate(samples)
        kept[:] = kept or [batch]
        return batch, kept[0]

    loader = DataLoader(Computed(filled, 20), collate_fn=with_first_batch, num_workers=1)
    assert [(x[0, 0].item(), y[0, 0].item()) for x, y in loader] == [(n, 0) for n in range(20)]


def test_a_buffer_is_not_refilled_under_a_forked_process():
    batches, go = iter(DataLoader(Computed(filled, 20), num_workers=1)), FORK.Event()
    child = FORK.Process(
        target=lambda x: sys.exit(go.wait() and int(x.max())), args=(next(batches),)
    )
    child.start()
    assert [batch[0, 0].item() for batch in batches] == list(range(1, 20))
    go.set()
    child.join()
    assert child.exitcode == 0


def test_long_tasks_and_long_replies_do_not_block_each_other():
    loader = DataLoader(range(10**6), 10**5, collate_fn=list, num_workers=1, prefetch_factor=8)
    assert sum(map(sum, loader)) == sum(range(10**6))


class Sharded(tdata.IterableDataset):
    def __iter__(self):
        info = tdata.get_worker_info()
        assert info.dataset is self and tcore.get_num_threads() == 1
        return iter(range(10 * info.id, 10 * info.id + self.count))


def set_count(number):
    tdata.get_worker_info().dataset.count = [5, 1, 4][number]


def test_streams_take_turns_until_each_ends():
    loader = DataLoader(Sharded(), 2, num_workers=3, worker_init_fn=set_count)
    assert [batch.tolist() for batch in loader] == [[0, 1], [10], [20, 21], [2, 3], [22, 23], [4]]


def test_out_of_order_loading_does_not_wait_for_a_slow_sample():
    go = FORK.Event()
    dataset = Computed(lambda index: index if index or go.wait(60) else None, 9)
    batches = iter(DataLoader(dataset, None, num_workers=2, in_order=False))
    assert [next(batches) for _ in range(7)] == [1, 3, 4, 5, 6, 7, 8]
    go.set()
    assert list(batches) == [0, 2]


def test_persistent_workers_start_again_after_an_unfinished_epoch():
    dataset = Computed(lambda index: (filled(index), os.getpid()), 12)
    loader = DataLoader(dataset, num_workers=2, persistent_workers=True)
    _, pid = next(iter(loader))
    batches = list(loader)
    assert [x[0, 0].item() for x, _ in batches] == list(range(12))
    assert batches[0][1] == pid
    del loader
    assert not is_running(int(pid))


class NeedsTwo(Exception):
    def __init__(self, first, second):
        super().__init__(f"{first} and {second}")


def holding_a_lock():
    class Local(LookupError):
        pass

    return Local(threading.Lock())


@pytest.mark.parametrize(
    ("make", "kind", "text"),
    [
        (lambda: FileNotFoundError(2, "gone", "a.png"), FileNotFoundError, "a.png"),
        (lambda: NeedsTwo("this", "that"), NeedsTwo, "this and that"),
        (holding_a_lock, LookupError, "Local"),
    ],
)
def test_an_exception_names_its_sample_and_the_epoch_goes_on(make, kind, text):
    def faulty(index):
        if index == 3:
            raise make()
        return index

    batches = iter(DataLoader(Computed(faulty, 6), 2, num_workers=2))
    next(batches)
    with pytest.raises(kind, match=f"(?s){text}.*index 3 of Computed.*worker 1.*in faulty"):
        next(batches)
    assert next(batches).tolist() == [4, 5]


def test_a_batch_with_a_graph_is_refused():
    dataset = Computed(lambda _: tcore.ones(1, requires_grad=True) * 2, 1)
    with pytest.raises(RuntimeError, match=r"(?s)detach.*pickling the batch of indices \[0\]"):
        list(DataLoader(dataset, num_workers=1))


def test_a_failure_to_start_is_raised():
    with pytest.raises(ZeroDivisionError):
        list(DataLoader(range(4), num_workers=1, worker_init_fn=lambda number: 1 / number))


@pytest.mark.parametrize(
    ("die", "text"),
    [
        (lambda: signal.raise_signal(signal.SIGKILL), "killed by SIGKILL"),
        (lambda: signal.raise_signal(signal.SIGTERM), "killed by SIGTERM"),
        (lambda: os._exit(3), "exited with status 3"),
    ],
)
def test_a_death_is_noticed_while_waiting_for_another_worker(die, text):
    dataset = Computed(lambda index: die() if index else time.sleep(600), 2)
    batches = iter(DataLoader(dataset, None, num_workers=2))
    workers = batches._workers
    with pytest.raises(RuntimeError, match=f"worker 1 .*{text}"):
        next(batches)
    assert not any(worker.is_alive() for worker in workers)
    with pytest.raises(RuntimeError, match="have ended"):
        next(batches)


def test_a_wait_can_time_out_and_be_tried_again():
    go = FORK.Event()
    batches = iter(DataLoader(Computed(lambda _: go.wait(), 1), None, num_workers=1, timeout=0.05))
    with pytest.raises(RuntimeError, match=r"timed out after 0\.05"):
        next(batches)
    go.set()
    batches._timeout = 60
    assert next(batches) is True


def test_a_worker_stuck_in_native_code_ends_with_its_parent():
    pids = FORK.SimpleQueue()

    def stuck(index):
        pids.put(os.getpid())
        return sum(range(10**12))  # holds the GIL

    parent = FORK.Process(target=lambda: list(DataLoader(Computed(stuck, 1), num_workers=1)))
    parent.start()
    worker = pids.get()
    parent.kill()
    parent.join()
    assert eventually(lambda: not is_running(worker))


def test_a_loader_outlives_the_thread_that_started_it():
    made = []
    thread = threading.Thread(target=lambda: made.append(iter(DataLoader(range(9), num_workers=1))))
    thread.start()
    thread.join()
    assert len(list(made[0])) == 9


def use_up_descriptors(*_):
    resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))


def test_a_worker_without_descriptors_still_delivers():
    loader = DataLoader(Computed(filled, 4), 2, num_workers=1, worker_init_fn=use_up_descriptors)
    assert [batch[:, -1].tolist() for batch in loader] == [[0, 1], [2, 3]]


def test_a_loader_without_descriptors_explains():
    def load():
        batches = iter(DataLoader(Computed(filled, 4), num_workers=1))
        use_up_descriptors()
        for attempt in (batches, DataLoader(range(4), num_workers=1)):
            with pytest.raises(OSError, match="ulimit -n"):
                list(attempt)

    in_child(load)


def test_memory_and_descriptors_stay_flat_and_out_of_dev_shm():
    dataset = Computed(lambda index: (tcore.ones(LARGE * (1 + index % 3)), index), 10_500)
    batches, usage = iter(DataLoader(dataset, num_workers=2)), []
    pids = [os.getpid(), *(worker.pid for worker in batches._workers)]
    inherited = set(re.findall(r"/dev/shm/\S+", Path("/proc/self/maps").read_text()))
    for count, _ in enumerate(batches):
        if count in (400, 10_400):
            usage.append([(kilobytes(p, "Rss"), len(os.listdir(f"/proc/{p}/fd"))) for p in pids])
            maps = "".join(Path(f"/proc/{pid}/maps").read_text() for pid in pids)
            assert "/memfd:tcore" in maps
            assert set(re.findall(r"/dev/shm/\S+", maps)) <= inherited
    for (memory, descriptors), (later_memory, later_descriptors) in zip(*usage, strict=True):
        assert later_memory - memory < 4096
        assert later_descriptors - descriptors <= 2  # a worker may be making a buffer


def test_a_million_shared_items_add_little_to_a_worker():
    items = tdata.SharedList((f"images/{n:07}.png", n) for n in range(10**6))

    def read_half(start):
        before = kilobytes("self", "Anonymous")
        total = sum(items[n][1] for n in range(start, len(items), 2))
        return total, kilobytes("self", "Anonymous") - before, kilobytes("self", "Private_Dirty")

    totals, grown, private = zip(
        *DataLoader(Computed(read_half, 2), None, num_workers=2), strict=True
    )
    assert sum(totals) == sum(range(10**6))
    assert max(grown) < 1024 and max(private) < 20_000


def test_shared_list_is_a_read_only_sequence():
    items = tdata.SharedList([None, "é", np.int64(3), tcore.ones(1)])
    assert items[1:3] == ["é", 3] and items[np.int64(-4)] is None and len(list(items)) == 4
    assert list(tdata.SharedList()) == []
    with pytest.raises(IndexError, match="4 items"):
        items[4]
    with pytest.raises(TypeError):
        items[0] = 1
