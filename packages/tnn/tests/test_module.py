import copy
import dataclasses
import gc
import pickle
import weakref

import pytest

import tcore
import tnn


class Net(tnn.Module):
    def __init__(self):
        super().__init__()
        self.scale = tnn.Parameter(tcore.ones(2))
        self.classifier = tnn.Sequential(tnn.Linear(2, 3), tnn.ReLU())
        self.register_buffer("count", tcore.zeros((), dtype=tcore.int64))
        self.cache = tnn.Buffer(tcore.zeros(2), persistent=False)

    def forward(self, x):
        return self.classifier(x)


def names(pairs):
    return [name for name, _ in pairs]


def test_assignment_registers_members_in_order():
    net = Net()
    assert names(net.named_parameters()) == ["scale", "classifier.0.weight", "classifier.0.bias"]
    assert names(net.named_buffers(prefix="n")) == ["n.count", "n.cache"]
    assert names(net.named_modules()) == ["", "classifier", "classifier.0", "classifier.1"]
    assert not {"scale", "classifier", "count", "cache"} & set(vars(net))


def test_shared_members_are_listed_once():
    layer = tnn.Linear(1, 1)
    model = tnn.Sequential(layer, layer)
    assert names(model.named_parameters()) == ["0.weight", "0.bias"]
    assert len(list(model.named_parameters(remove_duplicate=False))) == 4
    assert list(model.children()) == [layer]


def test_reassignment_moves_a_name_between_tables_and_keeps_persistence():
    net = Net()
    net.cache = tcore.ones(2)
    net.count = tnn.Parameter(tcore.ones(1))
    net.scale = tnn.Parameter(tcore.ones(1))
    assert list(net._parameters) == ["scale", "count"]
    assert list(net._buffers) == ["cache"] and "cache" not in net.state_dict()
    del net.cache
    assert not hasattr(net, "cache") and not net._non_persistent_buffers_set


@pytest.mark.parametrize(
    ("misuse", "error"),
    [
        (lambda net: setattr(net, "scale", tcore.ones(2)), TypeError),
        (lambda net: setattr(net, "classifier", 3), TypeError),
        (lambda net: setattr(net, "count", 3), TypeError),
        (lambda net: net.register_parameter("a.b", None), KeyError),
        (lambda net: net.register_buffer("", None), KeyError),
        (lambda net: net.register_buffer("scale", None), KeyError),
        (lambda net: net.add_module("train", tnn.ReLU()), KeyError),
        (lambda net: net.add_module(3, tnn.ReLU()), TypeError),
        (lambda net: net.get_submodule("classifier.7"), AttributeError),
        (lambda net: net.get_parameter("count"), AttributeError),
        (lambda net: net.get_buffer("scale"), AttributeError),
        (lambda net: net.set_submodule("head", tnn.ReLU(), strict=True), AttributeError),
        (lambda net: net.train(1), ValueError),
        (lambda net: net.to(tcore.int64), TypeError),
        (lambda net: net.to("meta").to("cpu"), NotImplementedError),
        (lambda net: tnn.Module()(), NotImplementedError),
        (lambda net: tnn.Module(1), TypeError),
        (lambda net: setattr(Net.__new__(Net), "child", net), AttributeError),
        (lambda net: Net.__new__(Net)(1), AttributeError),
    ],
)
def test_misuse_raises(misuse, error):
    with pytest.raises(error):
        misuse(Net())


def test_members_are_found_and_replaced_by_path():
    net = Net()
    assert net.get_parameter("classifier.0.bias") is net.classifier[0].bias
    assert net.get_buffer("count") is net.count
    net.set_submodule("classifier.1", tnn.Tanh())
    assert isinstance(net.get_submodule("classifier.1"), tnn.Tanh)


def test_direct_writes_to_the_tables_are_seen_after_a_cached_lookup():
    layer, x = tnn.Linear(1, 1, bias=False), tcore.ones(1)
    layer(x)
    layer._parameters["weight"] = tcore.full((1, 1), 2.0)
    assert layer(x).item() == layer.weight.item() == 2
    del layer._parameters["weight"]
    assert not hasattr(layer, "weight") and "weight" not in dir(layer)
    layer._buffers["weight"] = tcore.full((1, 1), 3.0)
    assert layer(x).item() == 3
    vars(layer)["weight"] = tcore.full((1, 1), 4.0)
    assert layer(x).item() == 4


