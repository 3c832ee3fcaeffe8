"""Sending GPU tensors to another process."""

import gc
import multiprocessing
import pickle
from multiprocessing.reduction import ForkingPickler

import device_under_test
import pytest

import tcore
import tcuda


def receive(line):
    device_under_test.prepare()
    whole, tail = line.recv()
    line.recv()
    tail.add_(1)
    line.send(whole.tolist())
    with pytest.raises(RuntimeError, match="clone"):
        line.send(whole)
    line.recv()
    del whole, tail
    line.send("dropped")


def test_memory_is_shared_and_kept_until_the_receiver_drops_it():
    gc.collect()
    context = multiprocessing.get_context("spawn")
    line, theirs = context.Pipe()
    child = context.Process(target=receive, args=(theirs,), daemon=True)
    child.start()
    theirs.close()
    neighbour = tcore.zeros(4, device="cuda")  # so that the other does not start its segment
    x = neighbour + 5
    used = tcuda.memory_allocated()
    line.send((x, x[2:]))
    del x
    tcuda.empty_cache()
    assert tcuda.memory_allocated() == used
    line.send("go")
    assert line.recv() == [5, 5, 6, 6]
    line.send("go")
    assert line.recv() == "dropped"
    tcuda.ipc_collect()
    assert tcuda.memory_allocated() < used
    child.join()
    assert (child.exitcode, neighbour.tolist()) == (0, [0] * 4)


def test_a_process_can_receive_its_own_tensor():
    x = tcore.ones(3, device="cuda")
    assert pickle.loads(ForkingPickler.dumps(x)).data_ptr() == x.data_ptr()
    tcuda.ipc_collect()
