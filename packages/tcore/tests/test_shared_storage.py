import multiprocessing
import os
import pickle
import resource
import subprocess
import sys
from multiprocessing.reduction import ForkingPickler

import numpy as np
import pytest

import tcore

FORK = multiprocessing.get_context("fork")


class Labelled(tcore.Tensor):
    pass


def run(function, *args, context=FORK):
    child = context.Process(target=function, args=args)
    child.start()
    child.join(120)
    assert child.exitcode == 0


def sent(value):
    return pickle.loads(ForkingPickler.dumps(value))


def test_sharing_moves_every_view_and_keeps_the_values():
    x = tcore.arange(6.0)
    view = x[2:]
    assert not x.is_shared()
    address = x.share_memory_().data_ptr()
    assert view.is_shared() and x.storage().is_shared() and not x.clone().is_shared()
    assert x.share_memory_().data_ptr() == address
    run(view.neg_)
    assert x.tolist() == [0, 1, -2, -3, -4, -5]
    with pytest.raises(RuntimeError, match="cannot grow"):
        x.resize_(7)


@pytest.mark.parametrize("make", [tcore.ones, lambda n: tcore.from_numpy(np.ones(n))])
def test_an_array_on_the_old_memory_stays_valid(make):
    x = make(1 << 20)
    array = x.numpy()
    x.share_memory_()
    make(1 << 20).zero_()
    assert array.min() == 1


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_a_new_interpreter_writes_to_more_storages_than_a_fork_server_passes(method):
    tensors = [tcore.zeros(2) for _ in range(300)]
    code = "for x in views: x.add_(1)"
    run(
        exec, code, {"views": [x[1:] for x in tensors]}, context=multiprocessing.get_context(method)
    )
    assert tcore.stack(tensors).tolist() == [[0, 1]] * 300


def test_views_sent_apart_arrive_on_one_storage():
    requests, replies = FORK.Queue(), FORK.Queue()

    def compare():
        a, b = requests.get(), requests.get()
        replies.put((a.is_set_to(b.t()), a * 2))

    child = FORK.Process(target=compare)
    child.start()
    x = tcore.eye(2)
    requests.put(x), requests.put(x.t())
    same, doubled = replies.get(timeout=120)  # from a process that is already on its way out
    child.join()
    assert same and doubled.tolist() == [[2, 0], [0, 2]]


def test_classes_and_attributes_cross_with_the_handle():
    labelled = tcore.ones(2).as_subclass(Labelled)
    labelled.label = "a"
    for value in (tcore.Parameter(tcore.ones(2)), labelled):
        found = sent(value)
        assert (type(found), vars(found)) == (type(value), vars(value))
        assert (found.requires_grad, found.data_ptr()) == (value.requires_grad, value.data_ptr())
    for storage in (labelled.storage(), labelled.untyped_storage()):
        assert (type(sent(storage)), sent(storage).data_ptr()) == (
            type(storage),
            storage.data_ptr(),
        )
    assert sent(tcore.empty(0, 2)).shape == (0, 2) and sent(tcore.empty(2, device="meta")).is_meta
    assert not pickle.loads(pickle.dumps(labelled)).is_shared()


def test_a_mapped_file_is_shared_as_it_is(tmp_path):
    x = tcore.from_file(tmp_path / "file", shared=True, size=2, dtype=tcore.uint8)
    assert x.is_shared()
    sent(x.share_memory_()).fill_(7)
    assert (tmp_path / "file").read_bytes() == b"\7\7"


def test_the_descriptor_goes_with_the_storage():
    def count():
        before = len(os.listdir("/proc/self/fd"))
        x = tcore.ones(1).share_memory_()
        assert len(os.listdir("/proc/self/fd")) == before + 1
        del x
        assert len(os.listdir("/proc/self/fd")) == before

    run(count)


def test_the_soft_limit_on_descriptors_is_raised_and_the_hard_one_explained():
    def share_many():
        used = len(os.listdir("/proc/self/fd"))
        resource.setrlimit(resource.RLIMIT_NOFILE, (used + 10, used + 300))
        kept = [tcore.ones(1).share_memory_() for _ in range(200)]
        with pytest.raises(OSError, match="ulimit -n"):
            kept += [tcore.ones(1).share_memory_() for _ in range(200)]

    run(share_many)


def test_a_handle_from_a_process_that_has_gone_is_explained():
    receiver, sender = FORK.Pipe(duplex=False)
    run(lambda: (sender.send(tcore.ones(1)), os._exit(0)))
    with pytest.raises(ConnectionError, match="has exited"):
        receiver.recv()


def test_bad_mappings_are_refused():
    descriptor = tcore.sharing.new_memory(4)
    with pytest.raises(ValueError, match="5 bytes of a file that has 4"):
        tcore.sharing.map_memory(descriptor, 5)
    os.close(descriptor)
    with pytest.raises(OSError, match="descriptor"):
        tcore.sharing.map_memory(-1, 4)


def test_multiprocessing_is_not_imported_but_shares_once_it_is():
    code = """if True:
        import sys, tcore
        assert "multiprocessing" not in sys.modules
        from multiprocessing.reduction import ForkingPickler
        ForkingPickler.dumps(x := tcore.ones(1))
        assert x.is_shared()
    """
    subprocess.run([sys.executable, "-c", code], check=True)