def test_cached_lookup_is_invisible_to_classes_and_subclasses():
    assert tnn.Linear(1, 1).weight is not None and Net().scale is not None
    assert not hasattr(tnn.Linear, "weight")

    class Intercepting(tnn.Linear):
        def __getattr__(self, name):
            found = super().__getattr__(name)
            return tcore.zeros_like(found) if name == "weight" else found

    class Defaults:
        scale = "inherited"

    class Mixed(Net, Defaults):
        def __init__(self):
            tnn.Module.__init__(self)

    @dataclasses.dataclass
    class Record(tnn.Linear):
        weight: int

    assert Intercepting(1, 1, bias=False)(tcore.ones(1)).item() == 0
    assert Mixed().scale == Mixed.scale == "inherited"
    assert dataclasses.fields(Record)[0].default is dataclasses.MISSING


def test_cast_keeps_parameter_objects_and_integer_buffers():
    net = Net()
    scale = net.scale
    scale.grad = tcore.ones(2)
    assert net.double() is net and net.scale is scale
    assert scale.dtype == scale.grad.dtype == net.cache.dtype == tcore.float64
    assert net.to(tcore.float16).count.dtype == tcore.int64
    assert scale.dtype == tcore.float16 and scale.requires_grad and scale.is_leaf


def test_memory_format_applies_to_images_only():
    conv = tnn.Conv2d(3, 4, 2).to(memory_format=tcore.channels_last)
    assert (conv.weight.stride(), conv.bias.stride()) == ((12, 1, 6, 3), (1,))


def test_model_built_on_meta_is_materialised_by_to_empty():
    with tcore.device("meta"):
        net = Net()
    assert all(p.is_meta for p in net.parameters())
    net.to_empty(device="cpu")
    assert all(isinstance(p, tnn.Parameter) and not p.is_meta for p in net.parameters())


def test_train_apply_and_freezing_reach_the_whole_tree():
    net, order = Net(), []
    net.eval().requires_grad_(False).apply(lambda module: order.append(type(module).__name__))
    assert order == ["Linear", "ReLU", "Sequential", "Net"]
    assert not any(module.training for module in net.modules())
    assert not any(p.requires_grad for p in net.parameters())


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
def test_copies_are_independent_and_keep_tied_weights(duplicate):
    net = Net()
    net.tied = net.scale
    twin = duplicate(net)
    assert twin.tied is twin.scale and isinstance(twin.scale, tnn.Parameter)
    assert twin(tcore.ones(2)).tolist() == net(tcore.ones(2)).tolist()
    tnn.init.zeros_(twin.scale)
    assert net.scale.tolist() == [1, 1]


def test_module_is_freed_without_the_cycle_collector():
    net = Net()
    net(tcore.ones(2))
    net.register_load_state_dict_pre_hook(print)
    watcher = weakref.ref(net)
    gc.disable()
    try:
        del net
        assert watcher() is None
    finally:
        gc.enable()


def test_repr_nests_children():
    assert repr(Net()).splitlines() == [
        "Net(",
        "  (classifier): Sequential(",
        "    (0): Linear(in_features=2, out_features=3, bias=True)",
        "    (1): ReLU()",
        "  )",
        ")",
    ]


def test_error_names_the_layer_once_and_keeps_one_argument():
    with pytest.raises(RuntimeError) as caught:
        Net()(tcore.ones(4, 5))
    (message,) = caught.value.args
    assert message.endswith(
        "\n  in Net.classifier.0 (Linear, in_features=2, out_features=3, bias=True)"
    )
    assert message.count("\n  in ") == 1
    assert str(pickle.loads(pickle.dumps(caught.value))) == message


def test_error_whose_argument_is_data_gets_the_path_as_a_note():
    class Lookup(tnn.Module):
        def forward(self, key):
            return {}[key]

    with pytest.raises(KeyError) as caught:
        tnn.Sequential(Lookup())("colour")
    assert caught.value.args == ("colour",)
    assert caught.value.__notes__ == ["  in Sequential.0 (Lookup)"]
