from collections import OrderedDict

import pytest

import tcore
import tnn


@pytest.mark.parametrize("make", [lambda items: tnn.Sequential(*items), tnn.ModuleList])
def test_sequences_follow_a_python_list_and_stay_numbered(make):
    expected = [tnn.Identity() for _ in range(5)]
    actual, a, b = make(expected), tnn.ReLU(), tnn.Tanh()
    for items in (actual, expected):
        items.insert(-2, a)
        items.append(b)
        del items[:4:3]
        items[-2] = a
        items.pop(1)
        items.extend(items[:2])
    assert list(actual) == expected and actual[-1] is expected[-1]
    assert list(actual._modules) == [str(i) for i in range(len(expected))]
    assert list(actual + actual) == expected * 2


def test_sequential_slice_keeps_names_and_can_grow():
    named = tnn.Sequential(OrderedDict(first=tnn.ReLU(), second=tnn.Tanh()))
    assert named[1:].second is named.second
    assert len((named * 2)[1:].append(tnn.ReLU())) == 4


def test_module_dict_keeps_insertion_order():
    heads = tnn.ModuleDict({"b": tnn.ReLU(), "a": tnn.Linear(1, 1, bias=False)})
    heads.update([("c", tnn.Tanh())])
    assert isinstance(heads.pop("b"), tnn.ReLU) and "b" not in heads
    assert list(heads) == ["a", "c"] and list(heads.state_dict()) == ["a.weight"]


def test_parameter_containers_register_tensors_and_keep_other_values():
    listed = tnn.ParameterList([tcore.ones(1), "label"]).append(tcore.zeros(2))
    assert list(listed.state_dict()) == ["0", "2"] and listed[1:][0] == "label"
    table = tnn.ParameterDict({"b": tcore.ones(1), "a": 3}) | {"c": tcore.ones(2)}
    assert list(table) == ["a", "b", "c"] and table.popitem()[0] == "c"
    assert list(table.state_dict()) == ["b"] and table["b"].requires_grad


@pytest.mark.parametrize(
    ("misuse", "error"),
    [
        (lambda: tnn.Sequential(tnn.ReLU())[1], IndexError),
        (lambda: tnn.Sequential(tnn.ReLU)[0], TypeError),
        (lambda: tnn.Sequential().insert(2, tnn.ReLU()), IndexError),
        (lambda: tnn.Sequential() + 1, ValueError),
        (lambda: tnn.Sequential() * 0, ValueError),
        (lambda: tnn.ModuleList([tnn.ReLU()])(1), NotImplementedError),
        (lambda: tnn.ModuleDict([("a", tnn.ReLU(), 1)]), ValueError),
        (lambda: tnn.ModuleDict({"keys": tnn.ReLU()}), KeyError),
        (lambda: tnn.ParameterList(tcore.ones(2)), TypeError),
        (lambda: tnn.ParameterDict({1: 2}), TypeError),
    ],
)
def test_misuse_raises(misuse, error):
    with pytest.raises(error):
        misuse()
