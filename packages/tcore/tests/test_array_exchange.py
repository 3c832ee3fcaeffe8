import copy
import gc
import mmap
import pickle
import weakref

import numpy as np
import pytest

import tcore

NAMES = "bool uint8 int8 int16 int32 int64 float16 float32 float64 complex64 complex128"


@pytest.mark.parametrize("name", NAMES.split())
@pytest.mark.parametrize(
    ("into", "back"), [(tcore.from_numpy, tcore.Tensor.numpy), (tcore.from_dlpack, np.from_dlpack)]
)
def test_strided_memory_is_shared_both_ways(name, into, back):
    array = np.zeros((4, 6), name).T[1::2, 1:]
    x = into(array)
    assert x.dtype is getattr(tcore, name) and x.stride() == (2, 6)
    x[1, 2] = 1
    again = back(x)
    assert array[1, 2] == again[1, 2] == 1 == array.sum()
    assert np.shares_memory(array, again)


def test_bfloat16_crosses_dlpack_and_a_capsule_opens_once():
    x = tcore.tensor([1.5], dtype=tcore.bfloat16)
    capsule = tcore.to_dlpack(x)
    assert tcore.from_dlpack(capsule).data_ptr() == x.data_ptr()
    with pytest.raises(RuntimeError, match="unused"):
        tcore.from_dlpack(capsule)


def test_each_side_keeps_the_memory_alive():
    array = np.ones(4)
    alive, view = weakref.ref(array), tcore.from_numpy(array)[1:].numpy()
    del array
    gc.collect()
    assert alive() is not None and view.sum() == 3
    del view
    assert alive() is None


def test_read_only_memory_is_copied_at_the_first_write(tmp_path):
    (tmp_path / "bytes").write_bytes(bytes([1, 2, 3]))
    with (tmp_path / "bytes").open("rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    x = tcore.frombuffer(mapped, dtype=tcore.uint8)
    x[1:].add_(1)
    assert (x.tolist(), mapped[:]) == ([1, 3, 4], bytes([1, 2, 3]))


def test_memory_that_numpy_sees_is_never_moved():
    x = tcore.ones(2)
    array = x.numpy()
    with pytest.raises(RuntimeError, match="not resizable"):
        x.resize_(10_000)
    assert array.tolist() == x.tolist() == [1, 1]


@pytest.mark.parametrize(
    ("array", "error", "words"),
    [
        (np.ones(3)[::-1], ValueError, "negative"),
        (np.ones(3, ">f4"), ValueError, "byte order"),
        (np.zeros(17, np.uint8)[1:].view(np.float64), ValueError, "aligned"),
        (np.array([None]), TypeError, "object"),
        ([1], TypeError, "list"),
    ],
)
def test_arrays_that_cannot_be_shared_are_refused(array, error, words):
    with pytest.raises(error, match=words):
        tcore.from_numpy(array)


def test_numpy_operands_give_tensors():
    x = tcore.ones(2)
    for result in (x + np.ones(2), x + np.float32(1), np.float64(1) + x):
        assert isinstance(result, tcore.Tensor) and result.tolist() == [2, 2]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copies_keep_values_layout_class_and_attributes(duplicate):
    x = tcore.arange(6).view(2, 3).t().bfloat16()
    x.label = "kept"
    twin, weight = duplicate(x), duplicate(tcore.Parameter(tcore.ones(2)))
    assert (twin.tolist(), twin.stride(), twin.dtype) == (x.tolist(), (1, 3), tcore.bfloat16)
    assert twin.label == "kept" and twin.data_ptr() != x.data_ptr()
    assert type(weight) is tcore.Parameter and weight.requires_grad
    for constant in (tcore.float16, tcore.channels_last, tcore.add, tcore.ops.add.Tensor):
        assert duplicate(constant) is constant
    for value in (x.shape, tcore.device("cuda:1")):
        assert duplicate(value) == value and type(duplicate(value)) is type(value)
    assert duplicate(x.max(0)).indices.tolist() == [2, 2]


def test_views_deep_copied_together_share_memory_again():
    x = tcore.zeros(4)
    whole, part = copy.deepcopy([x, x[2:]])
    part.fill_(1)
    assert (whole.tolist(), x.tolist()) == ([0, 0, 1, 1], [0] * 4)
