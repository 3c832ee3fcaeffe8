"""Printing, copying, saving and exchanging GPU tensors."""

import copy
import io
import pickle
import weakref

import numpy as np
import pytest

import tcore
import tcuda
import tnn

ROWS = [[0, 2, 4], [1, 3, 5]]


def sample():
    return tcore.arange(6.0).view(3, 2).cuda(0).t()


def saved_and_loaded(x):
    file = io.BytesIO()
    tcore.save(x, file)
    return tcore.load(io.BytesIO(file.getvalue()))


def test_a_tensor_says_where_it_is():
    x = sample()
    assert repr(x[0]) == "tensor([0., 2., 4.], device='cuda:0')"
    assert (x.type(), x.storage_type()) == ("tcore.cuda.FloatTensor", tcuda.FloatStorage)
    assert (isinstance(x, tcuda.FloatTensor), isinstance(x, tcore.FloatTensor)) == (True, False)
    assert tcuda.LongTensor([1]).device == x.cpu().type(tcuda.FloatTensor).device == x.device
    assert x.numpy(force=True).tolist() == ROWS
    with pytest.raises(TypeError, match=r"cuda:0.*cpu\(\)"):
        np.asarray(x)
    with pytest.raises(RuntimeError, match="'cpu'"):
        x.cuda("cpu")


@pytest.mark.parametrize(
    "twin_of", [copy.deepcopy, saved_and_loaded, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_copies_stay_on_the_gpu(twin_of):
    x = tcore.Parameter(sample())
    twin, storage = twin_of(x), twin_of(x.untyped_storage())
    x.detach().zero_()
    assert (type(twin), twin.device, twin.stride()) == (tcore.Parameter, x.device, x.stride())
    assert (twin.tolist(), twin.requires_grad, twin.is_leaf) == (ROWS, True, True)
    assert (storage.device, storage.nbytes()) == (x.device, 24)


def test_storages_move_and_grow():
    storage = tcore.UntypedStorage([1, 2, 3]).cuda().resize_(4000)
    assert (storage.is_cuda, storage[1:3].cpu().tolist()) == (True, [2, 3])


def test_a_module_moves_with_its_gradients_and_buffers():
    module = tnn.BatchNorm1d(2)
    module.weight.grad = tcore.ones(2)
    weight = module.cuda().weight
    assert weight.is_cuda and weight.grad.is_cuda and module.running_var.is_cuda
    assert module.to("cpu").weight is weight
    assert weight.grad.numpy().tolist() == [1, 1]


class Foreign:
    """Another library's array, whose contents are written on a stream of its own."""

    def __init__(self):
        with tcuda.Stream() as self.stream:
            self.tensor = sample() + 1


class ByDLPack(Foreign):
    def __dlpack_device__(self):
        return self.tensor.__dlpack_device__()

    def __dlpack__(self, stream=None):
        with self.stream:
            return self.tensor.__dlpack__(stream=stream)


class ByInterface(Foreign):
    def __init__(self, **changes):
        super().__init__()
        ours = self.tensor.__cuda_array_interface__
        self.__cuda_array_interface__ = ours | {"stream": self.stream.cuda_stream} | changes


@pytest.mark.parametrize("kind", [ByDLPack, ByInterface])
def test_a_foreign_array_is_shared_once_it_is_written(kind):
    array = kind()
    x = tcore.as_tensor(array)
    assert (x.data_ptr(), x.stride()) == (array.tensor.data_ptr(), (1, 2))
    assert (x - 1).tolist() == ROWS


def test_a_foreign_array_lives_as_long_as_its_tensor():
    array = ByInterface()
    alive, x = weakref.ref(array), tcore.as_tensor(array)[0]
    del array
    assert alive() is not None
    del x
    assert alive() is None


@pytest.mark.parametrize(
    ("changes", "error"),
    [
        ({"typestr": ">f4"}, TypeError),
        ({"strides": (-4, 8)}, ValueError),
        ({"data": (64, False)}, ValueError),
        ({"data": (64, True)}, TypeError),
    ],
)
def test_a_bad_array_interface_is_refused(changes, error):
    with pytest.raises(error):
        tcore.as_tensor(ByInterface(**changes))


def test_dlpack_copies_to_the_host_only_when_allowed():
    assert tcore.from_dlpack(sample().__dlpack__(dl_device=(1, 0))).numpy().tolist() == ROWS
    with pytest.raises(ValueError, match="copy=False"):
        sample().__dlpack__(dl_device=(1, 0), copy=False)
    assert not hasattr(tcore.ones(1), "__cuda_array_interface__")
