"""Code that is annotated for TorchScript runs eagerly."""

import copy
import io
import pickle
import typing

import pytest

import tcore
import tnn
from tcore.testing import assert_close
from tnn import jit


class Annotated(tnn.Module):
    repeats: jit.Final[int]

    def __init__(self):
        super().__init__()
        self.layers = tnn.Sequential(tnn.Linear(2, 2), tnn.Dropout())
        self.repeats = 2
        self.scale = jit.Attribute(3.0, float)

    @jit.ignore
    def forward(self, x):
        for _ in range(self.repeats):
            x = self.layers(x) if x.sum() > 0 else -x
        return x

    @jit.export
    def scaled(self, x):
        return x * self.scale


def test_a_scripted_module_keeps_control_flow_methods_and_attributes():
    model = Annotated().eval()
    scripted = jit.script(model)
    assert isinstance(scripted, jit.ScriptModule) and jit.script(scripted) is scripted
    for x in tcore.ones(2), -tcore.ones(2):
        assert_close(scripted(x), model(x))
    assert scripted.scaled(tcore.ones(1)).item() == 3
    scripted.repeats = 0
    assert scripted(x) is x and model.repeats == 2


def test_a_scripted_module_shares_tensors_but_not_its_mode():
    model = Annotated()
    scripted = jit.script(model).eval()
    assert model.training and model.layers[1].training
    assert not scripted.training and not scripted.layers[1].training
    assert list(scripted.state_dict()) == list(model.state_dict())
    scripted(tcore.ones(2)).sum().backward()
    assert model.layers[0].weight.grad is not None


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
def test_a_scripted_module_can_be_copied(clone):
    scripted = jit.script(tnn.Linear(2, 2))
    twin = clone(scripted).double()
    assert scripted.weight.dtype == tcore.float32
    assert twin(tcore.ones(2).double()).dtype == next(twin.parameters()).dtype == tcore.float64


def test_a_subclass_of_script_module_runs():
    class Old(jit.ScriptModule):
        @jit.script_method
        def forward(self, x):
            return x + 1

    assert Old()(tcore.ones(1)).item() == 2


@pytest.mark.parametrize(
    ("value", "kind", "expected"),
    [
        ([tcore.ones(1)], list[tcore.Tensor], True),
        ([1, "a"], list[int], False),
        ((1, "a"), tuple[int, str], True),
        ((1, "a"), tuple[int], False),
        ({"a": 1}, dict[str, float], False),
        (None, typing.Optional[int], True),  # noqa: UP045
        (1.0, int | None, False),
        ("a", (int, str), True),
    ],
)
def test_isinstance_looks_inside_containers(value, kind, expected):
    assert jit.isinstance(value, kind) is expected


@pytest.mark.parametrize("scripted", [jit.script(tnn.ReLU()), jit.script(lambda x: x)])
def test_saving_scripted_code_explains_how_to_trace(scripted):
    with pytest.raises(RuntimeError, match=r"tnn\.jit\.trace\(model, example_inputs\)"):
        jit.save(scripted, io.BytesIO())


def test_a_scripted_module_can_be_traced():
    scripted = jit.script(tnn.Linear(2, 2))
    assert_close(jit.trace(scripted, tcore.ones(2))(tcore.ones(3, 2)), scripted(tcore.ones(3, 2)))
