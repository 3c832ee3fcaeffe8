import functools
import operator
import pickle
import signal
import sys
import time

import pytest

import tcore
import tdata.multiprocessing as mp


def test_spawned_processes_write_to_one_tensor():
    counts = tcore.zeros(3).share_memory_()
    mp.spawn(functools.partial(operator.setitem, counts), (5,), nprocs=2)
    assert counts.tolist() == [5, 5, 0]


@pytest.mark.parametrize(
    ("fail", "kind", "text"),
    [
        (lambda: 1 / 0, mp.ProcessRaisedException, "(?s)process 1 raised.*ZeroDivisionError"),
        (lambda: sys.exit(4), mp.ProcessExitedException, "process 1 exited with status 4"),
        (lambda: signal.raise_signal(signal.SIGKILL), mp.ProcessExitedException, "SIGKILL"),
    ],
)
def test_the_first_failure_is_raised_and_ends_the_rest(fail, kind, text):
    def work(rank):
        return fail() if rank else time.sleep(600)

    context = mp.start_processes(work, nprocs=2, join=False, start_method="fork")
    with pytest.raises(kind, match=text) as caught:
        context.join()
    assert pickle.loads(pickle.dumps(caught.value)).error_pid == context.pids()[1]
    assert not any(process.is_alive() for process in context.processes)


def test_processes_end_when_their_parent_is_killed():
    receiver, sender = mp.Pipe(duplex=False)

    def work(rank):
        sender.send("started")
        time.sleep(600)

    options = {"nprocs": 2, "start_method": "fork"}
    parent = mp.get_context("fork").Process(target=mp.spawn, args=(work,), kwargs=options)
    parent.start()
    sender.close()
    assert [receiver.recv(), receiver.recv()] == ["started"] * 2
    parent.kill()
    parent.join()
    assert receiver.poll(60)
    with pytest.raises(EOFError):  # no process holds the sender any more
        receiver.recv()


def test_join_returns_at_its_timeout():
    go = mp.get_context("fork").Event()
    context = mp.start_processes(lambda rank: go.wait(), join=False, start_method="fork")
    assert context.join(0.01) is False
    go.set()
    assert context.join() is True


def test_a_pool_takes_and_returns_tensors():
    with mp.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
        results = pool.map(operator.neg, tcore.arange(4.0), chunksize=1)
    assert tcore.stack(results).tolist() == [0, -1, -2, -3]


def test_an_unknown_sharing_strategy_is_refused():
    with pytest.raises(AssertionError, match="file_descriptor"):
        mp.set_sharing_strategy("pigeon")
