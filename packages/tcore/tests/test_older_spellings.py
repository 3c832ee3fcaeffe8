import copy
import pickle

import numpy as np
import pytest

import tcore


def test_tensor_classes_construct_and_recognise_their_dtype():
    assert tcore.LongTensor([1.5, 2]).tolist() == [1, 2]
    assert tcore.DoubleTensor(2, 3).shape == (2, 3) and tcore.ByteTensor().dtype is tcore.uint8
    x = tcore.ones(2)
    assert isinstance(x, tcore.FloatTensor) and not isinstance(x, tcore.DoubleTensor)
    assert tcore.FloatTensor(x).data_ptr() == x.data_ptr() == x.new(x.storage()).data_ptr()
    with pytest.raises(TypeError, match="float32"):
        tcore.LongTensor(x)


@pytest.mark.parametrize("kind", [tcore.int32, tcore.IntTensor, "torch.IntTensor"])
def test_type_converts_by_dtype_class_or_name(kind):
    assert tcore.ones(1).type(kind).type() == "tcore.IntTensor"


@pytest.mark.parametrize("name", ["foo", "torch.IntStorage", "numpy.IntTensor"])
def test_type_refuses_other_names(name):
    with pytest.raises(ValueError, match=name):
        tcore.ones(1).type(name)


def test_storages_read_and_write_the_tensors_memory():
    x = tcore.tensor([1, 2, 3], dtype=tcore.int16)
    typed, untyped = x[1:].storage(), x.untyped_storage()
    typed[0] = 7
    untyped[2:4].fill_(0)
    assert x.tolist() == list(typed) == [7, 0, 3] and bytes(untyped) == x.numpy().tobytes()
    assert isinstance(typed, tcore.ShortStorage) and x.storage_type() is tcore.ShortStorage
    for twin in (typed.clone(), copy.deepcopy(typed), pickle.loads(pickle.dumps(typed))):
        assert twin.tolist() == [7, 0, 3] and twin.data_ptr() != typed.data_ptr()


def test_a_storage_grows_but_never_shrinks():
    x = tcore.ones(2)
    assert x.storage().resize_(1000).size() == 1000 and x.tolist() == [1, 1]
    with pytest.raises(NotImplementedError, match="shrink"):
        x.untyped_storage().resize_(0)


def test_set_shares_memory_and_grows_it_to_fit():
    source, x = tcore.arange(4.0), tcore.empty(0)
    assert x.set_(source) is x and x.is_set_to(source)
    x.set_(source.untyped_storage(), 2, (500,)).fill_(9)
    assert source.tolist() == [0, 1, 9, 9] and x.set_().shape == (0,)
    with pytest.raises(RuntimeError, match="float32"):
        tcore.LongTensor().set_(source.storage())
    with pytest.raises(RuntimeError, match="negative"):
        x.set_(source, 0, (2,), (-1,))


@pytest.mark.parametrize("shared", [False, True])
def test_a_mapped_file_changes_only_when_shared(tmp_path, shared):
    path = tmp_path / "values"
    np.float32([1, 2]).tofile(path)
    assert tcore.from_file(path, shared, 2).add_(1).tolist() == [2, 3]
    assert np.fromfile(path, np.float32).tolist() == [1 + shared, 2 + shared]
    with pytest.raises(RuntimeError, match="has 8 bytes"):
        tcore.UntypedStorage.from_file(path, nbytes=9)


@pytest.mark.parametrize("wrap", [False, True])
@pytest.mark.parametrize("shape", [(3, 3), (2, 5), (4, 3), (7, 3), (9, 3), (3, 3, 3)])
def test_fill_diagonal_agrees_with_numpy(shape, wrap):
    expected = np.zeros(shape)
    np.fill_diagonal(expected, 1, wrap and shape[0] > shape[1])
    assert tcore.zeros(shape).fill_diagonal_(1, wrap).tolist() == expected.tolist()


def test_python_functions_map_over_elements():
    x = tcore.tensor([[1, 2], [3, 4]]).t()
    assert x.apply_(lambda v: v * v).map_(tcore.tensor([1, 2]), pow).tolist() == [[1, 81], [4, 256]]


@pytest.mark.parametrize(
    ("draw", "median"),
    [
        (lambda x: x.cauchy_(3, 1), 3),
        (lambda x: x.geometric_(0.2), 4),
        (lambda x: x.log_normal_(1, 0.5), np.e),
        (lambda x: tcore.poisson(x.fill_(20)), 20),
        (lambda x: tcore.binomial(x.fill_(40), tcore.tensor(0.25)), 10),
    ],
)
def test_rarer_distributions_follow_the_seed_and_have_their_median(draw, median):
    samples = []
    for _ in range(2):
        tcore.manual_seed(0)
        samples.append(draw(tcore.empty(50_000)).tolist())
    assert samples[0] == samples[1]
    assert np.median(samples[0]) == pytest.approx(median, rel=0.02)
