import pytest

import tcore
import tnn
from tnn.modules import module as every_module


class Product(tnn.Module):
    def forward(self, a, b=1):
        return a * b


def tracked(value):
    return tcore.tensor([value], requires_grad=True)


def values(grads):
    return [None if grad is None else grad.item() for grad in grads]


def test_forward_hooks_replace_arguments_and_results_until_removed():
    layer = Product()
    handles = [
        layer.register_forward_pre_hook(lambda module, args: args[0] + 1),
        layer.register_forward_pre_hook(
            lambda module, args, kw: (args, {"b": 3}), with_kwargs=True
        ),
        layer.register_forward_hook(lambda module, args, kw, out: out + kw["b"], with_kwargs=True),
        layer.register_forward_hook(lambda module, args, out: out * 10, prepend=True),
    ]
    assert layer(1) == 63
    for handle in handles:
        handle.remove()
    assert layer(1) == 1 and not layer._forward_hooks_with_kwargs


def test_hook_written_straight_into_the_table_runs():
    layer = Product()
    layer._forward_hooks[-1] = lambda module, args, output: -output
    assert layer(2) == -2


def test_global_hooks_run_before_those_of_the_module():
    layer, order = Product(), []
    layer.register_forward_pre_hook(lambda *_: order.append("own pre"))
    layer.register_forward_hook(lambda *_: order.append("own"))
    with (
        every_module.register_module_forward_pre_hook(lambda *_: order.append("global pre")),
        every_module.register_module_forward_hook(lambda *_: order.append("global")),
    ):
        layer(1)
    assert order == ["global pre", "own pre", "global", "own"]


def test_only_always_call_hooks_run_after_an_error():
    layer, seen = Product(), []
    layer.register_forward_hook(lambda *_: seen.append("plain"))
    layer.register_forward_hook(lambda module, args, out: seen.append(out), always_call=True)
    with pytest.raises(TypeError):
        layer(None)
    assert seen == [None]


def test_registration_hook_can_replace_a_parameter():
    def freeze(module, name, parameter):
        return tnn.Parameter(parameter.detach(), requires_grad=False)

    with every_module.register_module_parameter_registration_hook(freeze):
        layer = tnn.Linear(1, 1)
    assert not layer.weight.requires_grad and tnn.Linear(1, 1).weight.requires_grad


def test_full_backward_hooks_see_and_replace_gradients():
    layer, a, seen = Product(), tracked(2.0), []

    def watch(module, grad_input, grad_output):
        seen.extend([values(grad_input), values(grad_output)])
        return grad_input[0] + 1, None

    layer.register_full_backward_pre_hook(lambda module, grads: (grads[0] * 10,))
    layer.register_full_backward_hook(watch)
    layer(a, tcore.tensor([3.0])).backward()
    assert seen == [[30, None], [10]] and a.grad.item() == 31


def test_backward_hook_runs_when_only_parameters_need_gradients():
    layer, seen = tnn.Linear(1, 1), []
    with every_module.register_module_full_backward_hook(lambda m, *g: seen.extend(map(values, g))):
        layer(tcore.ones(1)).backward()
        with tcore.no_grad():
            layer(tcore.ones(1))
    assert seen == [[None], [1]]


def test_older_backward_hook_sees_the_last_op():
    layer, seen = Product(), []
    layer.register_backward_hook(lambda module, *grads: seen.extend(map(values, grads)))
    layer(tracked(2.0), tracked(3.0)).backward()
    assert seen == [[3, 2], [1]]
    with pytest.raises(RuntimeError, match="both"):
        layer.register_full_backward_hook(print)


def test_hooks_that_return_the_wrong_thing_raise():
    layer = Product()
    wrong_pair = layer.register_forward_pre_hook(lambda *_: 1, with_kwargs=True)
    with wrong_pair, pytest.raises(RuntimeError, match="args, kwargs"):
        layer(1)
    layer.register_full_backward_hook(lambda *_: (None, None))
    with pytest.raises(RuntimeError, match="2 gradients"):
        layer(tracked(1.0)).backward()
