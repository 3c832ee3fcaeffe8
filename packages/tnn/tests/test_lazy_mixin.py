import copy
import pickle

import pytest

import tcore
import tnn
from tnn.modules.lazy import LazyModuleMixin
from tnn.parameter import is_lazy


class Shift(tnn.Module):
    def forward(self, x):
        return x + self.bias + self.mean


class LazyShift(LazyModuleMixin, Shift):
    cls_to_become = Shift

    def __init__(self):
        super().__init__()
        self.bias = tnn.UninitializedParameter()
        self.mean = tnn.UninitializedBuffer()

    def initialize_parameters(self, x):
        if self.has_uninitialized_params():
            for tensor in (self.bias, self.mean):
                tensor.materialize(x.shape[-1:])
                tnn.init.ones_(tensor)


@pytest.mark.parametrize(
    "clone", [lambda m: m, copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))]
)
def test_first_call_shapes_the_same_objects_and_changes_the_class(clone):
    layer = clone(LazyShift().double())
    bias = layer.bias
    assert layer(x=tcore.zeros(3)).tolist() == [2, 2, 2]
    assert type(layer) is Shift and layer.bias is bias and type(bias) is tnn.Parameter
    assert bias.dtype == layer.mean.dtype == tcore.float64
    assert not layer._forward_pre_hooks and not layer._load_state_dict_pre_hooks
    layer(tcore.zeros(3)).sum().backward()
    assert bias.grad.tolist() == [1, 1, 1]


def test_a_state_dict_gives_the_shapes():
    layer = LazyShift()
    layer.load_state_dict(LazyShift().state_dict())
    assert layer.has_uninitialized_params()
    layer.load_state_dict({"bias": tcore.full((2,), 3.0), "mean": tcore.zeros(2)})
    assert layer(tcore.zeros(2)).tolist() == [3, 3]
    with pytest.raises(RuntimeError, match=r"bias.*uninitialized"):
        layer.load_state_dict(LazyShift().state_dict())


def test_moving_to_meta_keeps_it_lazy():
    layer = LazyShift().to("meta")
    assert is_lazy(layer.bias) and is_lazy(layer.mean)
    assert layer(tcore.zeros(4, device="meta")).shape == (4,)


@pytest.mark.parametrize("kind", [tnn.UninitializedParameter, tnn.UninitializedBuffer])
def test_using_a_tensor_without_a_shape_raises(kind):
    with pytest.raises(ValueError, match="no shape"):
        kind() + 1
    with pytest.raises(RuntimeError, match="no shape"):
        _ = kind().shape
