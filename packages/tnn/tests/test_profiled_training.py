import pytest

import tautograd
import tcore
import tnn


def ancestors(event):
    while event := event.cpu_parent:
        yield event.name


def test_a_profile_has_backward_and_the_optimizer():
    model, x = tnn.Sequential(tnn.Linear(4, 3), tnn.Tanh()), tcore.ones(2, 4)
    optimizer = tnn.optim.SGD(model.parameters())
    with tcore.profiler.profile() as profile:
        optimizer.zero_grad()
        model(x).sum().backward()
        optimizer.step()
    top = [event.name for event in profile.events() if not event.cpu_parent]
    assert (top[0], top[-1]) == ("Optimizer.zero_grad#SGD.zero_grad", "Optimizer.step#SGD.step")
    assert ["TanhBackward0", "autograd::engine::evaluate_function: TanhBackward0"] in [
        list(ancestors(event)) for event in profile.events() if event.name.startswith("aten::")
    ]


def test_an_error_in_backward_passes_through_its_spans():
    y = tcore.ones(2, requires_grad=True).exp()
    y.register_hook(lambda grad: {}["missing"])
    with tcore.profiler.profile() as profile:
        with pytest.raises(KeyError, match="missing"):
            y.sum().backward()
        y.detach()
    assert profile.events()[-1].cpu_parent is None


def test_the_older_interface_records_too():
    x = tcore.ones(2, 3)
    with tautograd.profiler.profile(record_shapes=True) as profile:
        x.exp()
    assert [(e.key, e.input_shapes) for e in profile.key_averages(True)] == [
        ("aten::exp", [[2, 3]])
    ]
    assert "aten::exp" in str(profile)
    with tautograd.profiler.profile(enabled=False) as nothing:
        assert nothing is None
        assert not tcore.spans.is_recording()
